"""Checks, before any work, that a cluster runs our code and sees our files."""

import asyncio
import hashlib
import os
import pkgutil
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from lsa_dask.errors import InputError, LsaError
from lsa_dask.storage import Location
from lsa_dask.storage.location import PARTIAL
from lsa_dask.version import __version__

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
Sample = tuple[Location, bool]  # a file, and whether to compare its content as well

_FILES_COMPARED = 1000
_FILES_READ = 4
_BYTES_READ = 1 << 16
_SHARE = "Use a shared file system mounted at the same path, or an object store that workers have access to."


def check_workers(client: "Client", readable: Sequence[Location], writable: Sequence[Location]) -> None:
    """`readable` are files or folders. `writable` are folders that the job has claimed."""
    _check_versions(client)
    samples = _samples(readable)
    expected = [_fingerprint(*sample) for sample in samples]
    token = os.urandom(8).hex()
    try:
        for folder in writable:
            _probe(folder, token).write_bytes(token.encode())
        replies = _answers(client.run(_look, samples, expected, list(writable), token, on_error="return"))
        for worker, reply in replies.items():
            if isinstance(reply, BaseException):
                kind = InputError if isinstance(reply, InputError) else LsaError
                raise kind(f"On the worker {worker}: {reply}")
            for folder in writable:
                # An overlay shows a worker our files and keeps its own to itself.
                if not _probe(folder, reply).exists():
                    raise InputError(
                        f"What the worker {worker} writes to {folder} does not arrive here. {_SHARE}"
                    )
    finally:
        for folder in writable:
            with suppress(LsaError):
                for name in folder.children():
                    if name.startswith(f".{token}"):
                        (folder / name).remove()


def _check_versions(client: "Client") -> None:
    # A function of ours could not even be unpickled where the package is missing.
    ask = pkgutil.resolve_name, "lsa_dask.version:__version__"
    replies = _answers(client.run(*ask, on_error="return"))
    versions = {f"The worker {worker}": version for worker, version in replies.items()}
    try:
        # The scheduler unpickles every graph.
        versions["The scheduler"] = client.run_on_scheduler(*ask)
    except ImportError as error:
        versions["The scheduler"] = error
    for who, version in versions.items():
        if version != __version__:
            found = (
                f"runs lsa-dask {version}"
                if isinstance(version, str)
                else f"cannot import lsa-dask ({version})"
            )
            raise InputError(
                f"{who} {found}, and this job runs {__version__}. Install that version on the scheduler and "
                "on every worker, and restart them."
            )


def _answers(replies: dict[str, Any]) -> dict[str, Any]:
    """Leaves out workers that died before they answered: the job can do without them."""
    return {
        worker: reply
        for worker, reply in sorted(replies.items())
        if isinstance(reply, LsaError) or not isinstance(reply, OSError)
    }


def _samples(readable: Sequence[Location]) -> list[Sample]:
    files: list[Location] = []
    for place in _spread(readable, _FILES_COMPARED):
        names = _spread(list(place.files()), _FILES_COMPARED) if place.is_local and place.is_dir() else []
        files += [place / name for name in names] or [place]
    local = _spread([file for file in files if file.is_local], _FILES_COMPARED)
    read = set(_spread(local, _FILES_READ))
    remote = _spread([file for file in files if not file.is_local], _FILES_READ)
    return [(file, file in read) for file in local] + [(file, True) for file in remote + _inside(remote)]


def _inside(places: list[Location]) -> list[Location]:
    """A file from each remote folder, since listing and reading are separate permissions."""
    return [place / name for place in places if place.is_dir() for name in list(place.files())[:1]]


def _spread(items: Sequence[T], most: int) -> list[T]:
    return list(items[:: -(-len(items) // most) or 1])


def _fingerprint(file: Location, content: bool) -> tuple[Any, ...] | None:
    size = file.size()
    if size is None:
        return ("folder",) if file.exists() else None
    # A copy on another disk has another time, even where its size and first bytes agree.
    modified = int(os.stat(file.path).st_mtime) if file.is_local else None
    if not content or (file.is_local and not os.path.isfile(file.path)):
        return size, modified
    with file.open() as source:
        return size, modified, hashlib.sha256(source.read(_BYTES_READ)).hexdigest()


def _probe(folder: Location, token: str) -> Location:
    return folder / f".{token}{PARTIAL}"


async def _look(samples: list[Sample], expected: list[Any], writable: list[Location], token: str) -> str:
    """Runs on a worker, off its event loop so that a slow store does not stop its heartbeat."""

    def look() -> str:
        for (file, content), wanted in zip(samples, expected, strict=True):
            found = _fingerprint(file, content)
            if wanted is not None and found != wanted:
                cause = "does not exist" if found is None else "is not the file that this machine sees"
                raise InputError(f"the input {file} {cause}. {_SHARE}")
        reply = token + os.urandom(8).hex()
        for folder in writable:
            if not _probe(folder, token).exists():
                raise InputError(f"the output {folder} is not the folder that this machine sees. {_SHARE}")
            _probe(folder, reply).write_bytes(b"")
        return reply

    return await asyncio.to_thread(look)
