"""Reads many small files into one array."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numba import types

from lsa_dask import arrays
from lsa_dask.jit import kernel
from lsa_dask.storage.batch import each
from lsa_dask.storage.location import Location

# From Python, each call would hand the GIL over, and two threads would be slower than one.
_open: Any = types.ExternalFunction("open", types.intc(types.uintp, types.intc))
_read: Any = types.ExternalFunction("read", types.intp(types.intc, types.uintp, types.uintp))
_close: Any = types.ExternalFunction("close", types.intc(types.intc))


def read_files(
    urls: pa.Array, sizes: np.ndarray, options: Sequence[dict[str, Any]]
) -> tuple[pa.Array, np.ndarray]:
    """Each file's bytes, unchecked, as a large string, and which of the files were read.

    One that is not of its given size is not, and may fail to be: opening it alone says why.
    """
    offsets = arrays.offsets_of(sizes.clip(0))
    data, is_read = np.zeros(offsets[-1] + 1, np.uint8), np.zeros(len(sizes), bool)
    starts, letters = arrays.unpack(urls)
    is_local = letters[starts[:-1]] == ord("/")
    if is_local.any():
        rows, flags = np.flatnonzero(is_local & (sizes >= 0)), os.O_RDONLY | os.O_CLOEXEC
        paths = np.insert(letters, starts[1:], 0)
        _read_local(paths, starts + np.arange(len(starts)), rows, flags, offsets, data, is_read)
    remote = {
        row: Location(urls[row].as_py(), options[row])
        for row in np.flatnonzero(~is_local & (sizes >= 0)).tolist()
    }

    def fetch(row: int) -> None:
        if len(content := remote[row].read_bytes()) == sizes[row]:
            data[offsets[row] : offsets[row + 1]], is_read[row] = np.frombuffer(content, np.uint8), True

    each(list(remote.values()), fetch, list(remote))
    return arrays.pack(offsets, data[:-1]), is_read


@kernel("data", "is_read")
def _read_local(
    paths: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    flags: int,
    offsets: np.ndarray,
    data: np.ndarray,
    is_read: np.ndarray,
) -> None:
    for row in rows:
        descriptor = _open(paths.ctypes.data + np.uintp(starts[row]), np.intc(flags))
        if descriptor >= 0:
            # One byte more shows a file that has grown. The next file overwrites it.
            size, place = offsets[row + 1] - offsets[row], data.ctypes.data + np.uintp(offsets[row])
            is_read[row] = _read(descriptor, place, np.uintp(size + 1)) == size
            _close(descriptor)
