"""The formats that file names announce."""

import re

_EXTENSIONS = {
    "parquet": "parquet|pq|parq",
    "csv": "csv",
    "tsv": "tsv|tab",
    "jsonl": "jsonl|ndjson|jl",
    "json": "json",
    "xlsx": "xlsx|xlsm|xls|ods",
    "matrix-market": "mtx",
    "text": "txt|text|md|markdown|rst",
}
TABLES = tuple(name for name in _EXTENSIONS if name != "text")
_PACKED = r"\.(gz|gzip|bz2|zst|zstd)"


def ending(*formats: str, packed: bool = True) -> str:
    """A pattern for the names of these formats' files."""
    return rf"\.({'|'.join(_EXTENSIONS[name] for name in formats)}){f'({_PACKED})?' * packed}$"


def named_format(name: str) -> str | None:
    return next((each for each in _EXTENSIONS if re.search(ending(each), name.lower())), None)
