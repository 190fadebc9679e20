"""What a loaded model keeps of its files between queries."""

import threading
from collections.abc import Callable, Hashable, Set
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

Value = TypeVar("Value")
Key = tuple[Hashable, ...]


class NotKeptError(Exception):
    """A closed shelf lacks something."""


class Shelf:
    """Keeps what tasks read until it is full, and then no more: every scan would push out its own start.

    A key is a tuple that names, among other things, the sources of its value, which never change.
    It pickles as a shelf without room, so a cluster's workers read for themselves and keep nothing.
    """

    def __init__(self) -> None:
        self._values: dict[Key, Any] = {}
        self._allowance = self._bytes = 0
        self._lock = threading.Lock()
        #: Whether something has found no room since the last `forget`.
        self.overflowed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, ()

    def allow(self, nbytes: int) -> None:
        with self._lock:
            self._allowance = nbytes
            if self._bytes > nbytes:
                self._values.clear()
                self._bytes = 0

    def forget(self, sources: Set[Hashable]) -> None:
        """Drop all that was made from any of these."""
        with self._lock:
            for key in [key for key in self._values if not sources.isdisjoint(key)]:
                self._bytes -= _nbytes(self._values.pop(key))
            self.overflowed = False

    def fits(self, nbytes: float) -> bool:
        fits = self._bytes + nbytes <= self._allowance
        self.overflowed |= not fits
        return fits

    def find(self, key: Key) -> Any:
        return self._values.get(key)

    def keep(self, key: Key, value: Value) -> Value:
        size = _nbytes(value)
        with self._lock:
            if key not in self._values and self.fits(size):
                self._values[key] = value
                self._bytes += size
        return value

    def get(self, key: Key, read: Callable[..., Value], *args: Any) -> Value:
        """`read(*args)`, where `key` names the files that it reads."""
        value = self.find((read, *key))
        return self.keep((read, *key), read(*args)) if value is None else value

    def closed(self) -> "Shelf":
        """A view that raises `NotKeptError` where this one would read."""
        view = _Closed()
        view._values = self._values
        return view


class _Closed(Shelf):
    def find(self, key: Key) -> Any:
        if (value := super().find(key)) is None:
            raise NotKeptError
        return value


def _nbytes(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_nbytes, value))
    if isinstance(value, pa.Array | pa.Table):
        return value.get_total_buffer_size()
    return value.nbytes if isinstance(value, np.ndarray) else 0
