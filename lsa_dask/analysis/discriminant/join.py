"""Joins a table of labels to a model's rows by id, a hash bucket at a time."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays, corpus
from lsa_dask.analysis.columns import nullable
from lsa_dask.analysis.discriminant.source import plan_labels
from lsa_dask.analysis.documents import PartRef, read_columns, schema_of
from lsa_dask.analysis.job import Analysis
from lsa_dask.corpus.schema import plain
from lsa_dask.corpus.shuffle import Buckets, bucket, by_bucket, comparable, hashes
from lsa_dask.errors import InputError
from lsa_dask.runtime import Node, task

# An id with its label and place, and room to index them.
_BYTES_PER_ROW = 256
_EXAMPLES = 3


class _Matched(NamedTuple):
    """A bucket's labelled rows in the order of their `places`, and its ids that the model lacks."""

    places: np.ndarray
    table: pa.Table
    unknown: int
    examples: list[Any]


def joined(job: Analysis, source: Any, names: list[str]) -> list[Node]:
    """For each part, a table of those columns with a row for each of its rows, null where none was given."""
    runtime = job.runtime
    planned = plan_labels(job, source, names)
    ours, theirs = (plain(schema.field("id").type) for schema in (schema_of(job.refs[0]), planned.schema))
    nbytes = sum(ref.rows for ref in job.refs) * _BYTES_PER_ROW + 8 * planned.nbytes
    n = int(-(-nbytes // min(runtime.task_memory, 128 << 20)))
    given = [task(_given, partition.load(), len(names), ours, n) for partition in planned.partitions]
    spread = runtime.persist([*given, *(task(_rows, ref, theirs, n) for ref in job.refs)])
    sides = spread[: len(given)], spread[len(given) :]
    matched = [task(_match, *(runtime.pick(bucket, s, b, nbytes=nbytes) for s in sides)) for b in range(n)]
    matched, reports = runtime.run(matched, [task(_report, node) for node in matched], spread)
    found, unknown = (sum(report[i] for report in reports) for i in (0, 1))
    examples = ", ".join([repr(id_) for report in reports for id_ in report[2]][:_EXAMPLES])
    if not found:
        first = read_columns(job.refs[0], ["id"])["id"][0].as_py()
        raise InputError(
            f"No id of the labels, such as {examples}, is an id of {job.model.folder}, such as {first!r}. "
            "Label the ids that the model's documents/ has."
        )
    if unknown:
        job.notes.append(f"Labels of unknown ids were not used: {unknown:,}, such as {examples}.")
    return [
        task(_aligned, runtime.pick(_within, matched, ref, nbytes=nbytes), ref, names) for ref in job.refs
    ]


def _keys(ids: pa.ChunkedArray, other: pa.DataType) -> pa.ChunkedArray:
    """Ids of unlike types meet as text: a CSV file has no other type."""
    if plain(ids.type) == other:
        return comparable(ids.cast(other))
    try:
        text = ids.cast(pa.string())
    except pa.ArrowException:
        raise InputError(
            f"Ids of the types {ids.type} and {other} cannot be compared. Give the labels in a Parquet file "
            "whose ids have the model's type."
        ) from None
    if pa.types.is_integer(other):  # pandas writes 7 as 7.0 once a column has had a gap
        text = pc.replace_substring_regex(text, r"^\s*(-?\d+)(\.0*)?\s*$", r"\1")
    return text


def _spread(columns: dict[str, Any], n: int) -> Buckets:
    return by_bucket(arrays.table(columns), hashes(columns["id"]) % np.uint64(n), n)


def _given(batch: corpus.Batch, n_columns: int, other: pa.DataType, n: int) -> Buckets:
    values = {str(i): column for i, column in enumerate(batch.table.columns[2 : 2 + n_columns])}
    return _spread({"id": _keys(batch.table["id"], other), **values}, n)


def _rows(ref: PartRef, other: pa.DataType, n: int) -> Buckets:
    return _spread(
        {"id": _keys(read_columns(ref, ["id"])["id"], other), "place": ref.first + np.arange(ref.rows)}, n
    )


def _match(given: Iterable[pa.Table], rows: Iterable[pa.Table]) -> _Matched:
    labels, ours = pa.concat_tables(given), pa.concat_tables(rows)
    ids = arrays.combined(labels["id"])
    firsts = pc.index_in(ids, ids)
    for column in labels.columns[1:]:
        if not pa.types.is_nested(column.type):  # refused later, with a better message
            codes = arrays.numbers(pc.index_in(column, column.unique()))
            if len(clashes := np.flatnonzero(codes != codes[arrays.numbers(firsts)])):
                row = int(clashes[0])
                one, other = column[firsts[row].as_py()].as_py(), column[row].as_py()
                raise InputError(
                    f"The labels give the id {ids[row].as_py()!r} both {one!r} and {other!r}. Keep one row "
                    "for each id."
                )
    found = pc.index_in(ours["id"], ids)
    unknown = ids.filter(pc.invert(pc.is_in(ids, arrays.combined(ours["id"])))).unique()
    return _Matched(
        arrays.numbers(ours["place"].filter(found.is_valid())),
        labels.drop_columns("id").take(found.drop_null()),
        len(unknown),
        unknown[:_EXAMPLES].to_pylist(),
    )


def _report(matched: _Matched) -> tuple[int, int, list[Any]]:
    return len(matched.places), matched.unknown, matched.examples


def _within(matched: _Matched, ref: PartRef) -> tuple[np.ndarray, pa.Table]:
    rows = np.arange(*matched.places.searchsorted([ref.first, ref.first + ref.rows]))
    return matched.places[rows] - ref.first, matched.table.take(arrays.to_arrow(rows))


def _aligned(parts: Iterable[tuple[np.ndarray, pa.Table]], ref: PartRef, names: list[str]) -> pa.Table:
    places, tables = zip(*parts, strict=True)
    rows, sources = np.concatenate(places), np.full(ref.rows, -1)
    sources[rows] = np.arange(len(rows))
    return pa.concat_tables(tables).take(nullable(sources, sources >= 0)).rename_columns(names)
