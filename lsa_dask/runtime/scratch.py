"""Memory for a solve: buffers that each pass uses again, and pages that leave no gaps behind."""

import mmap
import weakref
from contextlib import suppress

import numpy as np

_HUGE_PAGE = 2 << 20
_MADV_POPULATE_WRITE = 23  # Linux's; the `mmap` module has no name for it


def pages(nbytes: int) -> np.ndarray:
    """Bytes that go back to the system when freed. The allocator would keep a spent basis's as gaps."""
    if nbytes < 1 << 19:
        return np.empty(nbytes, np.uint8)
    mapped = mmap.mmap(-1, nbytes + -nbytes % _HUGE_PAGE, access=mmap.ACCESS_COPY)
    # A fault for each small page costs five times as much as huge pages, and twice as much as one call.
    with suppress(AttributeError, OSError):  # only Linux has these
        mapped.madvise(mmap.MADV_NOHUGEPAGE)  # where they are the default, the padding would take memory
        mapped.madvise(mmap.MADV_HUGEPAGE, 0, (nbytes + nbytes // 8) // _HUGE_PAGE * _HUGE_PAGE)
        mapped.madvise(_MADV_POPULATE_WRITE, 0, nbytes)
    return np.frombuffer(mapped, np.uint8, nbytes)


class Scratch:
    """Spare buffers, as fresh pages cost as much as a pass's arithmetic. None is over `largest` bytes."""

    def __init__(self) -> None:
        self.largest = 0
        self._spare: dict[int, list[np.ndarray]] = {}

    def lend(self, nbytes: int) -> np.ndarray:
        """Bytes that come back here when the last view of them has gone."""
        if nbytes > self.largest:
            return np.empty(nbytes, np.uint8)
        spare = self._spare.setdefault(nbytes, [])
        try:
            memory = spare.pop()
        except IndexError:
            memory = np.empty(nbytes, np.uint8)
        loan = _Loan(memory)
        weakref.finalize(loan, spare.append, memory).atexit = False
        return np.asarray(loan)

    def clear(self) -> None:
        self._spare = {}


class _Loan:
    """Views would keep `memory` itself as their base, and nothing would tell when they had gone."""

    def __init__(self, memory: np.ndarray) -> None:
        self.memory, self.__array_interface__ = memory, memory.__array_interface__


scratch = Scratch()
