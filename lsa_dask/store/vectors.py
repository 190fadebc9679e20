"""Tables with vectors: one `vector` column or, for SQL and BI tools, `svd_1` to `svd_k`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.storage import Location, open_parquet, write_table

_ROW_GROUP_BYTES = 8 << 20
# Parquet's lists are decoded three times as fast in pieces that stay in the processor's cache.
_SLAB_BYTES = 512 << 10

#: Some rows' vectors, and a number for each.
Slab = tuple[np.ndarray, np.ndarray]


def vector_columns(vectors: np.ndarray, wide: bool) -> dict[str, pa.Array]:
    k = vectors.shape[1]
    if wide:
        return dict(zip(vector_names(k, wide), map(arrays.to_arrow, vectors.T.copy()), strict=True))
    return {"vector": pa.FixedSizeListArray.from_arrays(arrays.to_arrow(vectors.reshape(-1)), k)}


def vector_names(k: int, wide: bool) -> list[str]:
    return [f"svd_{i + 1}" for i in range(k)] if wide else ["vector"]


def vectors_of(table: pa.Table, k: int, wide: bool) -> np.ndarray:
    if wide:
        return np.stack([arrays.numbers(table[name]) for name in vector_names(k, wide)], axis=1)
    return arrays.numbers(arrays.combined(table["vector"]).flatten()).reshape(-1, k)


def vector_slabs(location: Location, rows: int, k: int, wide: bool, beside: str) -> Iterator[Slab]:
    """A file's vectors and its column `beside`, a few of its `rows` at a time."""
    columns, step = [beside, *vector_names(k, wide)], max(256, _SLAB_BYTES // (4 * k))
    with open_parquet(location) as file:
        if (found := file.metadata.num_rows) != rows:
            raise InputError(f"{location} has {found:,} rows, not {rows:,}. Restore it, or write it again.")
        for slab in file.iter_batches(step, columns=columns, use_threads=False):
            yield vectors_of(slab, k, wide), arrays.numbers(slab[beside])


def join_slabs(slabs: Iterable[Slab], rows: int, k: int, dtype: type) -> Slab:
    vectors, start = np.empty((rows, k), np.float32), 0
    numbers: np.ndarray = np.empty(rows, dtype)
    for slab in slabs:
        some = slice(start, start := start + len(slab[0]))
        vectors[some], numbers[some] = slab
    return vectors, numbers


def write_vectors(
    location: Location,
    before: Mapping[str, pa.Array | np.ndarray],
    vectors: np.ndarray,
    after: Mapping[str, pa.Array | np.ndarray],
    wide: bool,
    repetitive: Sequence[str] = (),
) -> None:
    """Vectors neither repeat nor compress, so only the other columns are given the chance."""
    table = arrays.table({**before, **vector_columns(vectors, wide), **after})
    others = [*before, *after]
    write_table(
        location,
        table,
        compression=dict.fromkeys(others, "snappy"),
        use_dictionary=list(repetitive),
        write_statistics=[name for name in others if name != "snippet"],
        row_group_size=max(1024, _ROW_GROUP_BYTES // (4 * vectors.shape[1])),
        write_batch_size=1 << 16,
    )
