"""The parse stage: from a corpus's partitions to count shards, reusing those that exist already."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays, text
from lsa_dask.corpus import Batch, Partition, superseded
from lsa_dask.digests import digest
from lsa_dask.matrix.tally import tally_shard
from lsa_dask.runtime import Node, Runtime, Stream, constant, task
from lsa_dask.settings import Settings
from lsa_dask.storage import Location, Output, Staged, write_table
from lsa_dask.store import shards
from lsa_dask.store.model import FORMAT_VERSION, StoredDocuments
from lsa_dask.store.shards import Shard
from lsa_dask.text import Lexicon
from lsa_dask.version import __version__

_SHARD_BYTES = 16 << 20


def shard_bytes(settings: Settings, runtime: Runtime) -> int:
    """Larger shards repeat fewer words between them; smaller ones keep a task within its memory."""
    growth = 12 * settings.ngrams**1.5 + 3 * (settings.window or 0)
    return settings.shard_size or int(min(_SHARD_BYTES, runtime.task_memory / growth))


@dataclass(frozen=True)
class Recipe:
    """All that a count shard depends on, besides its partition."""

    lexicon: Lexicon
    sentences: bool
    ordered: bool
    snippet: int

    @classmethod
    def of(cls, settings: Settings, lexicon: Lexicon, ordered: bool = False) -> "Recipe":
        return cls(lexicon, settings.unit == "sentence", ordered, settings.snippet)

    def digest(self) -> str:
        return digest(__version__, FORMAT_VERSION, vars(self) | {"lexicon": self.lexicon.to_json()})


class Parser:
    """Shards are named for their partition and recipe, so one that exists under its name is the right one."""

    def __init__(
        self, runtime: Runtime, out: Output, recipe: Recipe, donor: StoredDocuments | None = None
    ) -> None:
        self.runtime, self.out, self.recipe = runtime, out, recipe
        self.reused: set[str] = set()
        self._salt = recipe.digest()
        self._recipe = constant(recipe)
        listed = out.previous["files"] if out.previous else {}
        found = {f"{shards.FOLDER}/{n}": size for n, size in (out.location / shards.FOLDER).files().items()}
        # A power cut can leave a file that was never committed empty.
        self._present = {name for name, size in found.items() if 0 < size == listed.get(name, size)}
        self._donor = donor.folder if donor else None
        self._donated = {entry.shard.name: entry.shard for entry in donor.entries} if donor else {}

    def parse(self, partitions: Sequence[Partition]) -> list[Shard]:
        names = [digest(self._salt, p.key or [self.out.generation, i]) for i, p in enumerate(partitions)]
        return self._make([(name, p, None) for name, p in zip(names, partitions, strict=True)])

    def stale_rows(self, found: Sequence[Shard], settings: Settings) -> list[Node | None]:
        """For each shard, the documents whose id comes again later. An error, unless settings allow it."""
        ids = [task(document_ids, self.out.location, shard, self.recipe.sentences) for shard in found]
        return superseded(self.runtime, ids, sum(shard.documents for shard in found), settings)

    def parse_without(
        self, partitions: Sequence[Partition], found: Sequence[Shard], stale: Sequence[Node | None]
    ) -> list[Shard]:
        """Parse shards with stale documents again, so that not even a spelling of theirs remains."""
        affected = {i: rows for i, rows in enumerate(stale) if rows}
        marks = self.runtime.compute([task(_mark, rows) for rows in affected.values()])
        jobs = [
            (digest(found[i].name, mark), partitions[i], rows)
            for (i, rows), mark in zip(affected.items(), marks, strict=True)
        ]
        remade = dict(zip(affected, self._make(jobs), strict=True))
        self.reused -= {shard.name for i, shard in remade.items() if found[i].name not in self.reused}
        return [remade.get(i, shard) for i, shard in enumerate(found)]

    def _make(self, jobs: Sequence[tuple[str, Partition, Node | None]]) -> list[Shard]:
        folder, nodes = self.out.location, []
        for name, partition, stale in jobs:
            if all(shards.file_name(name, part) in self._present for part in ("rows", "cells", "terms")):
                self.reused.add(name)
                nodes.append(task(shards.read_summary, folder, name))
            elif name in self._donated:
                self.reused.add(name)
                nodes.append(task(_copy, self._donor, folder, self._donated[name]))
            else:
                nodes.append(task(_parse, partition.load(), stale, self._recipe, folder, name))
        return self.runtime.compute(nodes)


def gather_rejects(runtime: Runtime, out: Output, found: Sequence[Shard]) -> list[Staged]:
    """The records that --on-error skip set aside, in one file."""
    tables = [task(shards.read_rejects, out.location, shard) for shard in found if shard.rejected]
    if not tables:
        return []
    staged = out.stage("rejects.parquet")
    runtime.compute([task(_write_all, staged.location, Stream(tables))])
    return [staged]


def row_counts(found: Sequence[Shard], reused: set[str]) -> dict[str, Any]:
    return {
        "documents": sum(shard.rows for shard in found),
        "source_documents": sum(shard.documents for shard in found),
        "shards": len(found),
        "reused_shards": sum(shard.name in reused for shard in found),
        "filtered_rows": sum(shard.filtered for shard in found),
        "rejected_rows": sum(shard.rejected for shard in found),
        "duplicate_rows": sum(shard.superseded for shard in found),
    }


def _parse(batch: Batch, stale: np.ndarray | None, recipe: Recipe, folder: Location, name: str) -> Shard:
    table, origins = batch.table, batch.origins
    if stale is not None:
        stays = np.ones(len(table), bool)
        stays[stale] = False
        table, origins = table.filter(arrays.to_arrow(stays)), shards.origins_of(origins, stays)
    texts, rows = table["text"], table.drop_columns("text")
    if recipe.sentences:
        rows, texts = _sentence_rows(table, recipe)
    if recipe.snippet:
        rows = rows.add_column(1, "snippet", _snippets(texts, recipe.snippet))
    cells, tally, sequence = tally_shard(text.count(texts, recipe.lexicon, recipe.ordered))
    facts = {"documents": len(table), "filtered": batch.filtered, "superseded": len(batch.table) - len(table)}
    return shards.write(folder, name, rows, cells, tally, sequence, batch.rejects, origins=origins, **facts)


def _sentence_rows(table: pa.Table, recipe: Recipe) -> tuple[pa.Table, pa.Array]:
    found = text.sentences(table["text"], recipe.lexicon.language)
    rows = table.drop_columns("text").take(found["row"])
    for name in ("sentence", "start", "end"):
        rows = rows.append_column(name, found[name])
    if recipe.snippet:
        # The snippet of the whole document rides on its first sentence, under a name that no kept column has.
        owners = arrays.numbers(found["row"]).copy()
        owners[arrays.numbers(found["sentence"]) > 0] = len(table)
        snippets = pa.concat_arrays([_snippets(table["text"], recipe.snippet), pa.nulls(1, arrays.STRING)])
        rows = rows.append_column("text", arrays.take(snippets, owners))
    return rows, found["text"]


def _snippets(texts: pa.Array | pa.ChunkedArray, length: int) -> pa.Array:
    if pa.types.is_nested(texts.type):
        lists = arrays.combined(pc.list_slice(texts, 0, length))
        words = lists.values.field("term") if pa.types.is_struct(lists.type.value_type) else lists.values
        nothing, space = arrays.from_strings(["", " "])
        words = pc.coalesce(arrays.whole(words), nothing)
        lists = pa.LargeListArray.from_arrays(lists.offsets.cast(pa.int64()), words)
        texts = pc.binary_join(lists, space)
    return arrays.whole(pc.utf8_slice_codeunits(texts, 0, length))


def document_ids(folder: Location, shard: Shard, sentences: bool) -> pa.ChunkedArray:
    rows = shards.read_rows(folder, shard, ["id", "sentence"] if sentences else ["id"])
    return rows["id"].take(arrays.to_arrow(shards.first_rows(rows))) if sentences else rows["id"]


def _copy(source: Location, folder: Location, shard: Shard) -> Shard:
    for name in sorted(shard.files, key=lambda name: name == shards.file_name(shard.name, "terms")):
        (source / name).copy_to(folder / name)
    return shard


def _write_all(location: Location, tables: Iterable[pa.Table]) -> None:
    write_table(location, pa.concat_tables(tables))


def _mark(rows: np.ndarray) -> str:
    return hashlib.sha256(rows.tobytes()).hexdigest()
