"""A job's claim on its output folder."""

import logging
import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from lsa_dask.errors import InputError, LsaError
from lsa_dask.storage.batch import remove_files, remove_if_empty, sizes
from lsa_dask.storage.failures import StorageError, UnreachableError, is_full
from lsa_dask.storage.layout import (
    MANAGED,
    MANIFEST,
    MARKER,
    NEXT_MANIFEST,
    RUNNING,
    STAGED,
    STATE,
    WORK,
    is_inside,
)
from lsa_dask.storage.lease import Lease
from lsa_dask.storage.location import Location
from lsa_dask.storage.manifest import describe
from lsa_dask.storage.publish import orphans, publish, settle, sweep

log = logging.getLogger("lsa_dask")


@dataclass(frozen=True)
class Staged:
    """A file of the next generation: a task writes it at `location`, and the commit moves it to `name`."""

    location: Location
    name: str


class Output:
    """A claimed folder. `previous` is its committed manifest, and `work` is scratch that outlives a crash."""

    def __init__(self, location: Location, kind: str) -> None:
        self.location, self.kind = location, kind
        self.work = location / WORK
        self.generation = "g" + os.urandom(6).hex()[:11]
        self.previous: dict[str, Any] | None = None
        self._lease = Lease(location, self.generation)

    def stage(self, name: str) -> Staged:
        if not is_inside(name) or name == MANIFEST:
            raise ValueError(f"{name!r} cannot name a file of an output.")
        if "/" in name:
            stem, extension = posixpath.splitext(name)
            name = f"{stem}-{self.generation}{extension}"
        return Staged(self.location / self._staged_as(name), name)

    def _staged_as(self, name: str) -> str:
        # The ending hides it from globs such as **/*.parquet.
        return f"{STAGED}/{self.generation}/{name}.staged"

    def commit(
        self, manifest: dict[str, Any], staged: Iterable[Staged], kept: Iterable[str] = ()
    ) -> dict[str, Any]:
        """Makes the staged and the kept files the folder's content. Returns the manifest as written."""
        self._lease.check()
        moves = {self._staged_as(file.name): file.name for file in staged}
        files = {}
        for source, size in sizes(self.location, [*kept, *moves]).items():
            name = moves.get(source, source)
            if size is None:
                raise LsaError(
                    f"Cannot commit {self.location}: {name} is missing. If nothing deleted it, check that "
                    "every worker sees the same folder. Then run the command again."
                )
            files[name] = size
        manifest = manifest | {"kind": self.kind, "generation": self.generation}
        manifest["files"] = dict(sorted(files.items()))
        old = list(self.previous["files"]) if self.previous else orphans(self.location, files)
        try:
            publish(self.location, manifest, moves, old, self._lease.check)
        except LsaError as error:
            if not isinstance(error, UnreachableError) and not self._lease.is_held():
                self._withdraw(moves.values())
                self._lease.check()
            raise
        return manifest

    def _withdraw(self, names: Iterable[str]) -> None:
        """Without the lease, only files that carry our generation are ours to delete."""
        with suppress(LsaError):
            now = self.location / MANIFEST
            listed = now.read_json()["files"] if now.exists() else {}
            remove_files(self.location, [n for n in names if self.generation in n and n not in listed])

    def _leave(self, finished: bool, erase: bool, created: list[str]) -> None:
        """Tidies up and releases the lease. `erase` undoes the claim too, if nothing was committed."""
        folder = self.location
        if not self._lease.is_held():
            for name in (STAGED, NEXT_MANIFEST):
                (folder / name / self.generation).remove()
            erase = False
        else:
            try:
                manifest = settle(folder)
                erase = erase and manifest is None
                if erase or (manifest and finished):
                    sweep(folder, manifest["files"] if manifest else {})
            except UnreachableError:
                raise
            except LsaError:
                self._lease.release()
                raise
        self._lease.release()
        remove_if_empty(folder, STAGED)
        # The marker stays while anything else of ours does.
        if erase and not any(name.startswith((RUNNING, f"{STATE}/")) for name in folder.files()):
            remove_files(folder, [MARKER + self.kind])
            with suppress(OSError):
                for path in created:
                    os.rmdir(path)


@contextmanager
def claim(location: Location, kind: str) -> Iterator[Output]:
    """Holds an output folder for one job. Whatever happens, only whole generations stay in view."""
    _refuse_nested(location)
    created = _missing_folders(location)
    fresh = not _is_ours(location, kind)
    if fresh:
        _mark(location, kind)
    out = Output(location, kind)
    failure = None
    try:
        out._lease.acquire()
        _is_ours(location, kind)  # a job of another kind may have marked it at the same moment
        out.previous = settle(location)
        yield out
    except BaseException as error:
        failure = error
        if is_full(error):
            raise StorageError(
                f"A disk filled up while writing {location} or its scratch files. Free some space, then run "
                "the same command to resume."
            ) from None
        raise
    finally:
        try:
            # Every call to a store that is down would sit through the retries again.
            if not isinstance(failure, UnreachableError):
                out._leave(failure is None, fresh and isinstance(failure, InputError), created)
        except LsaError as error:
            if failure is None:
                log.warning("%s The next job on this folder will finish tidying it.", error)
        finally:
            out._lease.stop_renewing()


def _refuse_nested(place: Location) -> None:
    """Refuses to write among the files of another output."""
    inner = Location(os.path.realpath(place.path)) if place.is_local else place
    while (outer := inner.parent) != inner:
        if inner.name in MANAGED and _is_marked(outer):
            raise InputError(
                f"{place} lies in {inner.name}/ of the output {outer}, where it could be deleted or be read "
                f"as part of that one. Choose another place."
            )
        inner = outer


def _is_marked(folder: Location) -> bool:
    with suppress(InputError):  # one may write below a folder without the right to list it
        return any(name.startswith(MARKER) for name in folder.children())
    return False


def _is_ours(folder: Location, kind: str) -> bool:
    """False for a missing or empty folder. Refuses anything else that is not ours and of this kind."""
    # The root of a freshly formatted volume has lost+found.
    names = [name for name in folder.children() if name != "lost+found"]
    kinds = [name.removeprefix(MARKER) for name in names if name.startswith(MARKER)]
    if kinds and kinds[0] != kind:
        raise InputError(f"{folder} holds {describe(kinds[0])}, not {describe(kind)}. Choose another output.")
    if kinds:
        return True
    if foreign := next((name for name in names if folder.is_local or _holds_data(folder / name)), None):
        raise InputError(
            f"{folder} is not empty and lsa-dask did not write it (it holds {foreign!r}), so it is left "
            "alone. Choose a new or empty folder."
        )
    if folder.size() is not None:
        raise InputError(f"{folder} is a file, and the output is a folder. Choose a new or empty folder.")
    return False


def _holds_data(place: Location) -> bool:
    """Some object stores go on listing a folder after its last object is deleted."""
    return place.size() is not None or any(_holds_data(place / name) for name in place.children())


def _mark(folder: Location, kind: str) -> None:
    marker = folder / (MARKER + kind)
    with folder.explained("write"):
        marker.make_parent()
        if folder.is_local:
            open(marker.path, "wb").close()
        else:
            marker.fs.pipe_file(marker.path, b"")


def _missing_folders(folder: Location) -> list[str]:
    """The local folders that writing here will create, innermost first."""
    missing = []
    while folder.is_local and not os.path.lexists(folder.path):
        missing.append(folder.path)
        folder = folder.parent
    return missing
