"""Sends rows with equal ids to the same bucket."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays, hashing
from lsa_dask.corpus.schema import plain

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Buckets(NamedTuple):
    table: pa.Table
    offsets: np.ndarray


def by_bucket(table: pa.Table, numbers: np.ndarray, n: int) -> Buckets:
    """Rows keep their order within a bucket."""
    numbers = numbers.astype(np.min_scalar_type(n))  # small integers get a radix sort
    offsets = arrays.offsets_of(np.bincount(numbers, minlength=n))
    if (numbers[1:] < numbers[:-1]).any():
        table = table.take(arrays.to_arrow(np.argsort(numbers, kind="stable")))
    return Buckets(table, offsets)


def by_id(ids: pa.Array | pa.ChunkedArray, number: int, n: int, **more: np.ndarray) -> Buckets:
    """A partition's ids with their hashes and places. A place is the partition's number, and then the row."""
    codes, places = hashes(ids), (number << 32) + np.arange(len(ids))
    table = arrays.table({"id": comparable(ids), "hash": codes, "place": places, **more})
    return by_bucket(table, codes % np.uint64(n), n)


def bucket(buckets: Buckets, number: int) -> pa.Table:
    return _copy(buckets.table, *buckets.offsets[number : number + 2])


def from_partition(table: pa.Table, number: int) -> pa.Table:
    """Of rows in the order of their places, those of one partition."""
    return _copy(table, *np.searchsorted(arrays.numbers(table["place"]), [number << 32, (number + 1) << 32]))


def _copy(table: pa.Table, start: int, stop: int) -> pa.Table:
    """A slice would travel with all that it is a slice of."""
    if stop - start == len(table):
        return table
    columns = [
        pa.concat_arrays(column.chunks or [pa.nulls(0, column.type)]) for column in table[start:stop].columns
    ]
    return pa.Table.from_arrays(columns, schema=table.schema)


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
    return _mix(hashing.hashes(values))


def _mix(values: np.ndarray) -> np.ndarray:
    for shift in (32, 29):
        values = (values ^ (values >> np.uint64(shift))) * _ODD
    return values ^ (values >> np.uint64(32))
