"""Plans a table of ids and labels as a corpus, so that it may come in any form that documents do."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from lsa_dask import corpus
from lsa_dask.analysis.job import Analysis
from lsa_dask.corpus.formats import named_format
from lsa_dask.corpus.listing import File, list_files
from lsa_dask.corpus.source import as_paths
from lsa_dask.errors import InputError
from lsa_dask.settings import Settings

_PARTITION_BYTES = 4 << 20
_NO_TEXT = "(no text)"
#: How a file of labels is read, if it has to be said. The model's own input may have been unlike it.
READING = ("delimiter", "quote", "encoding", "header", "skip_rows", "sheet")


def plan_labels(job: Analysis, source: Any, names: list[str]) -> corpus.Corpus:
    """Batches have the id, a text of no use, and then the named columns, of which the label is first.

    A corpus must have a column of strings. The labels serve if they are text; else a blank one is added.
    """
    if (paths := as_paths(source)) is not None:
        try:
            return _plan(job, source, names[0], names)
        except InputError as error:
            if "columns of strings" not in str(error):
                raise
        source = _typed_frame(list_files(paths, job.settings.storage_options, False, {}))
    return _plan(job, _with_blank_text(source, names[0]), _NO_TEXT, names)


def _plan(job: Analysis, source: Any, text: str, names: list[str]) -> corpus.Corpus:
    given = job.settings
    reading: dict[str, Any] = {name: getattr(given, name) for name in READING}
    id_ = None if given.id == "none" else given.id
    settings = Settings(
        text=(text,), id=id_, keep=tuple(names), storage_options=given.storage_options, **reading
    )
    optional = [id_] if id_ and id_ == job.model.settings.id else []
    try:
        planned = corpus.plan(source, settings, job.runtime, job.scratch, _PARTITION_BYTES, optional=optional)
    except InputError as error:
        message = str(error).replace("--text", "--label").replace(f", {_NO_TEXT!r}", "")
        raise InputError(message.replace("--keep", "--label or --test")) from None
    if not planned.columns["id"]:
        raise InputError("The labels have no column named id. Name the one with the model's ids: --id COL.")
    job.runtime.check_access(planned.locations, [])
    return planned


def _typed_frame(files: list[File]) -> Any:
    """Only Parquet and JSON have columns that are not text."""
    import dask.dataframe as dd

    first, kind = files[0].location, named_format(files[0])
    if kind not in ("json", "jsonl"):
        return dd.read_parquet([f.location.path for f in files], filesystem=first.fs, dtype_backend="pyarrow")
    splits = kind == "jsonl" and first.name.endswith(".jsonl")
    return dd.read_json(
        [first.fs.unstrip_protocol(file.location.path) for file in files],
        orient="records",
        lines=kind == "jsonl",
        blocksize=_PARTITION_BYTES if splits else None,
        storage_options=first.storage_options,
        dtype=False,
        dtype_backend="pyarrow",
    )


def _with_blank_text(source: Any, label: str) -> Any:
    if isinstance(source, Mapping) or (getattr(source, "ndim", None) == 1 and hasattr(source, "items")):
        ids, labels = list(source.keys()), [value for _, value in source.items()]
        try:
            source = pa.table({"id": ids, label: pa.array(labels, from_pandas=True)})
        except (pa.ArrowException, OverflowError) as error:
            raise InputError(f"The ids must be of one type, and so must the labels ({error}).") from None
    if isinstance(source, pa.Table):
        return source.append_column(_NO_TEXT, pa.nulls(len(source), pa.string()))
    if hasattr(source, "assign"):
        return source.assign(**{_NO_TEXT: ""})
    raise InputError(
        f"A {type(source).__name__} has no ids to join labels on. Pass a path, a table or DataFrame with an "
        "id column, or a dict or Series from id to label."
    )
