"""Columns of per-document results, which are null where a document has no term."""

import numpy as np
import pyarrow as pa

from lsa_dask import arrays


def nullable(values: np.ndarray, valid: np.ndarray) -> pa.Array:
    array = arrays.to_arrow(values)
    return pa.Array.from_buffers(
        array.type, len(array), [arrays.to_arrow(valid).buffers()[1], array.buffers()[1]]
    )


def fixed_lists(values: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(arrays.to_arrow(values.reshape(-1)), values.shape[1])
