"""Tells paths from texts, in whatever a caller passes as a source."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus.schema import TEXT, TOKENS, text_type, without_views
from lsa_dask.errors import InputError
from lsa_dask.storage import Location

_STEP = 1 << 12  # texts whose bytes stay in the cache
_DATA_FILE = re.compile(r"[^\n]{1,1000}\.(parquet|pq|[ct]sv|jsonl?|ndjson|xlsx|mtx|txt|md)(\.(gz|bz2|zst))?")
_SURELY_A_PATH = re.compile(r"\S*(\*|://|\.(parquet|[ct]sv|jsonl|xlsx|mtx))\S*")
_STORE = re.compile(r"(s3a?|gc?s|abfss?|az|hdfs|file|memory)://\S+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Inputs(tuple[str, ...]):
    """Strings that are paths, globs or URLs, where a plain list of strings would be texts."""


def as_paths(source: Any) -> list[Any] | None:
    """The paths, globs and URLs that a source names, or None if it holds its data itself."""
    if isinstance(source, str | os.PathLike | Location):
        return [source]
    if isinstance(source, Inputs):
        return list(source)
    if isinstance(source, list | tuple) and source and all(map(_is_path, source)):
        return list(source)
    return None


def _is_path(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike | Location)
    # A text may well be a web address or a word that some folder is named, so those stay texts.
    if _DATA_FILE.fullmatch(item):
        return os.path.isfile(item) or bool(_SURELY_A_PATH.fullmatch(item))
    return bool(_STORE.fullmatch(item)) or ("/" in item.lstrip("/") and os.path.isdir(item))


def as_texts(source: Any) -> pa.Array | None:
    """A plain sequence of texts or token lists as one array; None for paths, tables and records."""
    if as_paths(source) is not None or isinstance(source, Mapping | bytes) or hasattr(source, "columns"):
        return None
    if isinstance(source, pa.Array | pa.ChunkedArray):
        return _arrow_texts(source)
    if getattr(getattr(source, "dtype", None), "storage", None) == "pyarrow" and not hasattr(source, "dask"):
        return _arrow_texts(pa.array(source))  # a pandas column that is Arrow already
    if _is_polars_column(source) and text_type((array := source.to_arrow()).type):
        return _arrow_texts(array)
    if isinstance(source, np.ndarray) and source.dtype.names:  # its rows would pass for token lists
        return None
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.shape[1] == 1:
        source = source[:, 0]
    if hasattr(source, "dask") or hasattr(source, "schema") or not isinstance(source, Iterable):
        return None
    items = source.tolist() if hasattr(source, "tolist") else list(source)
    first = next((item for item in items if not _is_missing(item)), "")
    if isinstance(first, Mapping | os.PathLike):
        if isinstance(source, Iterator):
            raise InputError("A generator must yield texts. Pass records or paths as a list.")
        return None
    return _python_texts(items, tokens=isinstance(first, list | tuple | np.ndarray))


def as_column(values: Any) -> pa.Array:
    """Python objects of several types, such as the numbers in a spreadsheet's text column, become strings."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, ValueError, OverflowError):
        return _python_texts([None if _is_missing(value) else str(value) for value in values], tokens=False)


def _is_polars_column(source: Any) -> bool:
    return (polars := sys.modules.get("polars")) is not None and isinstance(source, polars.Series)


def _arrow_texts(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if (wanted := text_type(array.type)) is None:
        raise InputError(f"The array holds {array.type}, not text. Pass strings, or lists of tokens.")
    try:
        array = array.cast(without_views(array.type)).cast(wanted)
        array.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"The array is not valid UTF-8 ({error}). Decode its texts first.") from None
    return arrays.combined(array)


def _python_texts(items: list[Any], tokens: bool) -> pa.Array:
    def checked(row: int, item: Any, is_list: bool) -> Any:
        if is_list and isinstance(item, list | tuple | np.ndarray):
            return [checked(row, token, False) for token in item]
        if not is_list and isinstance(item, str):
            return item if item.isascii() else whole_characters(item)
        if _is_missing(item):
            return None
        raise InputError(
            f"Item {row} of the input holds {type(item).__name__} where "
            f"{'a list of tokens' if is_list else 'a string'} is expected. Pass only strings, or only lists "
            "of tokens."
        )

    def converted(first: int) -> pa.Array:
        some = items[first : first + _STEP]
        if not tokens:
            with suppress(TypeError, UnicodeEncodeError):
                return arrays.from_bytes(list(map(str.encode, some)))
        values = [checked(row, item, tokens) for row, item in enumerate(some, first)]
        return pa.array(values, TOKENS if tokens else TEXT)

    parts = list(map(converted, range(0, len(items) or 1, _STEP)))
    return pa.concat_arrays(parts) if len(parts) > 1 else parts[0]


def whole_characters(text: str) -> str:
    """Half an emoji, as left by cutting UTF-16 text short, has no UTF-8 form: it becomes U+FFFD."""
    return _SURROGATE.sub("\ufffd", text)


def _is_missing(item: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if item is None or (isinstance(item, float) and item != item):
        return True
    return pandas is not None and (item is pandas.NA or item is pandas.NaT)
