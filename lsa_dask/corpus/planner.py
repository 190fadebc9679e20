"""From a source to its partitions."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from lsa_dask.corpus.catalog import NO_FILES
from lsa_dask.corpus.columns import Request
from lsa_dask.corpus.files import plan_files
from lsa_dask.corpus.frames import plan_frame
from lsa_dask.corpus.partition import Corpus
from lsa_dask.corpus.source import as_paths
from lsa_dask.runtime import Runtime
from lsa_dask.settings import Settings
from lsa_dask.storage import Location


def plan(
    source: Any,
    settings: Settings,
    runtime: Runtime,
    work: Location,
    shard_bytes: int,
    reuse: Iterable[tuple[dict[str, Any], pa.Table]] = (),
    *,
    allow_empty: bool = False,
    optional: Iterable[str] = (),
    skip: pa.Table = NO_FILES,
    names: pa.Table = NO_FILES,
    any_text: bool = False,
) -> Corpus:
    """Looks at the start of each file, and no further until `Corpus.partitions` is used.

    `work` takes what has to be unpacked before it can be split. `reuse` holds the descriptions and sources
    of earlier partitions, which are made again where their files are unchanged. `optional` names the columns
    in `settings` that this source may lack. `skip` and `names` hold rows of earlier `Corpus.files`: those in
    `skip` are left out unless they have changed, and those in `names` keep their names, which new files
    avoid. `any_text` reads a table with no text, such as one of labels: the column named as its text may
    hold anything, and comes out null.
    """
    request = Request(settings, tuple(sorted(set(optional))), any_text)
    if isinstance(source, Iterator) and not hasattr(source, "schema"):
        source = list(source)
    if (paths := as_paths(source)) is None:
        corpus = plan_frame(source, request, runtime, shard_bytes, allow_empty)
    else:
        corpus = plan_files(paths, request, runtime, work, shard_bytes, reuse, skip, allow_empty, names)
    if settings.counts:
        from lsa_dask.corpus.counts import by_document

        return by_document(corpus, runtime)
    return corpus
