"""Between Arrow and NumPy through buffers: `pa.array` and `to_numpy` would import pandas."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

STRING = pa.large_string()
_TYPES = {
    np.dtype(t): pa.from_numpy_dtype(t) for t in (np.int32, np.int64, np.uint64, np.float32, np.float64)
}


def to_arrow(values: np.ndarray) -> pa.Array:
    if values.dtype == bool:
        kind, data = pa.bool_(), np.packbits(values, bitorder="little")
    else:
        kind, data = _TYPES[values.dtype], np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def to_numpy(array: pa.Array, dtype: type, extra: int = 0) -> np.ndarray:
    """A view of an array's numbers or, with `extra=1`, of its offsets."""
    if not len(array):
        return np.zeros(extra, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array) + extra)[array.offset :]


def numbers(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A column of numbers without nulls, in its own type."""
    return np.from_dlpack(combined(column))


def present(array: pa.Array) -> np.ndarray:
    """Where the array is not null."""
    if not array.null_count:
        return np.ones(len(array), bool)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array; anything but lists becomes large strings."""
    if array.type != STRING and not pa.types.is_nested(array.type):
        array = array.cast(STRING)
    return combined(array)


def combined(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array, copied only if it is in several chunks."""
    if isinstance(array, pa.Array):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    return pa.concat_arrays(array.chunks or [pa.nulls(0, array.type)])


def unpack(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes of large strings."""
    return to_numpy(array, np.int64, 1), np.frombuffer(array.buffers()[2] or b"", np.uint8)


def pack(offsets: np.ndarray, data: np.ndarray | bytes) -> pa.Array:
    return pa.Array.from_buffers(STRING, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    """Where each run starts, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.asarray(lengths).cumsum(out=offsets[1:])
    return offsets


def from_bytes(values: Sequence[bytes]) -> pa.Array:
    return pack(offsets_of(np.fromiter(map(len, values), np.int64, len(values))), b"".join(values))


def from_strings(values: Sequence[str]) -> pa.Array:
    return from_bytes([value.encode(errors="replace") for value in values])


def to_bytes(array: pa.Array) -> list[bytes]:
    return array.view(pa.large_binary()).to_pylist()


def take(array: pa.Array, positions: np.ndarray) -> pa.Array:
    return pc.call_function("array_take", [array, to_arrow(positions)])  # half the overhead of `take`


def replace(array: pa.Array, positions: np.ndarray, values: pa.Array) -> pa.Array:
    source = np.arange(len(array))
    source[positions] = np.arange(len(array), len(array) + len(values))
    return take(pa.concat_arrays([array, values]), source)


def encode(array: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Number the distinct values in order of appearance: each element's number, and those values."""
    encoded = array.dictionary_encode()
    return to_numpy(encoded.indices, np.int32), encoded.dictionary


def table(columns: Mapping[str, pa.Array | pa.ChunkedArray | np.ndarray]) -> pa.Table:
    values = [to_arrow(column) if isinstance(column, np.ndarray) else column for column in columns.values()]
    return pa.Table.from_arrays(values, list(columns))
