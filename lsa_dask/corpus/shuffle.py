"""Sends rows with equal ids to the same bucket."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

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
    return Buckets(table.take(np.argsort(numbers, kind="stable")), offsets)


def bucket(buckets: Buckets, number: int) -> pa.Table:
    start, stop = buckets.offsets[number : number + 2]
    # A slice would travel with all that it is a slice of.
    return buckets.table if stop - start == len(buckets.table) else buckets.table.take(np.arange(start, stop))


def hashes(ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """64 bits for each id, the same in every process."""
    if pa.types.is_integer(ids.type):
        return _mix(np.asarray(ids).astype(np.uint64))
    if isinstance(ids.type, pa.BaseExtensionType):
        ids = ids.cast(ids.type.storage_type)
    if plain(ids.type) != pa.binary() and not pa.types.is_fixed_size_binary(ids.type):
        ids = ids.cast(pa.large_string())
    chunks = (
        pa.chunked_array(ids if isinstance(ids, pa.ChunkedArray) else [ids]).cast(pa.large_binary()).chunks
    )
    steps = [_hash_bytes(chunk[at : at + _STEP]) for chunk in chunks for at in range(0, len(chunk), _STEP)]
    return np.concatenate([np.empty(0, np.uint64), *steps])


def _hash_bytes(values: pa.Array) -> np.ndarray:
    """Sums each value's mixed 8-byte words."""
    _, offset_buffer, data = values.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[values.offset : values.offset + len(values) + 1]
    padded = bytes(memoryview(data)[offsets[0] : offsets[-1]]) + bytes(8)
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
