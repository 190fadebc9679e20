"""The documents that a query runs over, and the way back from their rows to their ids and columns."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.analysis.documents import PartRef, key_columns, parts_of
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.corpus.schema import common_type
from lsa_dask.errors import InputError
from lsa_dask.hashing import hashes
from lsa_dask.records import records_of
from lsa_dask.runtime import Runtime, constant, task
from lsa_dask.storage import Location
from lsa_dask.store import shards
from lsa_dask.store.model import StoredDocuments, StoredModel

# Names that results give a meaning of their own.
_RESERVED = ("score", "contains", "folder")


class Collection:
    """A model's rows and then those of outputs of `transform`, numbered from 0, with what reads them."""

    def __init__(
        self, runtime: Runtime, shelf: Shelf, model: StoredModel, outputs: Sequence[StoredDocuments] = ()
    ) -> None:
        self.runtime, self.shelf, self.model = runtime, shelf, model
        self.parts = parts_of(model, *outputs)
        self.folders = [stored.folder for stored in (model, *outputs)]
        self.generations = _generations(outputs)
        self.shards = {ref.shard_place: ref.shard for ref in self.parts}
        self.n_rows = sum(ref.rows for ref in self.parts)
        self._firsts = np.array([ref.first for ref in self.parts])
        runtime.check_access([folder / "manifest.json" for folder in self.folders], [])

    def holds(self, outputs: Sequence[StoredDocuments]) -> bool:
        """Whether it was made with these outputs, as they are now."""
        return self.generations == _generations(outputs)

    def sources(self) -> dict[Location, set[Hashable]]:
        """For each output, all that keys on the shelf may call its contents."""
        found: dict[Location, set[Hashable]] = {pair[0]: {pair} for pair in self.generations}
        for ref in self.parts:
            if ref.folder in found:
                found[ref.folder] |= {ref.file, ref.shard_place}
        return found

    def require_shards(self) -> None:
        """A task may hold a shard's counts both by row and by term."""
        largest = max(24 * shard.cells + 64 * shard.terms + 24 * shard.rows for shard in self.shards.values())
        self.runtime.budget.require(largest, "a shard of this model's counts")

    def split(self, rows: np.ndarray) -> list[tuple[PartRef, np.ndarray]]:
        """Rising rows by part, numbered within it."""
        spans = pairwise([*rows.searchsorted(self._firsts).tolist(), len(rows)])
        return [(ref, rows[a:b] - ref.first) for ref, (a, b) in zip(self.parts, spans, strict=True) if a < b]

    def records(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """Each row's id, snippet, kept columns and place as a sentence."""
        several = len(self.folders) > 1
        nodes = [task(_records, self.shelf, *piece, several) for piece in self.split(np.sort(rows))]
        found = dict(pair for some in self.runtime.compute(nodes) for pair in some)
        return [found[row] for row in rows.tolist()]

    def names(self, rows: np.ndarray) -> pa.Table:
        """What identifies each row, in types that suit every folder."""
        columns = tuple(key_columns(self.model))
        distinct, places = np.unique(rows, return_inverse=True)
        samples = {ref.folder: ref for ref in self.parts}.values()
        empty = self._read([(ref, distinct[:0]) for ref in samples], columns)
        types = {table["id"].type: str(ref.folder) for table, ref in zip(empty, samples, strict=True)}
        schema = empty[0].schema.set(0, pa.field("id", common_type("id", types)))
        tables = [table.cast(schema) for table in (empty[0], *self._read(self.split(distinct), columns))]
        return pa.concat_tables(tables).take(arrays.to_arrow(places))

    def find(self, ids: Sequence[Any]) -> list[list[np.ndarray]]:
        """For each id, its rows in each part that has it. Ids match as text, so 7 is "7" and not "007"."""
        wanted = [id_text(each) for each in ids]
        texts = arrays.from_strings(wanted)
        sought = constant((hashes(texts), set(wanted)))
        rows: dict[str, list[np.ndarray]] = {text: [] for text in wanted}
        for found in self.runtime.compute([task(_find, self.shelf, ref, sought) for ref in self.parts]):
            for text, own in found.items():
                rows[text].append(np.array(own))
        if missing := [text for text, own in rows.items() if not own]:
            more = f" (nor {len(missing) - 1:,} more of these)" if len(missing) > 1 else ""
            example = id_text(self.records(np.zeros(1, np.int64))[0]["id"])
            raise InputError(
                f"No document in {' or '.join(map(str, self.folders))} has the id {missing[0]!r}{more}. "
                f"Give an id as `search` shows it, such as {example!r}, and add --in OUT for documents that "
                "`transform` added."
            )
        return [rows[text] for text in wanted]

    def _read(self, pieces: Sequence[tuple[PartRef, np.ndarray]], columns: tuple[str, ...]) -> list[pa.Table]:
        several = len(self.folders) > 1
        return self.runtime.compute([task(_take, self.shelf, *piece, columns, several) for piece in pieces])


def id_text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def id_texts(ids: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_integer(ids.type) or ids.type in (pa.string(), arrays.STRING):
        return arrays.whole(ids)
    return arrays.from_strings([id_text(each) for each in _values(ids)])


def _values(ids: pa.ChunkedArray) -> list[Any]:
    return [record["id"] for record in records_of(arrays.table({"id": ids}))]


def _generations(outputs: Sequence[StoredDocuments]) -> tuple[Any, ...]:
    return tuple((output.folder, output.manifest["generation"]) for output in outputs)


def _columns(shelf: Shelf, ref: PartRef, columns: tuple[str, ...] | None) -> pa.Table:
    """Of all the rows of the part's count shard, whose copy is not compressed."""
    return shelf.get((ref.shard_place, columns), _read_columns, ref, columns)


def _read_columns(ref: PartRef, columns: tuple[str, ...] | None) -> pa.Table:
    table = shards.read_rows(ref.folder, ref.shard, columns)
    table = table.select([name for name in table.column_names if name != "text"])
    names = table.column_names
    for at, name in enumerate(table.column_names):
        while name in _RESERVED and names[at] in (*_RESERVED, *table.column_names):
            names[at] = f"kept_{names[at]}"
    return table.rename_columns(names)


def _records(shelf: Shelf, ref: PartRef, rows: np.ndarray, with_folder: bool) -> list[tuple[int, Any]]:
    """Value by value, which for the few rows of a query is far quicker than `take`."""
    table, places = _columns(shelf, ref, None), rows + ref.part.start
    columns = list(zip(table.column_names, table.columns, strict=True))
    try:
        found = [{name: column[row].as_py() for name, column in columns} for row in places.tolist()]
    except OverflowError:
        found = records_of(table.take(arrays.to_arrow(places)))
    folder = {"folder": str(ref.folder)} if with_folder else {}
    return [(ref.first + row, record | folder) for row, record in zip(rows.tolist(), found, strict=True)]


def _take(
    shelf: Shelf, ref: PartRef, rows: np.ndarray, columns: tuple[str, ...], with_folder: bool
) -> pa.Table:
    table = _columns(shelf, ref, columns).take(arrays.to_arrow(rows + ref.part.start))
    if with_folder:
        table = table.append_column("folder", arrays.from_strings([str(ref.folder)] * len(table)))
    return table


def _id_hashes(ids: pa.Table, ref: PartRef) -> np.ndarray:
    return hashes(id_texts(ids["id"][ref.part.start : ref.part.stop]))


def _find(shelf: Shelf, ref: PartRef, sought: tuple[np.ndarray, set[str]]) -> dict[str, list[int]]:
    """Hashes of the ids' texts narrow the rows down, and the texts decide."""
    ids = _columns(shelf, ref, ("id",))
    found: dict[str, list[int]] = {}
    rows = np.flatnonzero(np.isin(shelf.get((ref.file,), _id_hashes, ids, ref), sought[0], kind="sort"))
    for row in rows.tolist():
        if (text := id_text(*_values(ids["id"].slice(ref.part.start + row, 1)))) in sought[1]:
            found.setdefault(text, []).append(ref.first + row)
    return found
