"""Single Parquet files. `pyarrow.parquet.read_table` is avoided: it imports the dataset layer and pandas."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lsa_dask.errors import InputError, LsaError
from lsa_dask.storage.location import Location

if TYPE_CHECKING:
    import pyarrow as pa


def read_table(location: Location, columns: Sequence[str] | None = None) -> "pa.Table":
    """Reads on the calling thread, since tasks already run side by side."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with location.explained():
        if location.is_local:
            source = pa.OSFile(location.path)
        else:
            source = pa.BufferReader(location.read_bytes()) if columns is None else location.open()
    try:
        with source:
            return pq.ParquetFile(source, pre_buffer=False).read(columns, use_threads=False)
    except (LsaError, MemoryError):
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{location} is not readable Parquet ({str(error).strip()}). Restore it, or write it again."
        ) from None


def write_table(location: Location, table: "pa.Table", **options: Any) -> int:
    """Returns the file's size. The options are those of `pyarrow.parquet.write_table`."""
    import pyarrow.parquet as pq

    return location.write_with(lambda file: pq.write_table(table, file, **options))
