"""Stored tables as lazy Dask collections."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from dask.dataframe.utils import clear_known_categories

from lsa_dask.arrays import offsets_of
from lsa_dask.storage import Location, open_parquet, read_table
from lsa_dask.store.model import StoredDocuments
from lsa_dask.store.vectors import vector_names, vectors_of

_FOOTERS_AT_ONCE = 16  # an object store answers each slowly
# As Dask has them, or every join with another frame would warn.
_STRINGS = dict.fromkeys([pa.string(), pa.large_string()], pd.StringDtype("pyarrow"))


def frame(files: Sequence[Location]) -> dd.DataFrame:
    """The listed files and no others, which a glob could not promise while a job replaces them.

    The index is the row's number among all rows, as in `vectors`.
    """
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        footers = list(pool.map(_footer, files))
    gappy = frozenset().union(*map(_columns_with_nulls, footers))
    meta = _to_pandas(footers[0].schema.to_arrow_schema().empty_table(), gappy)
    filled = [(file, f.num_rows) for file, f in zip(files, footers, strict=True) if f.num_rows]
    places, lengths = zip(*filled or [(files[0], 0)], strict=True)
    *firsts, end = offsets_of(lengths).tolist()
    # Dask would take the columns of arrays for text, and turn them into strings.
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            _read_frame,
            places,
            firsts,
            gappy=gappy,
            meta=clear_known_categories(meta),
            divisions=(*firsts, max(end - 1, 0)),
            enforce_metadata=False,
            label="read-lsa",
        )


def vectors(stored: StoredDocuments) -> da.Array:
    read = dask.delayed(_read_vectors, pure=True)
    blocks: list[Any] = [
        da.from_delayed(
            read(stored.folder / part.file, stored.k, stored.settings.wide),
            (part.stop - part.start, stored.k),
            np.float32,
        )
        for part in stored.parts
    ]
    return da.concatenate(blocks)


def _footer(file: Location) -> pq.FileMetaData:
    with open_parquet(file) as opened:
        return opened.metadata


def _columns_with_nulls(footer: pq.FileMetaData) -> set[str]:
    groups = map(footer.row_group, range(footer.num_row_groups))
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return {chunk.path_in_schema for chunk in chunks if chunk.is_stats_set and chunk.statistics.null_count}


def _read_frame(
    file: Location, first: int, gappy: frozenset[str], columns: Sequence[str] | None = None
) -> pd.DataFrame:
    table = read_table(file, columns)
    return _to_pandas(table, gappy).set_axis(pd.RangeIndex(first, first + len(table)))


def _to_pandas(table: pa.Table, gappy: frozenset[str]) -> pd.DataFrame:
    """A null would turn whole numbers into rounded floats, and only in the partitions that have one."""
    converted = table.to_pandas(types_mapper=_STRINGS.get)
    for field in table.schema:
        if field.name in gappy and (pa.types.is_integer(field.type) or pa.types.is_boolean(field.type)):
            converted[field.name] = table[field.name].to_pandas(types_mapper=pd.ArrowDtype)
    return converted


def _read_vectors(file: Location, k: int, wide: bool) -> np.ndarray:
    return vectors_of(read_table(file, vector_names(k, wide)), k, wide)
