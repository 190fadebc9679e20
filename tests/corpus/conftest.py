from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lsa_dask.corpus import plan
from lsa_dask.runtime import start
from lsa_dask.settings import Settings
from lsa_dask.storage import Location


@pytest.fixture
def read(tmp_path_factory):
    """Plans a source and loads all of it."""

    def read(source, shard_bytes=1 << 24, reuse=(), **settings):
        options = {
            name: settings.pop(name) for name in ("allow_empty", "optional", "skip") if name in settings
        }
        settings, work = Settings(**settings), Location(tmp_path_factory.mktemp("work"))
        with start(settings) as runtime:
            corpus = plan(source, settings, runtime, work, shard_bytes, reuse, **options)
            batches = runtime.compute([partition.load() for partition in corpus.partitions])
        # Concatenation fails unless all partitions have the corpus's schema.
        table = pa.concat_tables([corpus.schema.empty_table(), *(batch.table for batch in batches)])
        table.validate(full=True)
        return SimpleNamespace(
            corpus=corpus,
            batches=batches,
            table=table,
            ids=table["id"].to_pylist(),
            texts=table["text"].to_pylist(),
            keys=[partition.key for partition in corpus.partitions],
            filtered=sum(batch.filtered for batch in batches),
            rejects=[row for batch in batches for row in batch.rejects.to_pylist()],
        )

    return read


@pytest.fixture
def write(tmp_path):
    """Saves text, bytes or columns (as Parquet) under a name."""

    def write(name, content, encoding="utf-8", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path, **options)
        else:
            path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write
