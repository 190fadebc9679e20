"""Plans a table of ids and labels as a corpus, so that it may come in any form that documents do."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from lsa_dask import corpus
from lsa_dask.analysis.job import Analysis
from lsa_dask.corpus.source import as_paths
from lsa_dask.errors import InputError
from lsa_dask.settings import Settings

_PARTITION_BYTES = 4 << 20
#: How a file of labels is read, if it has to be said. The model's own input may have been unlike it.
READING = ("delimiter", "quote", "encoding", "header", "skip_rows", "sheet")


def plan_labels(job: Analysis, source: Any, names: list[str]) -> corpus.Corpus:
    """Batches have the id, a null text, and then the named columns, of which the label is first."""
    given = job.settings
    reading: dict[str, Any] = {name: getattr(given, name) for name in READING}
    id_ = None if given.id == "none" else given.id
    settings = Settings(
        text=(names[0],), id=id_, keep=tuple(names), storage_options=given.storage_options, **reading
    )
    table = source if as_paths(source) is not None else _as_table(source, names[0])
    optional = [id_] if id_ and id_ == job.model.settings.id else []
    try:
        planned = corpus.plan(
            table, settings, job.runtime, job.scratch, _PARTITION_BYTES, optional=optional, any_text=True
        )
    except InputError as error:
        message = str(error).replace("--text", "--label")
        raise InputError(message.replace("--keep", "--label or --test")) from None
    if not planned.columns["id"]:
        raise InputError("The labels have no column named id. Name the one with the model's ids: --id COL.")
    job.runtime.check_access(planned.locations, [])
    return planned


def _as_table(source: Any, label: str) -> Any:
    is_series = getattr(source, "ndim", None) == 1 and hasattr(source, "to_frame")
    if is_series and hasattr(source, "dask"):
        source = source.to_frame(label).reset_index()
        source.columns = ["id", label]
    elif isinstance(source, Mapping) or (is_series and hasattr(source, "items")):
        ids, labels = list(source.keys()), [value for _, value in source.items()]
        try:
            source = pa.table({"id": ids, label: pa.array(labels, from_pandas=True)})
        except (pa.ArrowException, OverflowError) as error:
            raise InputError(f"The ids must be of one type, and so must the labels ({error}).") from None
    if hasattr(source, "columns"):
        return source
    raise InputError(
        f"A {type(source).__name__} has no ids to join labels on. Pass a path, a table or DataFrame with an "
        "id column, or a dict or Series from id to label."
    )
