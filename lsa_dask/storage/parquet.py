"""Single Parquet files. `pyarrow.parquet.read_table` is avoided: it imports the dataset layer and pandas."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lsa_dask.errors import InputError, LsaError
from lsa_dask.storage.location import Location

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq


@contextmanager
def open_parquet(location: Location, whole: bool = False) -> Iterator["pq.ParquetFile"]:
    """`whole` says that all of it will be read, which an object store does best in one request."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with location.explained():
        if location.is_local:
            source = pa.OSFile(os.fsencode(location.path))
        else:
            source = pa.BufferReader(location.read_bytes()) if whole else location.open()
    try:
        with source:
            # With a buffer, a column is read page by page and not whole.
            buffer = 1 << 16 if location.is_local else 0 if whole else 1 << 20
            yield pq.ParquetFile(
                source, pre_buffer=False, buffer_size=buffer, page_checksum_verification=True
            )
    except (LsaError, MemoryError):
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{location} is not readable Parquet ({cause}). Restore it, or write it again."
        ) from None


def read_table(location: Location, columns: Sequence[str] | None = None) -> "pa.Table":
    """Reads on the calling thread, since tasks already run side by side."""
    with open_parquet(location, whole=columns is None) as file:
        return file.read(columns, use_threads=False)


def write_table(location: Location, table: "pa.Table", **options: Any) -> int:
    """Returns the file's size. The options are those of `pyarrow.parquet.write_table`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Given a Python file, Arrow would copy each page under the GIL.
    return location.write_with(lambda file: pq.write_table(table, file, **options), pa.OSFile)
