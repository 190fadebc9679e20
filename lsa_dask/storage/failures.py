"""What a file system's failure means to the user, said without credentials."""

import errno
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from lsa_dask.errors import InputError, LsaError

# A bare user name is kept, since abfs://container@account is an address; over HTTP it is often a token.
_LOGIN = re.compile(
    r"(?<=://)[^/@:\s]*:(?!\d+/|:)\S*?@(?=[^@/\s]*(?:/|\s|$))|(?:(?<=http://)|(?<=https://))[^/\s]*@"
)
_QUERY = re.compile(r"(://[^?\s]*)\?[^\s'\"/=]+=[^\s'\"]*")
_SECRET_OPTION = re.compile("key|secret|token|pass|credential|auth|connection_string|cookie", re.IGNORECASE)


class MissingError(InputError, FileNotFoundError):
    """A file does not exist."""


class StorageError(LsaError):
    """A store is full, unreachable or failing."""


class UnreachableError(StorageError):
    """A store did not answer, even after its driver's retries."""


def redact(text: str) -> str:
    """The text, with logins and query strings taken out of its URLs."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))


def secrets_in(url: str, options: Mapping[str, Any]) -> list[str]:
    """Strings that a driver's own messages must not repeat."""
    logins = [login.rstrip("@") for login in _LOGIN.findall(url)]
    found = [*logins, *(login.partition(":")[2] for login in logins), *_secret_values(options)]
    if _QUERY.search(url):
        found.append(url.partition("?")[2])
    return sorted(filter(None, found), key=len, reverse=True)


def _secret_values(options: Mapping[str, Any], secret: bool = False) -> Iterator[str]:
    for name, value in options.items():
        named = secret or bool(_SECRET_OPTION.search(name))
        if isinstance(value, Mapping):
            yield from _secret_values(value, named)
        elif named and isinstance(value, str):
            yield value


def is_full(error: BaseException) -> bool:
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def is_unreachable(error: BaseException) -> bool:
    return _is_kind(error, "Connect|Timeout|gaierror")


def explain(error: Exception, verb: str, place: str, is_local: bool, secrets: list[str]) -> LsaError:
    """Our error for one that a file system raised."""
    detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
    if is_local and (number := getattr(error, "errno", None)):
        detail = os.strerror(number)  # without what Arrow wraps it in
    for secret in secrets:
        detail = detail.replace(secret, "***")
    start = f"Cannot {verb} {place}: {' '.join(redact(detail).split()).rstrip('.')}."
    if is_full(error) or re.search("StorageFull|QuotaExceeded", str(error)):
        return StorageError(f"{start} Free some space there, then run the same command to resume.")
    if is_unreachable(error):
        return UnreachableError(
            f"{start} The store is unreachable: check its address and the network, then run the same "
            "command to resume."
        )
    if re.search("support range requests|Cannot seek streaming", detail):
        return InputError(f"Cannot {verb} {place}: its server sends only whole files. Download it first.")
    if isinstance(error, FileNotFoundError):
        if verb == "write":
            return MissingError(f"{start} Check the path; a bucket must exist already.")
        return MissingError(f"Cannot {verb} {place}: it does not exist. Check the path.")
    if isinstance(error, PermissionError) or _is_kind(error, "Credential"):
        remedy = "its permissions" if is_local else "the credentials in storage_options or the environment"
        return InputError(f"{start} Check {remedy}.")
    if getattr(error, "errno", None) in _BAD_PATH or _is_kind(error, "ParamValidation"):
        return InputError(f"{start} Check the path.")
    if isinstance(error, TypeError) and not is_local:
        return InputError(f"{start} Check the names in storage_options.")
    return StorageError(start)


_BAD_PATH = (errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EROFS, errno.ENAMETOOLONG, errno.ELOOP)


def _is_kind(error: BaseException | None, pattern: str) -> bool:
    """By class name, since a driver's exceptions cannot be imported without the driver."""
    if error is None:
        return False
    named = any(re.search(pattern, kind.__name__) for kind in type(error).__mro__)
    return named or _is_kind(error.__cause__, pattern)
