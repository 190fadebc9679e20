"""From a source to its partitions."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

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
    reuse: Iterable[dict[str, Any]] = (),
    *,
    allow_empty: bool = False,
    optional: Iterable[str] = (),
    skip: Collection[str | None] = (),
    names: Mapping[str, str] | None = None,
    any_text: bool = False,
) -> Corpus:
    """Looks at the start of each file, and no further until `Corpus.partitions` is used.

    `work` takes what has to be unpacked before it can be split. `reuse` holds descriptions of earlier
    partitions, which are made again where their files are unchanged. `optional` names the columns in
    `settings` that this source may lack. Files with a fingerprint in `skip` are left out. `names` has
    an earlier `Corpus.names`, which those files keep and new ones avoid. `any_text` reads a table
    with no text, such as one of labels: the column named as its text may hold anything, and comes out null.
    """
    request = Request(settings, tuple(sorted(set(optional))), any_text)
    if isinstance(source, Iterator) and not hasattr(source, "schema"):
        source = list(source)
    if (paths := as_paths(source)) is None:
        corpus = plan_frame(source, request, runtime, shard_bytes, allow_empty)
    else:
        corpus = plan_files(
            paths, request, runtime, work, shard_bytes, list(reuse), set(skip), allow_empty, names or {}
        )
    if settings.counts:
        from lsa_dask.corpus.counts import by_document

        return by_document(corpus, runtime)
    return corpus
