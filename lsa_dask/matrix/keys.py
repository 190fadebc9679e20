"""Term keys in hash order: any hash partition of a vocabulary is then one slice of it."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numba import types

from lsa_dask import arrays
from lsa_dask.jit import inline, kernel
from lsa_dask.machine import prefetch

_ROUNDS = 5  # each leaves about the square root of a guess's error
_memcmp: Any = types.ExternalFunction("memcmp", types.intc(types.uintp, types.uintp, types.uintp))


class Keys(NamedTuple):
    """Distinct strings, sorted by their hashes."""

    hashes: np.ndarray
    strings: pa.Array

    @classmethod
    def joined(cls, parts: Sequence["Keys"]) -> "Keys":
        """One after the other, so distinct and sorted only if the parts are consecutive partitions."""
        return cls(np.concatenate([p.hashes for p in parts]), pa.concat_arrays([p.strings for p in parts]))

    def take(self, positions: np.ndarray) -> "Keys":
        return Keys(self.hashes[positions], arrays.take(self.strings, positions))

    def find(self, wanted: "Keys") -> tuple[np.ndarray, np.ndarray]:
        """The keys that both have: their places in `wanted`, rising, and their places here."""
        if not len(self.hashes):
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        start = int(wanted.hashes.searchsorted(self.hashes[0]))
        stop = int(wanted.hashes.searchsorted(self.hashes[-1], "right"))
        places = np.empty((2, stop - start), np.int64)
        if stop == start:
            return places[0], places[1]
        ours, theirs = arrays.unpack(self.strings), arrays.unpack(wanted.strings)
        n = _match(self.hashes, *ours, wanted.hashes, *theirs, start, places)
        return places[0, :n], places[1, :n]


def distinct(hashes: np.ndarray, strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct strings in hash order: each string's number, and a place of each number."""
    numbers, places = np.empty(len(hashes), np.int32), hashes.argsort()
    return numbers, places[: _number(hashes, *arrays.unpack(strings), places, numbers)]


def partition(sorted_hashes: np.ndarray, number: int, n_partitions: int) -> slice:
    """Partitions are equal ranges of hashes."""
    bounds = [
        *sorted_hashes.searchsorted(_lowest_hashes(n_partitions)[number : number + 2]),
        len(sorted_hashes),
    ]
    return slice(int(bounds[0]), int(bounds[1]))


def partitions_of(sorted_hashes: np.ndarray, n_partitions: int) -> list[int]:
    """The partitions that any of these hashes fall in."""
    starts = [*sorted_hashes.searchsorted(_lowest_hashes(n_partitions)).tolist(), len(sorted_hashes)]
    return [number for number in range(n_partitions) if starts[number] < starts[number + 1]]


@cache
def _lowest_hashes(n_partitions: int) -> np.ndarray:
    return np.array([(i << 64) // n_partitions for i in range(n_partitions)], np.uint64)


@inline
def _equal(
    offsets: np.ndarray, text: int, i: int, other_offsets: np.ndarray, other_text: int, j: int
) -> bool:
    """The texts are given by their addresses."""
    length = offsets[i + 1] - offsets[i]
    if length != other_offsets[j + 1] - other_offsets[j]:
        return False
    return _memcmp(text + np.uint64(offsets[i]), other_text + np.uint64(other_offsets[j]), length) == 0


@kernel("order", "numbers")
def _number(
    hashes: np.ndarray, offsets: np.ndarray, text: np.ndarray, order: np.ndarray, numbers: np.ndarray
) -> int:
    """Leaves a place of each distinct string at the start of `order`."""
    n, address = 0, text.ctypes.data
    for place in order:
        earlier = n - 1
        while earlier >= 0 and hashes[order[earlier]] == hashes[place]:
            if _equal(offsets, address, order[earlier], offsets, address, place):
                numbers[place] = earlier
                break
            earlier -= 1
        else:
            numbers[place], order[n] = n, place
            n += 1
    return n


@kernel("places")
def _match(
    hashes: np.ndarray,
    offsets: np.ndarray,
    text: np.ndarray,
    wanted_hashes: np.ndarray,
    wanted_offsets: np.ndarray,
    wanted_text: np.ndarray,
    start: int,
    places: np.ndarray,
) -> int:
    """An interpolation search, as hashes are evenly spread. It suits a query's terms as well as a shard's.

    Each round improves the guesses for all keys, so that their cache misses overlap.
    """
    guesses, last = places[1], len(hashes) - 1
    density = last / (np.float64(hashes[last] - hashes[0]) + 1)
    for step in range(_ROUNDS):
        for i in range(len(guesses)):
            at = guesses[i] if step else 0
            gap = np.float64(wanted_hashes[start + i]) - np.float64(hashes[at])
            guesses[i] = min(max(at + int(np.rint(gap * density)), 0), last)
    n, ours, theirs = 0, text.ctypes.data, wanted_text.ctypes.data
    for i in range(len(guesses)):
        j = guesses[i]
        while j > 0 and hashes[j - 1] >= wanted_hashes[start + i]:
            j -= 1
        while hashes[j] < wanted_hashes[start + i]:
            j += 1
        guesses[i] = j
        prefetch(offsets, 8 * j)
    for i in range(len(guesses)):
        prefetch(text, offsets[guesses[min(i + 16, len(guesses) - 1)]])
        j = guesses[i]
        while j <= last and hashes[j] == wanted_hashes[start + i]:
            if _equal(offsets, ours, j, wanted_offsets, theirs, start + i):
                places[0, n], places[1, n] = start + i, j
                n += 1
                break
            j += 1
    return n
