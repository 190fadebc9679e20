"""A file or folder, on a local disk or behind an fsspec URL."""

import io
import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, cast

from lsa_dask.errors import InputError, LsaError
from lsa_dask.storage.batch import remove_tree
from lsa_dask.storage.drivers import RemoteFile, open_file, open_url
from lsa_dask.storage.failures import explain, is_unreachable, redact, secrets_in

PARTIAL = ".partial"
_READ_AHEAD = 5 << 20  # s3fs would hold 50 MB for each open file
_URL = re.compile(r"([a-z][\w+.-]*::)*[a-z][\w+.-]*://", re.IGNORECASE)
_LOCAL_ARCHIVE = re.compile(r"^(zip|tar)://[^:]*::(?!.*://)")


class Location:
    """An absolute address, taken literally: `*` and `[` are characters of a name, not a pattern.

    `url` may hold credentials. `str(location)` never does, and is what messages and manifests use.
    """

    __slots__ = ("_opened", "is_local", "storage_options", "url")
    url: str
    storage_options: dict[str, Any]

    def __init__(
        self, url: "str | os.PathLike[str] | Location", storage_options: Mapping[str, Any] | None = None
    ) -> None:
        if isinstance(url, Location):
            storage_options = storage_options or url.storage_options
            url = url.url
        if not isinstance(url, str | os.PathLike):
            raise InputError(f"A path or URL is needed, not {type(url).__name__}. Give it as a string.")
        text = re.sub("^(file|local)://", "", os.fspath(url))
        text = _LOCAL_ARCHIVE.sub(r"\g<0>file://", text)
        if not text:
            raise InputError("A path is empty. Give a file, folder or URL; the current folder is `.`.")
        self.is_local: bool = not _URL.match(text)
        self.url = os.path.abspath(os.path.expanduser(text)) if self.is_local else text
        if not self.is_local and not text.endswith("//") and not self._split()[1]:
            self.url = text.rstrip("/")
        self.storage_options = {} if self.is_local else dict(storage_options or {})
        self._opened: tuple[Any, str] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Location, (self.url, self.storage_options or None)

    def __str__(self) -> str:
        return self.url if self.is_local else redact(self.url)

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and self.url == other.url

    def __hash__(self) -> int:
        return hash(self.url)

    def __truediv__(self, name: str) -> "Location":
        return Location(name.join(self.around()), self.storage_options)

    def around(self) -> tuple[str, str]:
        """What comes before and after a name in the URL of a file below this folder."""
        path, rest = self._split()
        return path if path.endswith("/") else f"{path}/", rest

    def _split(self) -> tuple[str, str]:
        """The URL up to the end of its path, and what follows: a query string, or an enclosing archive."""
        if self.is_local:
            return self.url, ""
        tail = re.search(r"\?[^/=]+=.*|::\w+://.*", self.url[self.url.index("://") :])
        return (self.url[: -len(tail[0])], tail[0]) if tail else (self.url, "")

    @property
    def is_in_archive(self) -> bool:
        return self.url.startswith(("zip://", "tar://"))

    @property
    def name(self) -> str:
        return (self.url if self.is_local else redact(self._split()[0])).rstrip("/").rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        path, rest = self._split()
        head = path[: path.rstrip("/").rfind("/") + 1]
        if head.endswith("://") and not self.is_in_archive:  # a bucket or host
            return self
        return Location((head or path) + rest, self.storage_options)

    @property
    def fs(self) -> Any:
        """The fsspec file system. Wrap calls to it in `with location.explained():`."""
        if self.is_local:
            from fsspec.implementations.local import LocalFileSystem

            return LocalFileSystem()
        return self._open_url()[0]

    @property
    def path(self) -> str:
        """The path within `fs`."""
        return self.url if self.is_local else self._open_url()[1]

    def _open_url(self) -> tuple[Any, str]:
        if self._opened is None:
            with self.explained("open"):
                self._opened = open_url(self.url, self.storage_options)
        return self._opened

    @contextmanager
    def explained(self, verb: str = "read") -> Iterator[None]:
        """Turns the file system's failures into one LsaError that names this place."""
        try:
            yield
        except (LsaError, MemoryError):
            raise
        except OSError if self.is_local else Exception as error:  # noqa: B030
            secrets = secrets_in(self.url, self.storage_options)
            raise explain(error, verb, str(self), self.is_local, secrets) from None

    def exists(self) -> bool:
        return self._info() is not None

    def is_dir(self) -> bool:
        return (info := self._info()) is not None and info["type"] == "directory"

    def size(self) -> int | None:
        """A file's bytes, or None if there is no such file."""
        return info["size"] if (info := self._info()) and info["type"] != "directory" else None

    def _info(self) -> dict[str, Any] | None:
        # fsspec's own `exists` says False for any failure, an unreachable store included.
        with self.explained():
            try:
                if not self.is_local:
                    return self.fs.info(self.path)
                status = os.stat(self.url)
            except (FileNotFoundError, NotADirectoryError) as error:
                if is_unreachable(error):  # the HTTP driver calls every failure a missing file
                    raise
                return None
        return {"size": status.st_size, "type": "directory" if stat.S_ISDIR(status.st_mode) else "file"}

    def children(self) -> list[str]:
        """The names directly inside this folder; none if it is missing."""
        with self.explained("list"), suppress(FileNotFoundError, NotADirectoryError):
            if self.is_local:
                return sorted(os.listdir(self.url))
            names = {self.relative(path) for path in self.fs.ls(self.path, detail=False)}
            return sorted(names - {""})
        return []

    def files(self) -> dict[str, int]:
        """The size of every file below this folder, by relative name in order; none if it is missing."""
        if not self.is_local:
            return {name: info["size"] for name, info in sorted(self.details().items())}
        with self.explained("list"):
            return dict(sorted(_walk(self.url, "")))

    def details(self) -> dict[str, dict[str, Any]]:
        """What the driver tells of every file below this folder, by relative name."""
        with self.explained("list"):
            found = self.fs.find(self.path, detail=True)
        return {
            name: info for path, info in found.items() if path[-1] != "/" and (name := self.relative(path))
        }

    def relative(self, path: str) -> str:
        """The name below this folder of a path within `fs`."""
        return path.strip("/")[len(self.path.strip("/")) :].strip("/")

    def open(self) -> BinaryIO:
        """For reading: binary and seekable."""
        with self.explained():
            if self.is_local:
                return open(self.url, "rb")
            file = open_file(self.fs, self.path, block_size=_READ_AHEAD)
            return cast(BinaryIO, io.BufferedReader(RemoteFile(file, self.explained)))

    def read_bytes(self) -> bytes:
        with self.explained():
            if not self.is_local:
                return self.fs.cat_file(self.path)
            with open(self.url, "rb", buffering=0) as file:
                return file.read()

    def read_range(self, start: int, stop: int) -> bytes:
        """Fetches no more than that. `cat_file` would not notice a web server that ignores the range."""
        with (
            self.explained(),
            self.open() if self.is_local else open_file(self.fs, self.path, cache_type="none") as file,
        ):
            file.seek(start)
            return file.read(stop - start)

    def read_json(self) -> Any:
        data = self.read_bytes()
        try:
            return json.loads(data)
        except ValueError as error:
            raise InputError(f"{self} is not valid JSON ({error}). Restore it, or write it again.") from None

    def write_with(
        self, write: Callable[[BinaryIO], object], opener: Callable[..., Any] | None = None
    ) -> int:
        """Stores what `write` puts in the file it is given, whole or not at all. Returns the size."""
        if not self.is_local:
            # fsspec publishes a half-written object when its `with` block fails, so upload in one call.
            buffer = io.BytesIO()
            write(buffer)
            with self.explained("write"):
                self.make_parent()
                self.fs.pipe_file(self.path, buffer.getvalue())
            return buffer.tell()
        unfinished = f"{os.path.dirname(self.url)}/.{os.urandom(8).hex()}{PARTIAL}"
        with self.explained("write"):
            try:
                self.make_parent()
                with (opener or open)(os.fsencode(unfinished), "wb") as file:
                    write(file)
                    size = file.tell()
                os.replace(unfinished, self.url)
            except BaseException:
                with suppress(OSError):
                    os.unlink(unfinished)
                raise
        return size

    def make_parent(self) -> None:
        if self.is_local:
            os.makedirs(os.path.dirname(self.url), exist_ok=True)
        elif not self.fs.async_impl:
            # The asynchronous drivers are object stores: no folders, and `makedirs` would create a bucket.
            self.fs.makedirs(self.parent.path, exist_ok=True)

    def write_bytes(self, data: bytes) -> int:
        return self.write_with(lambda file: file.write(data))

    def write_json(self, value: Any, indent: int | None = 1) -> int:
        return self.write_bytes(json.dumps(value, indent=indent).encode() + b"\n")

    def copy_to(self, other: "Location") -> None:
        if not self.is_local and not other.is_local and self.fs is other.fs and self.fs.async_impl:
            with other.explained("write"):
                self.fs.cp_file(self.path, other.path)
            return
        with self.open() as source:
            other.write_with(lambda file: shutil.copyfileobj(source, file, 1 << 20))

    def remove(self) -> None:
        """Deletes this file, or this folder and all in it. A missing one is no error."""
        remove_tree(self)


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, int]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file():
                with suppress(FileNotFoundError):
                    yield prefix + entry.name, entry.stat().st_size
