"""Finds the files behind paths, globs and URLs, and names them."""

import hashlib
import json
import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any
from urllib.parse import unquote

from lsa_dask.errors import InputError
from lsa_dask.storage import Location, MissingError
from lsa_dask.storage.layout import MARKER

_HIVE = re.compile(r"([^=]+)=(.*)")
_LITTER = re.compile(
    r"(?i)\..*|~\$.*|#.*#|_[^=]*|thumbs\.db|desktop\.ini|icon\r"
    r"|[^=]*\.(bak|orig|sw[op]|tmp|crdownload)|.*(~|\.crc|_\$folder\$)"
)
_PAGE = re.compile(r"_.*\.(txt|md|rst)")
_STAMPS = ("ETag", "etag", "generation", "md5Hash", "mtime", "LastModified", "last_modified", "Last-Modified")

Stat = tuple[int, str | None]


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class File:
    """`name` is relative to the input that led to it; `direct` says that the file itself was named."""

    location: Location
    name: str
    size: int
    stamp: str | None
    direct: bool

    def __str__(self) -> str:
        return str(self.location)

    @cached_property
    def fingerprint(self) -> str | None:
        """Changes when the file does. None if its store does not tell."""
        facts = f"{self}\0{self.name}\0{self.size}\0{self.stamp}"
        return self.stamp and hashlib.sha256(facts.encode(errors="surrogatepass")).hexdigest()[:32]

    @property
    def hive(self) -> dict[str, str | None]:
        if "=" not in self.name:
            return {}
        pairs = filter(None, map(_HIVE.fullmatch, self.name.split("/")[:-1]))
        return {unquote(p[1]): None if p[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(p[2]) for p in pairs}


def list_files(
    paths: Iterable[Any], options: dict[str, Any] | None, may_be_absent: bool, names: Mapping[str, str]
) -> list[File]:
    """In the order given, and by name within a folder or glob. A file reached twice is listed once.

    `names` holds the names that earlier runs gave to files, by location.
    """
    files: dict[Location, File] = {}
    for path in paths:
        for file in _expand(Location(path, options), may_be_absent):
            files.setdefault(file.location, file)
    taken = set(names.values())
    return _distinctly_named([_named_as_before(file, names, taken) for file in files.values()])


def _named_as_before(file: File, names: Mapping[str, str], taken: set[str]) -> File:
    """Generated ids come from names, and each day's folder may hold a part-0.parquet."""
    if name := names.get(str(file)):
        before = replace(file, name=name)
        return before if before.hive == file.hive else file
    if "/" not in file.name:
        while file.name in taken and (longer := _with_parent(file)) != file:
            file = longer
    return file


def _expand(location: Location, may_be_absent: bool) -> list[File]:
    root, direct = location, False
    if location.is_dir():
        found = dict(_walk(location))
    elif location.exists():
        root, direct = location.parent, True
        found = {} if location.name == "_SUCCESS" else {location.name: _stat(location)}
    elif re.search(r"[*?\[]", location.path):
        root, found = _glob(location)
        if not found and not may_be_absent:
            raise MissingError(f"No file matches {location}. Check the pattern.")
    else:
        raise MissingError(f"Cannot read {location}: it does not exist. Check the path.")
    # One day's folder, given alone, names its files as the whole data set would.
    prefix, above = "", root
    while _HIVE.fullmatch(above.name) and above.parent != above:
        prefix, above = f"{above.name}/{prefix}", above.parent
    return [
        File(location if direct else root / name, _printable(prefix + name), *found[name], direct)
        for name in sorted(found, key=_natural)
    ]


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _natural(name: str) -> list[Any]:
    """part.2 comes before part.10."""
    return [[int(s) if i % 2 else s for i, s in enumerate(re.split("([0-9]+)", name))], name]


def _is_litter(name: str) -> bool:
    return bool(_LITTER.fullmatch(name)) and not _PAGE.fullmatch(name)


def _is_data(folder: Location, names: Iterable[str]) -> bool:
    """False for a folder that we wrote."""
    names = list(names)
    if "_delta_log" in names:
        raise InputError(
            f"{folder} is a Delta table, whose files include deleted rows. Export it as plain Parquet, or "
            "load it as a Dask DataFrame."
        )
    return not any(name.startswith(MARKER) for name in names)


def _stat(location: Location) -> Stat:
    with location.explained():
        if not location.is_local:
            return _remote_stat(location.fs.info(location.path))
        status = os.stat(location.path)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{location} is a pipe or device, which can be read only once. Save it to a file.")
    # cp -p, rsync -t and tar set the modification time, but nothing can set the change time.
    return status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _remote_stat(info: dict[str, Any]) -> Stat:
    size = info.get("size")
    return -1 if size is None else size, next((str(info[key]) for key in _STAMPS if info.get(key)), None)


def _walk(folder: Location) -> Iterator[tuple[str, Stat]]:
    return _walk_local(folder, "", set()) if folder.is_local else _walk_remote(folder)


def _walk_local(folder: Location, prefix: str, seen: set[str]) -> Iterator[tuple[str, Stat]]:
    if (real := os.path.realpath(folder.path)) in seen:  # a link back up the tree
        return
    seen.add(real)
    with folder.explained("list"), os.scandir(folder.path) as scan:
        entries = {entry.name: entry for entry in scan}
    for name in sorted(entries) if _is_data(folder, entries) else ():
        if _is_litter(name):
            continue
        if entries[name].is_dir():
            yield from _walk_local(folder / name, f"{prefix}{name}/", seen)
        elif entries[name].is_file() or entries[name].is_symlink():
            yield prefix + name, _stat(folder / name)


def _walk_remote(folder: Location) -> Iterator[tuple[str, Stat]]:
    with folder.explained("list"):
        listed = folder.fs.find(folder.path, detail=True)
    found = {_below(folder, path): info for path, info in listed.items() if not path.endswith("/")}
    splits = (re.match(r"(.*/|)(_delta_log|_lsa[^/]*)", name) for name in found)
    ours = tuple({m[1] for m in splits if m and not _is_data(folder / m[1], [m[2]])})
    for name, info in found.items():
        if name and not name.startswith(ours) and not any(map(_is_litter, name.split("/"))):
            yield name, _remote_stat(info)


def _below(folder: Location, path: str) -> str:
    return path.strip("/")[len(folder.path.strip("/")) :].strip("/")


def _glob(pattern: Location) -> tuple[Location, dict[str, Stat]]:
    root = pattern.parent
    while re.search(r"[*?\[]", root.path) and root.parent != root:
        root = root.parent
    with pattern.explained("list"):
        matches = pattern.fs.glob(pattern.path, detail=True)

    @cache
    def is_open(folder: Location) -> bool:
        above = folder == root or (not _is_litter(folder.name) and is_open(folder.parent))
        return above and _is_data(folder, folder.children())

    found: dict[str, Stat] = {}
    for path, info in matches.items():
        name = _below(root, path)
        match = root / name
        if not name or _is_litter(match.name) or not is_open(match.parent):
            continue
        if match.is_dir() if match.is_local else info["type"] == "directory":
            found.update((f"{name}/{inner}", status) for inner, status in _walk(match))
        else:
            found[name] = _stat(match) if match.is_local else _remote_stat(info)
    return root, found


def _distinctly_named(files: list[File]) -> list[File]:
    """Where two inputs hold files of one name, each takes on parent folders until they differ."""
    while clashes := {name for name, n in Counter(file.name for file in files).items() if n > 1}:
        longer = [_with_parent(file) if file.name in clashes else file for file in files]
        if longer == files:
            return [replace(f, name=f"{i}/{f.name}") if f.name in clashes else f for i, f in enumerate(files)]
        files = longer
    return files


def _with_parent(file: File) -> File:
    parts = [part for part in _printable(str(file)).split("/") if part]
    return replace(file, name="/".join(parts[-file.name.count("/") - 2 :]))
