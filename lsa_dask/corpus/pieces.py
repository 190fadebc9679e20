"""The spans of many files as columns, and their grouping into partitions, as in an earlier plan if it can."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus.catalog import Files, unchanged
from lsa_dask.corpus.spans import ROW_BYTES, Span, even_cuts
from lsa_dask.corpus.survey import Reading, Survey

# `total` counts the file's spans, and is 0 until it has been cut. `group` is an earlier partition, or -1.
_STORED = ("reading", "total", *Span._fields)
_ROW = np.dtype([(name, np.int64) for name in ("file", "group", *_STORED)])
# Opening files takes time too, so a partition holds no more than this.
_MOST_DOCUMENTS, _MOST_TABLES = 1 << 16, 1 << 10


@dataclass(frozen=True)
class Pieces:
    """A row for each span. Its `file` is a row of some `Files`, and its `reading` is one of `readings`."""

    rows: np.ndarray
    readings: list[Reading]

    @classmethod
    def of(cls, file: int, survey: Survey) -> "Pieces":
        spans = [Span(0, 0, survey.nbytes)] if survey.spans is None else survey.spans
        rows = [(file, -1, 0, len(survey.spans or ()), *span) for span in spans]
        return cls(np.array(rows, _ROW), [survey.reading] if spans else [])

    @classmethod
    def documents(cls, files: np.ndarray, sizes: np.ndarray, reading: Reading) -> "Pieces":
        rows = np.zeros(len(files), _ROW)
        rows["file"], rows["group"], rows["total"] = files, -1, 1
        rows["stop"], rows["nbytes"] = sizes, sizes + ROW_BYTES
        return cls(rows, [reading])

    @classmethod
    def merged(cls, parts: Sequence["Pieces"]) -> "Pieces":
        """In the order of the files, with each reading once."""
        numbers: dict[str, int] = {}
        readings: list[Reading] = []
        every = [reading for part in parts for reading in part.readings]
        codes = np.zeros(len(every), np.int64)
        for i, reading in enumerate(every):
            codes[i] = numbers.setdefault(json.dumps(reading.to_json(), sort_keys=True), len(numbers))
            readings += [reading] * (len(readings) < len(numbers))
        rows = np.concatenate([np.zeros(0, _ROW), *(part.rows for part in parts)])
        firsts = arrays.offsets_of([len(part.readings) for part in parts])[:-1]
        rows["reading"] = codes[rows["reading"] + firsts.repeat([len(part.rows) for part in parts])]
        return cls(rows, readings).take(np.lexsort((rows["start"], rows["file"])))

    def take(self, chosen: np.ndarray) -> "Pieces":
        """With only the readings in use, in the order of their first rows."""
        rows = self.rows[chosen]
        codes, used = arrays.encode(arrays.to_arrow(rows["reading"]))
        rows["reading"] = codes
        return Pieces(rows, [self.readings[i] for i in used.to_pylist()])

    @property
    def nbytes(self) -> int:
        return int(self.rows["nbytes"].sum())

    def spans(self, start: int, stop: int) -> list[Span]:
        return [Span(*row) for row in self.rows[start:stop][list(Span._fields)].tolist()]

    def sources(self, files: Files) -> pa.Table:
        """With `describe`, all that `recalled` needs."""
        table = files.identities.take(arrays.to_arrow(self.rows["file"]))
        for name in _STORED:
            table = table.append_column(name, arrays.to_arrow(self.rows[name]))
        return table

    def describe(self, salt: str) -> dict[str, Any]:
        return {"settings": salt, "readings": [reading.to_json() for reading in self.readings]}


def recalled(
    files: Files, earlier: Iterable[tuple[dict[str, Any], pa.Table]], salts: Collection[str]
) -> Pieces:
    """The pieces of those files that earlier partitions covered whole, and that have not changed since."""
    usable = [(about, table) for about, table in earlier if about.get("settings") in salts and about["key"]]
    if not usable:
        return Pieces.merged([])
    now = unchanged(pa.concat_tables(table for _, table in usable), files.identities)
    totals = np.concatenate([arrays.numbers(table["total"]) for _, table in usable])
    now[np.bincount(now + 1)[now + 1] != totals] = -1
    parts, bounds = [], arrays.offsets_of([len(table) for _, table in usable])
    for number, ((about, table), found) in enumerate(zip(usable, np.split(now, bounds[1:-1]), strict=True)):
        rows = np.zeros(len(table), _ROW)
        for name in _STORED:
            rows[name] = arrays.numbers(table[name])
        rows["file"], rows["group"] = found, number if (np.diff(found, prepend=0) >= 0).all() else -1
        parts.append(Pieces(rows[found >= 0], list(map(Reading.from_json, about["readings"]))))
    return Pieces.merged(parts)


def grouped(pieces: Pieces, shard_bytes: int, strict_order: bool) -> list[np.ndarray]:
    """The rows of each partition. Unless `strict_order`, an earlier one may skip over new files."""
    groups = pieces.rows["group"]
    order = np.argsort(groups, kind="stable")
    earlier = [order[start:stop] for start, stop in runs(groups[order]) if groups[order[start]] >= 0]
    found = [rows for rows in earlier if not strict_order or rows[-1] - rows[0] < len(rows)]
    is_free = np.ones(len(groups), bool)
    for rows in found:
        is_free[rows] = False
    most = np.array(
        [_MOST_DOCUMENTS if each.format == "text" else _MOST_TABLES for each in pieces.readings], int
    )
    sizes = pieces.rows["nbytes"].clip(
        shard_bytes // most[pieces.rows["reading"]] * (pieces.rows["total"] == 1)
    )
    for start, stop in runs(is_free):
        if is_free[start]:
            found += [start + np.arange(*cut) for cut in pairwise(even_cuts(sizes[start:stop], shard_bytes))]
    return sorted(found, key=lambda rows: rows[0])


def runs(*columns: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each stretch in which no column changes."""
    changes = np.flatnonzero(np.any([column[1:] != column[:-1] for column in columns], axis=0)) + 1
    return list(pairwise([0, *changes.tolist(), len(columns[0])])) if len(columns[0]) else []
