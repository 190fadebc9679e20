"""Finds ids that occur more than once, without gathering them all in one place."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.corpus.shuffle import bucket, by_id, from_partition
from lsa_dask.errors import InputError
from lsa_dask.runtime import Node, Runtime, task
from lsa_dask.settings import Settings

# An id with its hash and place, and room to sort them.
_BYTES_PER_ID = 128
_EXAMPLES = 5


class RepeatedIdsError(InputError):
    """An id occurs twice."""


class _Repeats(NamedTuple):
    rows: int
    examples: list[Any]
    partitions: list[int]


def superseded(runtime: Runtime, ids: Sequence[Node], n_rows: int, settings: Settings) -> list[Node | None]:
    """For each partition, the sorted rows whose id comes again later, or None if it has none."""
    if not ids:
        return []
    nbytes = n_rows * _BYTES_PER_ID
    n = -(-nbytes // min(runtime.task_memory, 64 << 20)) or 1
    spread = [task(by_id, node, number, n) for number, node in enumerate(ids)]
    spread = runtime.persist(spread) if n > 1 else spread
    stale = [task(find_repeats, runtime.pick(bucket, spread, b, nbytes=nbytes)) for b in range(n)]
    stale, reports = runtime.run(stale, [task(_report, node) for node in stale])
    if (rows := sum(report.rows for report in reports)) and settings.on_duplicate != "last":
        examples = [repr(id_) for report in reports for id_ in report.examples][:_EXAMPLES]
        raise RepeatedIdsError(
            f"Duplicate ids: {rows:,} {'row repeats' if rows == 1 else 'rows repeat'} the id of another, "
            f"such as {', '.join(examples)}. Keep the latest of each with --on-duplicate last, name another "
            "column with --id COL, or number the rows with --id none."
        )
    affected = {number for report in reports for number in report.partitions}
    return [
        task(_sorted_rows, runtime.pick(from_partition, stale, number, nbytes=rows * _BYTES_PER_ID))
        if number in affected
        else None
        for number in range(len(ids))
    ]


def find_repeats(parts: Iterable[pa.Table]) -> pa.Table:
    """The rows that are not the last with their id, by place."""
    table = pa.concat_tables(parts)
    codes = arrays.numbers(table["hash"])
    ordered = np.sort(codes)
    is_suspect = np.isin(codes, ordered[1:][ordered[1:] == ordered[:-1]])
    suspects = table.select(["id", "place"]).filter(arrays.to_arrow(is_suspect))
    if not len(suspects):
        return suspects
    # Equal hashes only raise the suspicion: the ids themselves decide. Rows arrive in input order.
    groups = pc.index_in(suspects["id"], suspects["id"].unique()).to_numpy()
    is_stale = np.ones(len(groups), bool)
    is_stale[len(groups) - 1 - np.unique(groups[::-1], return_index=True)[1]] = False
    return suspects.filter(is_stale)


def _report(stale: pa.Table) -> _Repeats:
    partitions = np.unique(arrays.numbers(stale["place"]) >> 32).tolist()
    return _Repeats(len(stale), stale["id"].unique()[:_EXAMPLES].to_pylist(), partitions)


def _sorted_rows(parts: Iterable[pa.Table]) -> np.ndarray:
    return np.sort(arrays.numbers(pa.concat_tables(parts)["place"])) & 0xFFFFFFFF
