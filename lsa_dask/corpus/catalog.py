"""The files of an input, as columns: a Python object for each would cost more than reading the file."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.storage import Location

#: What a file is known by. Its stamp changes when it does, and is 0 if its store does not tell.
IDENTITY = pa.schema({"place": arrays.STRING, "name": arrays.STRING, "size": pa.int64(), "stamp": pa.int64()})
NO_FILES = pa.Table.from_batches([], IDENTITY)
HIVE = re.compile(r"([^=]+)=(.*)")

Hive = dict[str, str | None]


def hive_of(name: str) -> Hive:
    """The values of the partition folders in a file's name."""
    pairs = filter(None, map(HIVE.fullmatch, name.split("/")[:-1]))
    return {unquote(p[1]): None if p[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(p[2]) for p in pairs}


@dataclass(frozen=True)
class File:
    """`name` is relative to the input that led to it; `direct` says that the file itself was named."""

    location: Location
    name: str
    size: int
    stamp: int
    direct: bool

    def __str__(self) -> str:
        return str(self.location)

    @property
    def hive(self) -> Hive:
        return hive_of(self.name)


@dataclass(frozen=True)
class Files:
    """`table` has the columns of IDENTITY, `url`, `direct`, and `store`, which indexes `options`.

    A URL may hold credentials, or bytes that are not UTF-8. A place is the same without either.
    """

    table: pa.Table
    options: list[dict[str, Any]]

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, row: int | np.integer) -> File:
        name, size, stamp, direct, store = (
            self.table[column][row].as_py() for column in ("name", "size", "stamp", "direct", "store")
        )
        url = os.fsdecode(self.table["url"][row].as_buffer().to_pybytes())
        return File(Location(url, self.options[store]), name, size, stamp, bool(direct))

    def __iter__(self) -> Iterator[File]:
        return map(self.__getitem__, range(len(self)))

    def take(self, rows: np.ndarray) -> "Files":
        return replace(self, table=self.table.take(arrays.to_arrow(rows)))

    def only(self, keep: np.ndarray) -> "Files":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def renamed(self, names: dict[int, str]) -> "Files":
        if not names:
            return self
        column = arrays.replace(self.names, np.array(list(names)), arrays.from_strings(list(names.values())))
        return replace(self, table=self.table.set_column(1, "name", column))

    @property
    def identities(self) -> pa.Table:
        return self.table.select(IDENTITY.names)

    @property
    def names(self) -> pa.Array:
        return arrays.combined(self.table["name"])

    @property
    def sizes(self) -> np.ndarray:
        return arrays.numbers(self.table["size"])

    @property
    def direct(self) -> np.ndarray:
        return arrays.numbers(self.table["direct"]).astype(bool)

    def named(self, pattern: str) -> np.ndarray:
        """Which names hold a match, in any case."""
        return matching(self.names, f"(?is){pattern}")

    @cached_property
    def hives(self) -> tuple[np.ndarray, list[Hive]]:
        """Each file's place in a list of the distinct values of partition folders."""
        if not self.named("=").any():
            return np.zeros(len(self), np.int32), [{}]
        folders = pc.replace_substring_regex(self.names, "(?s)^(.*=[^/]*/)?.*$", r"\1", max_replacements=1)
        codes, distinct = arrays.encode(folders)
        return codes, list(map(hive_of, distinct.to_pylist()))


def matching(values: pa.Array, pattern: str | bytes) -> np.ndarray:
    return arrays.numbers(pc.match_substring_regex(values, pattern).cast(pa.uint8())).view(bool)


def positions(values: pa.Array | pa.ChunkedArray, among: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Where each value first occurs among the others, or -1."""
    found = arrays.combined(pc.index_in(values, among))
    return np.where(arrays.present(found), arrays.to_numpy(found, np.int32), -1)


def unchanged(files: pa.Table, among: pa.Table) -> np.ndarray:
    """For each file, the row that has its identity in the other table, or -1."""

    def joined(table: pa.Table) -> pa.ChunkedArray:
        columns = (table[name].cast(arrays.STRING) for name in IDENTITY.names)
        return pc.binary_join_element_wise(*columns, arrays.from_strings(["\0"])[0])

    if not len(among) or not len(files):
        return np.full(len(files), -1)
    return np.where(arrays.numbers(files["stamp"]) != 0, positions(joined(files), joined(among)), -1)


def fingerprint(files: pa.Table) -> str | None:
    """Changes when any of the files does, or anything else in the table. None if a store does not tell."""
    if not arrays.numbers(files["stamp"]).all():
        return None
    state = hashlib.sha256()
    for column in map(arrays.combined, files.columns):
        if column.type == arrays.STRING:
            offsets, data = arrays.unpack(column)
            state.update(np.diff(offsets).data)
            state.update(data[offsets[0] : offsets[-1]].data)
        else:
            state.update(arrays.numbers(column).data)
    return state.hexdigest()
