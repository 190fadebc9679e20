"""The fsspec file system behind a URL."""

import io
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from lsa_dask import extras
from lsa_dask.errors import InputError
from lsa_dask.storage.failures import redact

_INSTALL = {
    "gs": "gcsfs",
    "gcs": "gcsfs",
    "abfs": "adlfs",
    "az": "adlfs",
    "http": "aiohttp requests",
    "https": "aiohttp requests",
    "sftp": "paramiko",
    "ssh": "paramiko",
    "hf": "huggingface_hub",
}
# Waits of up to 1, 2, 4 ... 32 s, about 30 s in all, outlast a server's restart. Standard mode's do not.
_S3_RETRIES = {"mode": "legacy", "total_max_attempts": 7}


def open_url(url: str, storage_options: dict[str, Any]) -> tuple[Any, str]:
    """The file system, and the URL's path within it."""
    import fsspec
    from fsspec.registry import known_implementations

    protocols = [link.partition("://")[0] for link in url.split("::")] if "::" in url.split("?")[0] else []
    protocols = protocols or [url.partition("://")[0]]
    for protocol in protocols:
        try:
            fsspec.get_filesystem_class(protocol)
        except ImportError as error:
            if protocol in ("s3", "s3a"):
                extras.require("s3", redact(url))
            remedy = f"Run: pip install {_INSTALL[protocol]}" if protocol in _INSTALL else str(error)
            raise InputError(f"{redact(url)} needs the driver for {protocol}://. {remedy}") from None
        except ValueError:
            raise InputError(
                f"{redact(url)} has the unknown protocol {protocol}://. Use a path, or a URL such as s3://."
            ) from None
    if protocols[0] in ("s3", "s3a", "gs", "gcs") and not redact(url).startswith(url.split("@")[0]):
        raise InputError(
            f"{redact(url)} cannot hold credentials. Put them in storage_options or the environment."
        )

    # Options are either for one protocol, under its name, or for the store that the URL ends with.
    shared = {name: value for name, value in storage_options.items() if name not in known_implementations}
    options = {protocol: dict(storage_options.get(protocol, {})) for protocol in protocols}
    store = protocols[-1]
    options[store] = _with_defaults(store, shared, options[store])
    fs, path = fsspec.url_to_fs(url, **(options if len(protocols) > 1 else options[store]))
    if "s3" in fs.protocol:
        fs.retries = 2  # s3fs's own five attempts would multiply botocore's
    return fs, path


def _with_defaults(protocol: str, shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    if protocol in ("http", "https"):
        # The other shared options are some object store's keys, which a web server has no business with.
        return {name: value for name, value in shared.items() if name == "headers"} | own
    # A cached listing never expires, and would hide what other processes write.
    options = shared | own | {"use_listings_cache": False}
    if protocol in ("s3", "s3a"):
        from fsspec.config import conf

        config = conf.get("s3", {}).get("config_kwargs", {}) | options.get("config_kwargs", {})
        retries = {} if "AWS_MAX_ATTEMPTS" in os.environ else {"retries": _S3_RETRIES}
        options["config_kwargs"] = retries | config
    return options


def open_file(fs: Any, path: str, **options: Any) -> Any:
    """For reading, with a position of its own: memory:// hands all its readers the same BytesIO."""
    file = fs.open(path, "rb", **options)
    return io.BytesIO(file.getvalue()) if isinstance(file, io.BytesIO) else file


class RemoteFile(io.RawIOBase):
    """An open file whose store may fail long after `open`, inside some parser."""

    def __init__(self, file: Any, explained: Callable[[], AbstractContextManager[None]]) -> None:
        self._file, self._explained = file, explained

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        with self._explained():
            self._file.seek(offset, whence)
            return self._file.tell()

    def tell(self) -> int:
        return self._file.tell()

    def readall(self) -> bytes:
        with self._explained():
            return self._file.read()

    def readinto(self, buffer: Any) -> int:
        with self._explained():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
