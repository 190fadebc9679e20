"""One pass over the documents or the terms: how far they reach, which lead, and which are drawn."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.analysis import leaders
from lsa_dask.analysis.documents import PartRef, read_columns, read_vectors, schema_of
from lsa_dask.analysis.vocabulary import TermFiles, leading_axes
from lsa_dask.matrix.frame import Frame
from lsa_dask.records import records_of
from lsa_dask.report.text import SNIPPET, name_of, plain
from lsa_dask.runtime import Runtime, task, tree
from lsa_dask.storage import read_table
from lsa_dask.store.model import StoredModel
from lsa_dask.store.terms import read_space

LEADING_TERMS = 10
LEADING_DOCUMENTS = 4
_NOISE = 1e-5  # of the largest coordinate on a dimension
_BLOCK_ROWS = 64


class Survey(NamedTuple):
    """`low`, `high` and `poles` are about all rows; the rest are the rows to draw, on the principal axes.

    `poles` has the positive end of dimension j at 2j and the negative at 2j + 1. Each is a list of
    (−|coordinate|, the row's number, name, snippet).
    """

    low: np.ndarray
    high: np.ndarray
    poles: leaders.Leaders
    rows: np.ndarray
    vectors: np.ndarray
    records: list[dict[str, Any]]

    def pole(self, dimension: int, sign: int) -> list[tuple[float, str, str]]:
        """Coordinates, names and snippets, without those that only rounding puts on this side."""
        noise = _NOISE * max(self.high[dimension], -self.low[dimension])
        found = self.poles[2 * dimension + (sign < 0)]
        return [(-sign * score, name, snippet) for score, _, name, snippet in found if -score > noise]


def of_documents(runtime: Runtime, refs: Sequence[PartRef], size: int, sentences: bool) -> Survey:
    """Draws a uniform sample of the rows with terms, the same one however they are split into files."""
    refs = [ref for ref in refs if ref.rows_with_terms]
    _require_part(runtime, refs)
    bounds = arrays.offsets_of([ref.rows_with_terms for ref in refs])
    total = int(bounds[-1])
    drawn = np.sort(np.random.default_rng(0).choice(total, min(size, total), replace=False))
    shares = np.split(drawn, drawn.searchsorted(bounds[1:-1]))
    parts = [
        task(_documents, ref, share - first, sentences)
        for ref, share, first in zip(refs, shares, bounds, strict=False)
    ]
    return runtime.compute([tree(partial(_joined, n=LEADING_DOCUMENTS), parts)])[0]


def of_terms(runtime: Runtime, model: StoredModel, size: int) -> Survey:
    """Draws the `size` terms that are in the most documents, and those that lead a dimension."""
    runtime.budget.require(
        2 * model.space_bytes / len(model.term_files), "a file of terms", "fit the model with this --memory"
    )
    parts = [task(_terms, files, model.frame, model.settings.wide, size) for files in model.term_files]
    return runtime.compute([tree(partial(_joined_terms, size=size), parts, fan_in=2)])[0]


def _require_part(runtime: Runtime, refs: Sequence[PartRef]) -> None:
    rows = max(ref.rows for ref in refs)
    runtime.budget.require(
        rows * (10 * refs[0].k + 64),
        f"a file of {rows:,} documents",
        "fit the model with this --memory or a smaller --shard-size",
    )


def _documents(ref: PartRef, drawn: np.ndarray, sentences: bool) -> Survey:
    values, has_terms = read_vectors(ref)
    rows = np.flatnonzero(has_terms)[drawn]
    low, high, best = _extremes(values, LEADING_DOCUMENTS)
    vectors, wanted = values[rows], np.union1d(rows, [row for pole in best for _, row in pole]).astype(int)
    del values
    table = read_columns(ref, schema_of(ref).names, wanted)
    records = dict(zip(wanted.tolist(), records_of(table), strict=True))

    def described(row: int) -> tuple[Any, ...]:
        return ref.first + row, name_of(records[row], sentences), plain(records[row].get("snippet"), SNIPPET)

    chosen = [records[row] for row in rows.tolist()]
    return Survey(low, high, _described(best, described), ref.first + rows, vectors, chosen)


def _terms(files: TermFiles, frame: Frame, wide: bool, size: int) -> Survey:
    k = len(frame.sigma)
    space, table = read_space(files, k, wide), read_table(files[0], ["term", "df", "forms"])
    values = leading_axes(space.vectors, space.lengths, frame, k)
    values *= frame.sigma.astype(np.float32)
    low, high, best = _extremes(values, LEADING_TERMS)
    df = arrays.numbers(table["df"])
    common = np.flatnonzero(df >= df[leaders.top(df, size)].min(initial=np.iinfo(df.dtype).max))
    if len(common) > size:  # ties go by name, as they do between partitions
        keys = arrays.table({"df": -df[common], "term": table["term"].take(arrays.to_arrow(common))})
        order = pc.sort_indices(keys, [("df", "ascending"), ("term", "ascending")])
        common = common[arrays.numbers(order)[:size]]
    rows = np.union1d(common, [row for pole in best for _, row in pole]).astype(np.int64)
    records = table.take(arrays.to_arrow(rows)).to_pylist()
    terms = {row: record["term"] for row, record in zip(rows.tolist(), records, strict=True)}
    poles = _described(best, lambda row: (terms[row], plain(terms[row]), ""))
    return Survey(low, high, poles, rows, values[rows], records)


def _extremes(values: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray, leaders.Leaders]:
    """The range of each column, with 0 in it, and (−|value|, row) for the n furthest out on each side."""
    n_rows, k = values.shape
    whole = n_rows - n_rows % _BLOCK_ROWS
    blocks, within = values[:whole].reshape(-1, _BLOCK_ROWS, k), np.arange(_BLOCK_ROWS)
    best: leaders.Leaders = []
    # The n furthest rows lie in the n blocks that reach furthest, or after the last whole block.
    for j, ends in enumerate(zip(blocks.max(axis=1).T, -blocks.min(axis=1).T, strict=True)):
        for sign, end in zip((1, -1), ends, strict=True):
            starts = np.sort(leaders.top(end, n)) * _BLOCK_ROWS
            rows = np.append(starts[:, None] + within, np.arange(whole, n_rows))
            scores = sign * values[rows, j]
            best.append([(-float(scores[i]), int(rows[i])) for i in leaders.top(scores, n) if scores[i] > 0])
    reach = np.array([-pole[0][0] if pole else 0.0 for pole in best])
    return -reach[1::2], reach[0::2], best


def _described(best: leaders.Leaders, describe: Callable[[int], tuple[Any, ...]]) -> leaders.Leaders:
    return [[(score, *describe(row)) for score, row in pole] for pole in best]


def _joined(parts: list[Survey], n: int) -> Survey:
    low, high, poles, rows, vectors, records = zip(*parts, strict=True)
    return Survey(
        np.min(low, axis=0),
        np.max(high, axis=0),
        leaders.merge(poles, n),
        np.concatenate(rows),
        np.concatenate(vectors),
        [record for part in records for record in part],
    )


def _joined_terms(parts: list[Survey], size: int) -> Survey:
    whole = _joined(parts, LEADING_TERMS)
    leading, records = {term for pole in whole.poles for _, term, *_ in pole}, whole.records
    order = sorted(range(len(records)), key=lambda i: (-records[i]["df"], records[i]["term"]))
    kept = [i for rank, i in enumerate(order) if rank < size or records[i]["term"] in leading]
    return whole._replace(
        rows=whole.rows[kept], vectors=whole.vectors[kept], records=[records[i] for i in kept]
    )
