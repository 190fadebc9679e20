"""The documents that a query runs over, and the way back from their rows to their ids and columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.analysis.documents import PartRef, parts_of
from lsa_dask.analysis.retrieval import lexical
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.corpus.schema import common_type
from lsa_dask.errors import InputError
from lsa_dask.runtime import Runtime, task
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
        self.shards = {(ref.folder, ref.shard.name): ref.shard for ref in self.parts}
        self.sentences = model.settings.unit == "sentence"
        self.n_rows = sum(ref.rows for ref in self.parts)
        self._firsts = np.array([ref.first for ref in self.parts])
        runtime.check_access([folder / "manifest.json" for folder in self.folders], [])

    def require_shards(self) -> None:
        largest = max(map(lexical.index_bytes, self.shards.values()))
        self.runtime.budget.require(largest, "a shard of this model's counts")

    def split(self, rows: np.ndarray) -> list[tuple[PartRef, np.ndarray]]:
        """Rising rows by part, numbered within it."""
        pieces = np.split(rows, rows.searchsorted(self._firsts[1:]))
        return [(ref, own - ref.first) for ref, own in zip(self.parts, pieces, strict=True) if len(own)]

    def records(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """Each row's id, snippet, kept columns and place as a sentence."""
        distinct, places = np.unique(rows, return_inverse=True)
        found = [record for table in self._tables(distinct, None) for record in table.to_pylist()]
        return [found[place] for place in places]

    def names(self, rows: np.ndarray) -> pa.Table:
        """What identifies each row, in types that suit every folder."""
        columns = ("id", "sentence") if self.sentences else ("id",)
        distinct, places = np.unique(rows, return_inverse=True)
        samples = {ref.folder: ref for ref in self.parts}.values()
        empty = self._read([(ref, distinct[:0]) for ref in samples], columns)
        types = {table["id"].type: str(ref.folder) for table, ref in zip(empty, samples, strict=True)}
        schema = empty[0].schema.set(0, pa.field("id", common_type("id", types)))
        tables = [table.cast(schema) for table in (empty[0], *self._tables(distinct, columns))]
        return pa.concat_tables(tables).take(arrays.to_arrow(places))

    def find(self, ids: Sequence[Any]) -> list[list[np.ndarray]]:
        """For each id, its rows in each part that has it. Ids match as text, so 7 is "7" and not "007"."""
        wanted = [id_text(each) for each in ids]
        texts = task(arrays.from_strings, list(dict.fromkeys(wanted)))
        rows: dict[str, list[np.ndarray]] = {text: [] for text in wanted}
        for found in self.runtime.compute([task(_find, self.shelf, ref, texts) for ref in self.parts]):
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

    def _tables(self, rising: np.ndarray, columns: tuple[str, ...] | None) -> list[pa.Table]:
        return self._read(self.split(rising), columns)

    def _read(
        self, pieces: Sequence[tuple[PartRef, np.ndarray]], columns: tuple[str, ...] | None
    ) -> list[pa.Table]:
        several = len(self.folders) > 1
        return self.runtime.compute([task(_take, self.shelf, *piece, columns, several) for piece in pieces])


def id_text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def id_texts(ids: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_integer(ids.type) or ids.type in (pa.string(), arrays.STRING):
        return arrays.whole(ids)
    return arrays.from_strings([id_text(each) for each in ids.to_pylist()])


def _columns(shelf: Shelf, ref: PartRef, columns: tuple[str, ...] | None) -> pa.Table:
    """From the count shard, whose copy is not compressed."""
    table = shelf.get((ref.folder, ref.shard.name, columns), shards.read_rows, ref.folder, ref.shard, columns)
    return table[ref.part.start : ref.part.stop]


def _take(
    shelf: Shelf, ref: PartRef, rows: np.ndarray, columns: tuple[str, ...] | None, with_folder: bool
) -> pa.Table:
    table = _columns(shelf, ref, columns).take(arrays.to_arrow(rows))
    table = table.select([name for name in table.column_names if name != "text"])
    names = table.column_names
    for at, name in enumerate(table.column_names):
        while name in _RESERVED and names[at] in (*_RESERVED, *table.column_names):
            names[at] = f"kept_{names[at]}"
    table = table.rename_columns(names)
    if with_folder:
        table = table.append_column("folder", arrays.from_strings([str(ref.folder)] * len(table)))
    return table


def _find(shelf: Shelf, ref: PartRef, wanted: pa.Array) -> dict[str, list[int]]:
    texts = id_texts(_columns(shelf, ref, ("id",))["id"])
    rows = pc.indices_nonzero(pc.is_in(texts, value_set=wanted))
    found: dict[str, list[int]] = {}
    for row, text in zip(rows.to_pylist(), texts.take(rows).to_pylist(), strict=True):
        found.setdefault(text, []).append(ref.first + row)
    return found
