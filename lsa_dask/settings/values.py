"""Converters from what people type, in a flag or a job file, to a setting's value.

Each accepts its own result, and raises ValueError with the end of the sentence "--flag must be ...".
Its second argument, if any, is the item of a list that is at fault.
"""

import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from lsa_dask.errors import InputError

Converter = Callable[[Any], Any]


def switch(value: Any) -> bool:
    if isinstance(value, str) or str(value) not in ("True", "False"):  # NumPy's are not instances of bool
        raise ValueError("true or false")
    return bool(value)


def checked(flag: str, convert: Converter, value: Any, secret: bool = False) -> Any:
    try:
        return convert(value)
    except ValueError as wanted:
        given = "" if secret else f", not {wanted.args[1] if wanted.args[1:] else value!r}"
        raise InputError(f"{flag} must be {wanted.args[0]}{given}.") from None


def whole(least: int, most: int = 2**63 - 1) -> Converter:
    def convert(value: Any) -> int:
        if isinstance(value, str) and re.fullmatch(r"-?\d+", value):
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
            raise ValueError(f"a whole number of at least {least}")
        if int(value) > most:
            raise ValueError(f"at most {most:,}")
        return int(value)

    return convert


def between(least: float, most: float) -> Converter:
    def convert(value: Any) -> float:
        try:
            if least <= float(value) <= most:
                return float(value)
        except (TypeError, ValueError):
            pass
        raise ValueError(f"a number from {least:g} to {most:g}")

    return convert


def count_or_share(value: Any) -> int | float:
    """As in scikit-learn, `1` is one document and `1.0` is all of them."""
    for convert in (whole(1), between(1e-12, 1)):
        try:
            return convert(value)
        except ValueError:
            continue
    raise ValueError("a number of documents (1 or more), or a share of them (above 0, at most 1.0)")


def one_of(*choices: str) -> Converter:
    def convert(value: Any) -> str:
        name = str(value).lower().replace("_", "-")
        if name not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return name

    return convert


def string(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike):
        raise ValueError("text", value)
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def strings(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(dict.fromkeys(map(string, value if several else [value])))


def conditions(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        value = [
            f"{column}={'' if wanted is None else wanted}"
            for column, values in value.items()
            for wanted in (values if isinstance(values, list | tuple | set) else [values])
        ]
    if not all(condition.find("=") > 0 for condition in strings(value)):
        raise ValueError("COLUMN=VALUE")
    return strings(value)


def word_list(value: Any) -> str | tuple[str, ...]:
    """A file's name, or the lines that such a file would hold. Of a vocabulary dict, its keys."""
    if isinstance(value, str | os.PathLike):
        return string(value)
    return tuple(sorted(strings(value))) if isinstance(value, set | frozenset) else strings(value)


def word_groups(value: Any) -> str | tuple[str, ...]:
    """As `word_list`, but a line may also be a list of words, or a key with its word or words."""
    if isinstance(value, Mapping):
        value = [(word, *_entries(others)) for word, others in value.items()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return word_list(value)
    lines = [",".join(_entries(line)) for line in value]
    return strings(sorted(lines) if isinstance(value, set | frozenset) else lines)


def _entries(words: Any) -> tuple[str, ...]:
    return strings(word_list(words))


def size(value: Any) -> int:
    from dask.utils import parse_bytes

    try:
        if (n_bytes := parse_bytes(value)) > 0:
            return n_bytes
    except (AttributeError, OverflowError, TypeError, ValueError):
        pass
    raise ValueError("a size such as 512MB or 2GiB")


def table(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("a table of names and values")
    return dict(value)
