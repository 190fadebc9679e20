"""Files on any fsspec file system, and output folders that change one whole generation at a time."""

from lsa_dask.storage.failures import MissingError, StorageError, redact
from lsa_dask.storage.location import Location
from lsa_dask.storage.manifest import read_manifest
from lsa_dask.storage.output import Output, Staged, claim
from lsa_dask.storage.parquet import open_parquet, read_table, write_table

__all__ = [
    "Location",
    "MissingError",
    "Output",
    "Staged",
    "StorageError",
    "claim",
    "open_parquet",
    "read_manifest",
    "read_table",
    "redact",
    "write_table",
]
