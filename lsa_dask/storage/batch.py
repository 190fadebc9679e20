"""Operations on many files of one folder, in few round trips."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lsa_dask.storage.location import Location

_REQUESTS_AT_ONCE = 32


def sizes(folder: "Location", names: Iterable[str]) -> dict[str, int | None]:
    """Each file's size, or None where it is missing."""
    names = list(names)
    listed = {} if folder.is_local or len(names) < 3 else folder.files()
    return {name: listed[name] if name in listed else (folder / name).size() for name in names}


def place(folder: "Location", moves: dict[str, str]) -> None:
    """Makes each source appear, whole, under its target name. The source may or may not remain."""
    with folder.explained("write"):
        if not folder.is_local:
            each([folder], lambda source: _copy(folder / source, folder / moves[source]), list(moves))
            return
        for parent in {os.path.dirname(target) for target in moves.values()}:
            os.makedirs(f"{folder.path}/{parent}", exist_ok=True)
        for source, target in moves.items():
            os.replace(f"{folder.path}/{source}", f"{folder.path}/{target}")


def remove_files(folder: "Location", names: Iterable[str]) -> None:
    """Deletes those of the files that exist, and the subfolders that this leaves empty."""
    names = list(names)
    with folder.explained("delete from"):
        if folder.is_local:
            for name in names:
                with suppress(FileNotFoundError, NotADirectoryError):
                    os.unlink(f"{folder.path}/{name}")
            for parent in {os.path.dirname(name) for name in names}:
                remove_if_empty(folder, parent)
            return
        paths = [(folder / name).path for name in names]
        # S3 deletes a thousand keys in a request, but `rm` takes a name with these characters as a pattern.
        in_bulk = {path for path in paths if "s3" in folder.fs.protocol and not set(path) & set("*?[")}
        if in_bulk:
            folder.fs.rm(sorted(in_bulk))
        each([folder], lambda path: _remove_one(folder.fs, path), [p for p in paths if p not in in_bulk])


def remove_if_empty(folder: "Location", subfolder: str) -> None:
    """Deletes an empty subfolder, then likewise its parents below `folder`."""
    while subfolder and folder.is_local:
        with suppress(OSError):
            os.rmdir(f"{folder.path}/{subfolder}")
        subfolder = os.path.dirname(subfolder)


def remove_tree(location: "Location") -> None:
    with location.explained("delete"), suppress(FileNotFoundError, NotADirectoryError):
        if not location.is_local:
            if names := location.files():
                remove_files(location, names)
            elif location.size() is not None:
                location.fs.rm_file(location.path)
        elif os.path.isdir(location.path) and not os.path.islink(location.path):
            shutil.rmtree(location.path, ignore_errors=True)
        else:
            os.unlink(location.path)


def _copy(source: "Location", target: "Location") -> None:
    if "s3" not in source.fs.protocol:
        return source.copy_to(target)
    # s3fs doubles the requests by asking whether each file is past 5 GB, which no output file nears.
    bucket, _, key = source.path.partition("/")
    origin = {"Bucket": bucket, "Key": key}
    source.fs.call_s3("copy_object", Bucket=bucket, Key=target.path.partition("/")[2], CopySource=origin)


def _remove_one(fs: Any, path: str) -> None:
    with suppress(FileNotFoundError):
        fs.rm_file(path)


def each(places: Iterable["Location"], call: Callable[[Any], None], items: list[Any]) -> None:
    """Requests to these places' stores. After a failure none is in flight, so the caller can roll back."""
    from concurrent.futures import ThreadPoolExecutor

    # Only the asynchronous drivers are known to be safe on several threads.
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE if all(place.fs.async_impl for place in places) else 1)
    try:
        list(pool.map(call, items))
    finally:
        pool.shutdown(cancel_futures=True)
