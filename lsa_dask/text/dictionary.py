"""Numbers for distinct strings. Unlike Arrow's hash tables, this one prefetches, and lasts between calls."""

from collections.abc import Collection
from typing import Self

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.text.dictionary_kernels import BATCH, PADDING, look_up, rehash


class Dictionary:
    """Strings numbered in order of appearance. Threads may share one that no longer grows."""

    def __init__(self, expected: int, nbytes: int = 0) -> None:
        """Starts with room for `expected` strings of `nbytes` together."""
        room = 1 << (expected + BATCH).bit_length()
        self._slots = np.zeros(4 * room, np.int64)  # two words each, and never more than half full
        self._offsets, self._spellings = np.zeros(room, np.int64), np.empty(nbytes, np.uint8)
        self._size = 0

    @classmethod
    def of(cls, distinct: Collection[bytes]) -> Self:
        dictionary = cls(len(distinct))
        if distinct:
            dictionary.add(*_padded(arrays.from_bytes(list(distinct))), 1, np.empty(len(distinct), np.int32))
        return dictionary

    def __len__(self) -> int:
        return self._size

    def strings(self) -> pa.Array:
        offsets = self._offsets[: self._size + 1]
        return arrays.pack(offsets, self._spellings[: offsets[-1]])

    def add(self, data: np.ndarray, bounds: np.ndarray, stride: int, numbers: np.ndarray) -> None:
        """Fill in the numbers of the strings `data[bounds[stride * i] : bounds[stride * i + 1]]`.

        `data` goes on for `PADDING` bytes after the last.
        """
        used = int(self._offsets[self._size])
        self._spellings = with_room(self._spellings, used, len(data))
        done = 0
        while (done := self._look_up(data, bounds, stride, True, numbers, done)) < len(numbers):
            self._slots, full = np.zeros(2 * len(self._slots), np.int64), self._slots
            rehash(full, self._slots)
            del full
            self._offsets = np.concatenate([self._offsets, np.zeros_like(self._offsets)])

    def find(self, strings: pa.Array) -> np.ndarray:
        """Each string's number, or -1."""
        numbers = np.empty(len(strings), np.int32)
        self._look_up(*_padded(strings), 1, False, numbers, 0)
        return numbers

    def has(self, strings: pa.Array) -> np.ndarray:
        return self.find(strings) >= 0 if self._size else np.zeros(len(strings), bool)

    def _look_up(
        self, data: np.ndarray, bounds: np.ndarray, stride: int, add: bool, numbers: np.ndarray, done: int
    ) -> int:
        table = self._slots, self._spellings, self._offsets, self._size
        keys = np.empty(3 * BATCH, np.int64)
        done, self._size = look_up(data, bounds, stride, *table, add, keys, numbers, done)
        return done


def encode(strings: pa.Array, expected: int) -> tuple[np.ndarray, pa.Array]:
    """Each string's number, and the distinct strings, of which about `expected` are likely."""
    dictionary, numbers = Dictionary(expected), np.empty(len(strings), np.int32)
    dictionary.add(*_padded(strings), 1, numbers)
    return numbers, dictionary.strings()


def with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    """The array, or its used part in a larger one. Pages that are never written take no memory."""
    if used + more <= len(array):
        return array
    larger = np.empty(max(2 * len(array), used + more), array.dtype)
    larger[:used] = array[:used]
    return larger


def _padded(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    offsets, data = arrays.unpack(strings)
    start, stop = int(offsets[0]), int(offsets[-1])
    padded = np.empty(stop - start + PADDING, np.uint8)
    padded[: stop - start] = data[start:stop]
    return padded, offsets - start if start else offsets
