"""Sends rows with equal ids to the same bucket."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus.schema import plain

_STEP = 1 << 16
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Buckets(NamedTuple):
    table: pa.Table
    offsets: np.ndarray


def by_bucket(table: pa.Table, numbers: np.ndarray, n: int) -> Buckets:
    """Rows keep their order within a bucket."""
    if n == 1:
        return Buckets(table, np.array([0, len(table)]))
    numbers = numbers.astype(np.min_scalar_type(n))  # small integers get a radix sort
    offsets = np.concatenate([[0], np.cumsum(np.bincount(numbers, minlength=n))])
    return Buckets(table.take(arrays.to_arrow(np.argsort(numbers, kind="stable"))), offsets)


def bucket(buckets: Buckets, number: int) -> pa.Table:
    start, stop = buckets.offsets[number : number + 2]
    # A slice would travel with all that it is a slice of.
    return (
        buckets.table
        if stop - start == len(buckets.table)
        else buckets.table.take(arrays.to_arrow(np.arange(start, stop)))
    )


def comparable(ids: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Arrow's kernels do not take extension types, such as UUIDs."""
    return ids.cast(ids.type.storage_type) if isinstance(ids.type, pa.BaseExtensionType) else ids


def hashes(ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """64 bits for each id, the same in every process."""
    if pa.types.is_integer(ids.type):
        return _mix(arrays.numbers(ids).astype(np.uint64))
    ids = comparable(ids)
    if plain(ids.type) != pa.binary() and not pa.types.is_fixed_size_binary(ids.type):
        ids = ids.cast(pa.large_string())
    values = arrays.combined(ids.cast(pa.large_binary()))
    steps = [_hash_bytes(values[at : at + _STEP]) for at in range(0, len(values), _STEP)]
    return np.concatenate([np.empty(0, np.uint64), *steps])


def _hash_bytes(values: pa.Array) -> np.ndarray:
    """Sums each value's mixed 8-byte words."""
    offsets, data = arrays.unpack(values)
    padded = data[offsets[0] : offsets[-1]].tobytes() + bytes(8)
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)
    lengths = np.diff(offsets)
    n_words = lengths // 8 + 1
    firsts = np.cumsum(n_words) - n_words
    nth = np.arange(n_words.sum()) - np.repeat(firsts, n_words)
    words = word_at[np.repeat(offsets[:-1] - offsets[0], n_words) + 8 * nth]
    words[firsts + n_words - 1] &= (np.uint64(1) << (lengths % 8 * 8).astype(np.uint64)) - np.uint64(1)
    return _mix(np.add.reduceat(_mix(words + nth.astype(np.uint64) * _ODD), firsts))


def _mix(values: np.ndarray) -> np.ndarray:
    for shift in (32, 29):
        values = (values ^ (values >> np.uint64(shift))) * _ODD
    return values ^ (values >> np.uint64(32))
