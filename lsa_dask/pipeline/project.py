"""The project stage: from count shards to `documents/`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.blocks.rearrange import sum_duplicates
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.keys import Keys
from lsa_dask.matrix.projection import Excerpt, Folded, Subspace, excerpt
from lsa_dask.matrix.weights import Weighting
from lsa_dask.pipeline.scoring import Attached, columns_of
from lsa_dask.runtime import Node, Runtime, Stream, constant, task
from lsa_dask.settings import Settings
from lsa_dask.storage import Location, Output, Staged, write_table
from lsa_dask.store import shards
from lsa_dask.store.model import Entry, Part, StoredModel
from lsa_dask.store.shards import PLAIN, Shard
from lsa_dask.store.terms import read_space
from lsa_dask.store.vectors import write_vectors


@dataclass(frozen=True)
class Projector:
    """A space to fold documents into: kept `TermSpace` nodes of `nbytes` together, and how to read them."""

    runtime: Runtime
    spaces: Sequence[Node]
    nbytes: int
    weighting: Weighting
    frame: Frame

    @classmethod
    def of(cls, runtime: Runtime, model: StoredModel) -> "Projector":
        spaces = [task(read_space, files, model.k, model.settings.wide) for files in model.term_files]
        return cls(runtime, runtime.persist(spaces), model.space_bytes, model.weighting, model.frame)

    def excerpts(self, keys: Node) -> Stream:
        return self.runtime.pick(excerpt, self.spaces, keys, nbytes=self.nbytes)


class Stretch(NamedTuple):
    """Adjacent rows of a shard, with only the keys that they use."""

    start: int
    cells: Csr
    keys: Keys


class Projected(NamedTuple):
    entries: list[Entry]
    staged: list[Staged]


def project(
    projector: Projector,
    out: Output,
    entries: Sequence[Entry],
    settings: Settings,
    scorers: Sequence[Attached] = (),
) -> Projected:
    """Write the entries' documents. Files are named so that they sort in the order of their rows."""
    runtime, k, sentences = projector.runtime, len(projector.frame.sigma), settings.unit == "sentence"
    frame, scoring = constant(projector.frame), constant(tuple(scorers))
    width = k + sum(each.scorer.width for each in scorers)
    nodes = []
    staged: list[Staged] = []
    for entry in entries:
        rows = task(shards.read_rows, out.location, entry.shard)
        for i, stretch in enumerate(stretches(runtime, out.location, entry.shard, width, sentences)):
            name = f"part-{entry.number:06}-{i:04}.parquet"
            files = _Files(
                out.stage(f"documents/{name}"),
                out.stage(f"state/lengths/{name}") if settings.scaling == "unit" else None,
                out.stage(f"source_documents/{name}") if sentences else None,
            )
            space = projector.excerpts(task(getattr, stretch, "keys")), projector.weighting, frame
            layout = settings.scaling, settings.wide, out.kind != "model"
            nodes.append((entry.number, task(_project, stretch, rows, *space, scoring, files, *layout)))
            staged += filter(None, files)
    parts = defaultdict(list)
    for (number, _), part in zip(nodes, runtime.compute([node for _, node in nodes]), strict=True):
        parts[number].append(part)
    return Projected([replace(entry, parts=parts[entry.number]) for entry in entries], staged)


def stretches(
    runtime: Runtime, folder: Location, shard: Shard, k: int, sentences: bool = False
) -> list[Node]:
    """A shard's rows as `Stretch` tasks, each with so few rows and terms that their vectors fit a task."""
    vector_bytes = 4 * (k + 16)
    what = f"a document of {shard.longest_row:,} distinct terms in {k:,} dimensions"
    runtime.budget.require(1.5 * shard.longest_row * vector_bytes, what, "lower -k")
    room = runtime.task_memory * 0.6 / vector_bytes
    n = 1 if shard.terms + 2 * shard.rows <= room else math.ceil((shard.cells + 2 * shard.rows) / room)
    cells, keys = task(shards.read_cells, folder, shard), task(shards.read_keys, folder, shard)
    rows = task(shards.read_rows, folder, shard, ["sentence"]) if sentences and n > 1 else None
    return [task(_stretch, cells, keys, rows, i, n) for i in range(n if shard.rows else 0)]


class _Files(NamedTuple):
    documents: Staged
    lengths: Staged | None
    sources: Staged | None


def _stretch(cells: Csr, keys: Keys, sentences: pa.Table | None, number: int, n: int) -> Stretch:
    if n == 1:
        return Stretch(0, cells, keys)
    # A document's sentences stay together.
    starts = np.arange(cells.n_rows) if sentences is None else shards.first_rows(sentences)
    starts = np.append(starts, cells.n_rows)
    costs = cells.indptr[starts] + 2 * starts
    start, stop = starts[costs.searchsorted([costs[-1] * number // n, costs[-1] * (number + 1) // n])]
    cells = cells.rows(start, stop)
    used = np.zeros(len(keys.hashes), bool)
    used[cells.indices] = True
    numbers = used.cumsum(dtype=np.int32) - 1
    return Stretch(int(start), cells._replace(indices=numbers[cells.indices]), keys.take(used.nonzero()[0]))


def _project(
    stretch: Stretch,
    rows: pa.Table,
    excerpts: Iterable[Excerpt],
    weighting: Weighting,
    frame: Frame,
    scorers: Sequence[Attached],
    files: _Files,
    scaling: str,
    wide: bool,
    count_unknown: bool,
) -> Part:
    start, cells, keys = stretch
    rows, n_keys = rows.slice(start, cells.n_rows), len(keys.hashes)
    frame_out = frame._replace(scaling=scaling)
    space = Subspace(n_keys, excerpts, weighting, frame)
    folded = space.fold_in(cells)
    scores = columns_of(scorers, space, cells, folded)
    lengths = _write(files.documents.location, rows, folded, scores, frame_out, wide)
    if files.lengths:
        write_table(files.lengths.location, arrays.table({"length": lengths}), **PLAIN)
    if files.sources:
        firsts = shards.first_rows(rows)
        joined = Csr(cells.indptr[np.append(firsts, len(rows))], cells.indices, cells.data.astype(np.float64))
        sources = rows.take(arrays.to_arrow(firsts)).drop_columns(["sentence", "start", "end"])
        if "text" in sources.column_names:
            sources = sources.set_column(1, "snippet", sources["text"])
        joined = sum_duplicates(joined, n_keys)
        whole = space.fold_in(joined)
        _write(
            files.sources.location, sources, whole, columns_of(scorers, space, joined, whole), frame_out, wide
        )
    return Part(
        files.documents.name,
        start,
        start + len(rows),
        empty_rows=int(len(rows) - np.count_nonzero(folded.n_terms)),
        unknown_tokens=space.unknown_tokens(cells) if count_unknown else 0,
        lengths=files.lengths.name if files.lengths else None,
        sources=files.sources.name if files.sources else None,
    )


def _write(
    location: Location, rows: pa.Table, folded: Folded, scores: dict[str, pa.Array], frame: Frame, wide: bool
) -> np.ndarray | None:
    vectors, lengths = frame.write_documents(folded.principal)
    others = {name: rows[name] for name in rows.column_names if name not in ("id", "text")}
    kept = [name for name in others if name not in ("snippet", "start", "end")]
    write_vectors(
        location, {"id": rows["id"]}, vectors, {"n_terms": folded.n_terms, **others, **scores}, wide, kept
    )
    return lengths
