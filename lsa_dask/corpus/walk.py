"""Finds the files behind a path, glob or URL, in natural order."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lsa_dask.digests import digest
from lsa_dask.errors import InputError
from lsa_dask.storage import Location, MissingError
from lsa_dask.storage.layout import MARKER

_PATTERN = re.compile(r"[*?\[]")
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)
_STAMPS = ("ETag", "etag", "generation", "md5Hash", "mtime", "LastModified", "last_modified", "Last-Modified")

#: A file's name below the root of its input, its size and its stamp.
Found = tuple[str, int, int]


class Root(NamedTuple):
    """The folder that names are relative to. For a URL that names one file, it is that URL as given."""

    location: Location
    direct: bool


def expand(location: Location, may_be_absent: bool) -> tuple[Root, Iterable[Found]]:
    if location.is_dir():
        return Root(location, False), _walk(location, "", set())
    if location.exists():
        files = [] if location.name == "_SUCCESS" else [_file(location, location.name)]
        return Root(location.parent if location.is_local else location, True), files
    if not _PATTERN.search(location.path):
        raise MissingError(f"Cannot read {location}: it does not exist. Check the path.")
    root = location.parent
    while _PATTERN.search(root.path) and root.parent != root:
        root = root.parent
    found = _in_order(_glob(location, root))
    if not found and not may_be_absent:
        raise MissingError(f"No file matches {location}. Check the pattern.")
    return Root(root, False), found


def _natural(names: list[str]) -> list[str]:
    """Sorted, with part.2 before part.10: a number is keyed by its length, and then by its digits."""
    joined = "\0".join(names)
    if len(set(os.fsencode(joined).translate(_DIGITS_ALIKE).split(b"\0"))) == 1:  # numbers of equal length
        return sorted(names)
    parts = re.split("([0-9]+)", joined)
    parts[1::2] = [f"\1{chr(1 + len(digits := number.lstrip('0')))}{digits}" for number in parts[1::2]]
    return [name for _, name in sorted(zip("".join(parts).split("\0"), names, strict=False))]


def _in_order(files: Iterable[Found]) -> list[Found]:
    by_name = {file[0]: file for file in files}
    return [by_name[name] for name in _natural(list(by_name))]


def _is_litter(name: str) -> bool:
    low = name.lower()
    if low[0] in "._~#":
        if name[0] == "_" and name.endswith((".txt", ".md", ".rst")):  # a site's _index.md
            return False
        if re.fullmatch(r"(?s)\..*|~\$.*|#.*#|_[^=]*", name):
            return True
    return (
        low.endswith(("~", ".crc", "_$folder$"))
        or (low.endswith((".bak", ".orig", ".swo", ".swp", ".tmp", ".crdownload")) and "=" not in low)
        or low in {"thumbs.db", "desktop.ini", "icon\r"}
    )


def _is_data(folder: Location, names: list[str]) -> bool:
    """False for a folder that we wrote."""
    if "_delta_log" in names:
        raise InputError(
            f"{folder} is a Delta table, whose files include deleted rows. Export it as plain Parquet, or "
            "load it as a Dask DataFrame."
        )
    return f"/{MARKER}" not in "/".join(["", *names])


def _file(location: Location, name: str) -> Found:
    with location.explained():
        if not location.is_local:
            return _remote_file(name, location.fs.info(location.path))
        status = os.stat(location.path)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{location} is a pipe or device, which can be read only once. Save it to a file.")
    return _local_file(name, status)


def _local_file(name: str, status: os.stat_result) -> Found:
    # cp -p, rsync -t and tar set the modification time, but nothing can set the change time.
    return name, status.st_size, (status.st_mtime_ns + 1_000_003 * status.st_ctime_ns) % 2**63 or 1


def _remote_file(name: str, info: dict[str, Any]) -> Found:
    size, stamp = info.get("size"), next((str(info[key]) for key in _STAMPS if info.get(key)), None)
    return name, -1 if size is None else size, int(digest(stamp)[:15], 16) if stamp else 0


def _is_new(folder: Location, seen: set[str]) -> bool:
    """Links can lead to a local folder by several names, or back up the tree. It is read under the first."""
    is_new = (real := os.path.realpath(folder.path)) not in seen
    seen.add(real)
    return is_new


def _walk(folder: Location, prefix: str, seen: set[str]) -> Iterable[Found]:
    return _walk_local(folder, prefix, seen) if folder.is_local else _in_order(_walk_remote(folder, prefix))


def _walk_local(folder: Location, prefix: str, seen: set[str]) -> Iterator[Found]:
    if not _is_new(folder, seen):
        return
    found: dict[str, Found | None] = {}
    with folder.explained("list"):
        descriptor = os.open(folder.path, os.O_RDONLY)  # spares each stat the walk down from the root
        try:
            entries = list(os.scandir(descriptor))
            for entry in entries if _is_data(folder, [entry.name for entry in entries]) else ():
                if _is_litter(name := entry.name):
                    continue
                if entry.is_file(follow_symlinks=False):
                    found[name] = _local_file(prefix + name, entry.stat())
                elif entry.is_dir():
                    found[f"{name}/"] = None
                elif entry.is_symlink():
                    found[name] = _file(folder / name, prefix + name)
        finally:
            os.close(descriptor)
    for name in _natural(list(found)):
        if file := found[name]:
            yield file
        else:
            yield from _walk_local(folder / name[:-1], prefix + name, seen)


def _walk_remote(folder: Location, prefix: str) -> Iterator[Found]:
    found = folder.details()
    splits = (re.match(r"(.*/|)(_delta_log|_lsa[^/]*)", name) for name in found)
    ours = tuple({m[1] for m in splits if m and not _is_data(folder / m[1], [m[2]])})
    for name, info in found.items():
        if not name.startswith(ours) and not any(map(_is_litter, filter(None, name.split("/")))):
            yield _remote_file(prefix + name, info)


def _glob(pattern: Location, root: Location) -> Iterator[Found]:
    seen: set[str] = set()

    @cache
    def is_open(name: str) -> bool:
        above, _, own = name.rpartition("/")
        folder = root / name if name else root
        return (not own or (not _is_litter(own) and is_open(above))) and _is_data(folder, folder.children())

    @cache
    def is_read(name: str) -> bool:
        return is_open(name) and (not root.is_local or _is_new(root / name if name else root, seen))

    for path, info in _matches(pattern, root).items():
        above, _, own = (name := root.relative(path)).rpartition("/")
        if not own or _is_litter(own) or not is_read(above):
            continue
        if os.path.isdir(path) if root.is_local else info["type"] == "directory":
            yield from _walk(root / name, f"{name}/", seen)
        else:
            yield _file(root / name, name) if root.is_local else _remote_file(name, info)


def _matches(pattern: Location, root: Location) -> dict[str, Any]:
    """Paths, with what a remote store tells of each."""
    steps = root.relative(pattern.path).split("/")
    if any("**" in step and step != "**" for step in steps):
        raise InputError(f"In {pattern}, ** must stand alone between slashes. Write it as in 'DIR/**/*.txt'.")
    with pattern.explained("list"):
        if not pattern.is_local:
            return pattern.fs.glob(pattern.path, detail=True)
        # fsspec would pass over linked folders. A last ** matches no files here, but folders are walked.
        below = "/".join([*steps[:-1], steps[-1].replace("**", "*")])
        return dict.fromkeys(_natural(list(map(str, Path(root.path).glob(below)))))
