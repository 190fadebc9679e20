"""Tables with vectors: one `vector` column or, for SQL and BI tools, `svd_1` to `svd_k`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.storage import Location, write_table

_ROW_GROUP_BYTES = 16 << 20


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
        write_batch_size=1 << 14,
    )
