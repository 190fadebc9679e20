"""Reading what both sides are given."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def parts(source: Path | str) -> list[Path]:
    return sorted(Path(source).glob("*.parquet")) if Path(source).is_dir() else [Path(source)]


def read(source: Path | str, *columns: str) -> pa.Table:
    """Unlike `read_table`, this imports neither pyarrow.dataset nor pandas, which would slow a peer."""
    return pa.concat_tables(pq.ParquetFile(part).read(columns) for part in parts(source))


def texts(source: Path | str) -> list[str]:
    return read(source, "text")["text"].to_pylist()


def stream(source: Path | str) -> Iterator[str]:
    """The texts, a few at a time, so that a peer's peak memory does not count them all."""
    for part in parts(source):
        file = pq.ParquetFile(part, buffer_size=1 << 20, pre_buffer=False)
        for batch in file.iter_batches(256, columns=["text"]):
            yield from batch["text"].to_pylist()


def vectors(table: pa.Table) -> np.ndarray:
    return table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
