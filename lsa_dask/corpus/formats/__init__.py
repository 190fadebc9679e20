"""One module for each format."""

from lsa_dask.corpus.formats.parquet import cut, read, survey
from lsa_dask.corpus.listing import File

__all__ = ["cut", "named_format", "read", "survey"]


def named_format(file: File) -> str | None:
    return "parquet" if file.name.endswith(".parquet") else None
