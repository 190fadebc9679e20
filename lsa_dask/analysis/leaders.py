"""The few best terms or documents of each group, gathered from all partitions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lsa_dask.analysis.documents import PartRef, read_columns, schema_of
from lsa_dask.blocks.tall import add
from lsa_dask.records import records_of
from lsa_dask.runtime import Runtime, task

#: For each group, tuples that start with the negated score and go on with whatever breaks ties.
Leaders = list[list[tuple[Any, ...]]]

TERMS = 10
DOCUMENTS = 5


def top(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n largest scores. Of equal ones, the first are taken."""
    places = np.arange(len(scores))
    if len(scores) > n:
        places = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return places[np.argsort(-scores[places], kind="stable")[:n]]


def merge(found: Iterable[Leaders], n: int) -> Leaders:
    return [sorted(each for part in group for each in part)[:n] for group in zip(*found, strict=True)]


def merge_documents(found: list[tuple[np.ndarray, Leaders]]) -> tuple[np.ndarray, Leaders]:
    """For partitions that give some sums beside their best documents."""
    sums, best = zip(*found, strict=True)
    return add(sums), merge(best, DOCUMENTS)


def describe_documents(
    runtime: Runtime, refs: Sequence[PartRef], leaders: Leaders, keys: list[str]
) -> list[list[dict[str, Any]]]:
    """The id, score and snippet of leaders that are (−score, the part's number, the row in it)."""
    wanted = defaultdict(list)
    for _, number, row in (each for group in leaders for each in group):
        wanted[number].append(row)
    read = runtime.compute([task(_rows, refs[number], rows, keys) for number, rows in wanted.items()])
    found = dict(zip(wanted, read, strict=True))
    return [[found[number][row] | {"score": -score} for score, number, row in group] for group in leaders]


def _rows(ref: PartRef, rows: list[int], keys: list[str]) -> dict[int, dict[str, Any]]:
    columns = keys + ["snippet"] * ("snippet" in schema_of(ref).names)
    records = records_of(read_columns(ref, columns, np.array(rows)))
    for record in records:
        if not isinstance(record["id"], int | float | str):  # JSON has no dates or UUIDs
            record["id"] = str(record["id"])
    return dict(zip(rows, records, strict=True))
