"""What a loaded model keeps of its files between queries."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

Value = TypeVar("Value")


class Shelf:
    """Keeps what tasks read until it is full. Nothing is evicted: every scan would push out its own start.

    It pickles as a shelf without room, so a cluster's workers read for themselves and keep nothing.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._allowance = self._bytes = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, ()

    def allow(self, nbytes: int) -> None:
        with self._lock:
            self._allowance = nbytes
            if self._bytes > nbytes:
                self._values, self._bytes = {}, 0

    def get(self, key: Hashable, read: Callable[..., Value], *args: Any) -> Value:
        """`read(*args)`, where `key` names the files that it reads. Listed files never change."""
        if (value := self._values.get((read, key))) is None:
            value = read(*args)
            size = _nbytes(value)
            with self._lock:
                if self._bytes + size <= self._allowance and (read, key) not in self._values:
                    self._values[read, key] = value
                    self._bytes += size
        return value


def _nbytes(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_nbytes, value))
    if isinstance(value, pa.Array | pa.Table):
        return value.get_total_buffer_size()
    return value.nbytes if isinstance(value, np.ndarray) else 0
