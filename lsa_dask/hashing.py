"""64 bits for each string, the same in every process."""

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.jit import kernel


def hashes(strings: pa.Array) -> np.ndarray:
    """Stored models depend on this function: it must never change."""
    out = np.empty(len(strings), np.uint64)
    _hash(*arrays.unpack(strings), out)
    return out


@kernel("out")
def _hash(offsets: np.ndarray, text: np.ndarray, out: np.ndarray) -> None:
    """64-bit FNV-1a, then a multiplication that carries the last byte into the high bits."""
    for i in range(len(out)):
        h = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[i], offsets[i + 1]):
            h = (h ^ np.uint64(text[at])) * np.uint64(0x100000001B3)
        out[i] = (h ^ (h >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
