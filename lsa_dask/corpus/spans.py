"""Stretches of a file that can be read alone, and how to deal them out evenly."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus.schema import plain
from lsa_dask.storage import Location, MissingError

# What a row costs beside its text, so that a partition of empty texts is bounded too.
ROW_BYTES = 16
_WORTH_A_TASK = 2 << 20


class Span(NamedTuple):
    """`start` and `stop` count a table's rows or a text's bytes; `row` and `line` count those before."""

    start: int
    stop: int
    nbytes: int
    row: int = 0
    line: int = 0
    is_last: bool = False


@dataclass(frozen=True)
class Spool:
    """Holds unpacked spans of one file. It only saves time: a span that is not here is unpacked again."""

    folder: Location

    def put(self, span: Span, write: Callable[[BinaryIO], object]) -> None:
        (self.folder / f"{span.start}-{span.stop}").write_with(write, pa.OSFile)

    def get(self, span: Span) -> pa.Buffer | None:
        file = self.folder / f"{span.start}-{span.stop}"
        with suppress(MissingError), file.explained():
            if not file.is_local:
                return pa.py_buffer(file.read_bytes())
            with pa.memory_map(os.fsencode(file.path)) as mapped:
                return mapped.read_buffer()
        return None


def even_cuts(sizes: np.ndarray, limit: int) -> list[int]:
    """Boundaries, first and last included, of the fewest near-equal runs that average at most `limit`."""
    if not len(sizes):
        return [0]
    ends = np.cumsum(sizes)
    runs = min(len(sizes), max(1, -(-int(ends[-1]) // limit)))
    run = ((ends - sizes / 2) * (runs / max(ends[-1], 1))).astype(np.int64).clip(max=runs - 1)
    return [0, *(np.flatnonzero(np.diff(run)) + 1).tolist(), len(sizes)]


def shared_out(nbytes: int, shard_bytes: int, threads: int) -> int:
    """A smaller shard size, where the full one would leave threads without a shard."""
    return min(shard_bytes, max(_WORTH_A_TASK, -(-nbytes // threads)))


def text_bytes(table: pa.Table) -> np.ndarray:
    """Each row's size, exact for strings and averaged for other columns."""
    sizes = np.full(len(table), ROW_BYTES, np.int64)
    for column in table.columns if len(table) else ():
        if plain(column.type) in (pa.string(), pa.binary()):
            chunks = column.cast(pa.large_binary()).chunks
            sizes += np.concatenate([np.diff(arrays.to_numpy(chunk, np.int64, 1)) for chunk in chunks])
        else:
            sizes += column.nbytes // len(table)
    return sizes


def serialize(table: pa.Table, sink: Any) -> None:
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
