"""Stored tables as lazy Dask collections."""

from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from lsa_dask.storage import Location, read_table
from lsa_dask.store.model import StoredDocuments
from lsa_dask.store.vectors import vector_names, vectors_of


def frame(files: Sequence[Location]) -> dd.DataFrame:
    """The listed files and no others, which a glob could not promise while a job replaces them."""
    with files[0].open() as file:
        meta = pq.read_schema(file).empty_table().to_pandas()
    # Dask would take the columns of arrays for text, and turn them into strings.
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(_read_frame, files, meta=meta, enforce_metadata=False, label="read-lsa")


def vectors(stored: StoredDocuments) -> da.Array:
    read = dask.delayed(_read_vectors, pure=True)
    blocks: list[Any] = [
        da.from_delayed(
            read(stored.folder / part.file, stored.k, stored.settings.wide),
            (part.stop - part.start, stored.k),
            np.float32,
        )
        for part in stored.parts
    ]
    return da.concatenate(blocks)


def _read_frame(file: Location, columns: Sequence[str] | None = None) -> pd.DataFrame:
    return read_table(file, columns).to_pandas()


def _read_vectors(file: Location, k: int, wide: bool) -> np.ndarray:
    return vectors_of(read_table(file, vector_names(k, wide)), k, wide)
