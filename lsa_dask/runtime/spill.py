"""Keeps task results in memory up to an allowance, and on local disk beyond it."""

import contextlib
import copy
import itertools
import mmap
import pickle
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dask.sizeof import sizeof

from lsa_dask.errors import LsaError
from lsa_dask.storage import Location

_NOT_WORTH_A_FILE = 16 << 10
_ALIGNMENT = 64
_PINNED = 1 << 60  # results go in the order of their numbers


class Held:
    """A result, in memory or in a file that lasts as long as this object."""

    def __init__(self, value: Any) -> None:
        self.number, self._value = -1, value
        self._file: tuple[Path, bytes, list[slice]] | None = None

    def spill(self, path: Path) -> None:
        # Pickle only describes the arrays, and stays in memory. The file holds their raw bytes.
        buffers: list[pickle.PickleBuffer] = []
        layout = pickle.dumps(self._value, protocol=5, buffer_callback=buffers.append)
        spans = []
        weakref.finalize(self, _remove, path)
        with path.open("wb") as file:
            for buffer in buffers:
                spans.append(slice(file.tell(), file.tell() + buffer.raw().nbytes))
                file.write(buffer.raw())
                file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))
        if buffers:
            self._file = path, layout, spans
            self._value = None

    def restore(self) -> None:
        if self._file:
            self._value, self._file = copy.deepcopy(self.get(True)), None

    def get(self, whole: bool) -> Any:
        value = self._value
        if self._file is None:
            return value
        path, layout, spans = self._file
        with path.open("rb") as file:
            if whole and hasattr(mmap, "MAP_POPULATE"):  # one system call in place of a fault per page
                pages = mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)
            else:
                pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return pickle.loads(layout, buffers=[memoryview(pages)[span] for span in spans])


def fetch(value: Any, whole: bool = True) -> Any:
    """A task's input, wherever it is. Unless `whole`, only the pages that the task touches are read."""
    return value.get(whole) if isinstance(value, Held) else value


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


@contextlib.contextmanager
def temporary_folder(work_dir: str | None) -> Iterator[Location]:
    """A private folder in `work_dir`, or else in the system's temporary folder."""
    folder = _new_folder("lsa-dask-", work_dir)
    try:
        yield Location(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _new_folder(prefix: str, parent: str | None) -> Path:
    place = Path(parent or tempfile.gettempdir()).expanduser()
    with Location(place).explained("work in"):
        place.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=prefix, dir=place))


class Spill:
    """Spills the oldest results first: what lives long is written once, and what dies young never."""

    def __init__(self, allowance: int, parent: str | None) -> None:
        self._allowance, self._parent = allowance, parent
        self._resident: dict[int, tuple[weakref.ref[Held], int]] = {}
        self._bytes = 0
        self._numbers = itertools.count()
        self._lock = threading.RLock()  # a finalizer may run while we hold it
        self._folder: Path | None = None

    def keep(self, value: Any) -> Held:
        held = Held(value)
        self._count(held, sizeof(value), next(self._numbers))
        return held

    def pin(self, held: Held) -> None:
        """Bring a result back if it has gone, and let all that are not pinned go first."""
        self._forget(held.number)
        held.restore()
        self._count(held, sizeof(held.get(True)), _PINNED + next(self._numbers))

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _count(self, held: Held, size: int, number: int) -> None:
        if size > _NOT_WORTH_A_FILE:
            with self._lock:
                held.number, self._resident[number] = number, (weakref.ref(held), size)
                self._bytes += size
            weakref.finalize(held, self._forget, number).atexit = False
            self._make_room()

    def _forget(self, number: int) -> Held | None:
        with self._lock:
            reference, size = self._resident.pop(number, (None, 0))
            self._bytes -= size
            return reference() if reference else None

    def _make_room(self) -> None:
        while True:
            with self._lock:
                if self._bytes <= self._allowance:
                    return
                number = min(self._resident.copy())
                held = self._forget(number)
            try:
                if held:
                    held.spill(self._path(number))
            except OSError as error:
                raise LsaError(
                    f"Cannot spill to {self._parent or tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, choose another --work-dir, or raise --memory."
                ) from None

    def _path(self, number: int) -> Path:
        with self._lock:
            if self._folder is None:
                self._folder = _new_folder("lsa-dask-spill-", self._parent)
            return self._folder / str(number)
