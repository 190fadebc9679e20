"""Term keys in hash order: any hash partition of a vocabulary is then one slice of it."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.jit import kernel


class Keys(NamedTuple):
    """Distinct strings, sorted by their hashes."""

    hashes: np.ndarray
    strings: pa.Array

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


def hashes(strings: pa.Array) -> np.ndarray:
    """Stored models depend on this function: it must never change."""
    out = np.empty(len(strings), np.uint64)
    _hash(*arrays.unpack(strings), out)
    return out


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


@kernel("out")
def _hash(offsets: np.ndarray, text: np.ndarray, out: np.ndarray) -> None:
    """64-bit FNV-1a, then a multiplication that carries the last byte into the high bits."""
    for i in range(len(out)):
        h = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[i], offsets[i + 1]):
            h = (h ^ np.uint64(text[at])) * np.uint64(0x100000001B3)
        out[i] = (h ^ (h >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)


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
    """A merge join that gallops, so that it suits one query's terms as well as a shard's."""
    n = low = 0
    for i in range(start, start + places.shape[1]):
        step = 1
        while hashes[low] < wanted_hashes[i]:
            if low + step < len(hashes) and hashes[low + step] < wanted_hashes[i]:
                low += step
                step *= 2
            elif step > 1:
                step //= 2
            else:
                low += 1
        length = wanted_offsets[i + 1] - wanted_offsets[i]
        j = low
        while j < len(hashes) and hashes[j] == wanted_hashes[i]:
            same = offsets[j + 1] - offsets[j] == length
            for at in range(length if same else 0):
                same &= text[offsets[j] + at] == wanted_text[wanted_offsets[i] + at]
            if same:
                places[0, n], places[1, n] = i, j
                n += 1
                break
            j += 1
    return n
