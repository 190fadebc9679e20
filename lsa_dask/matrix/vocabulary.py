"""One vocabulary from the shards' own: merged by hash partition, and pruned on the totals."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.matrix.tally import FILTER_BITS, Tally, inverse, merge, part_of
from lsa_dask.runtime import Node, Runtime, task
from lsa_dask.text import FILTERS


class Limits(NamedTuple):
    min_df: float
    max_df: float
    max_terms: int | None


class Terms(NamedTuple):
    """A partition of the vocabulary. Its terms are numbered from `first` by falling df.

    That keeps the rows of a block that the products use most in a few pages. `tally` stays in hash order,
    and `rows` gives each of its terms' number within the partition.
    """

    tally: Tally
    rows: np.ndarray
    first: int


@dataclass(frozen=True)
class Vocabulary:
    """Kept `Terms` nodes; partition i numbers its terms from `bounds[i]`. `dropped` counts by filter."""

    partitions: list[Node]
    bounds: list[int]
    dropped: dict[str, int]
    n_cells: int
    nbytes: int

    @property
    def n_terms(self) -> int:
        return self.bounds[-1]


class _Census(NamedTuple):
    dropped: dict[str, int]
    n_terms: int
    counts: dict[float, int]  # how many terms occur that often, when there is a limit on terms


def build(
    runtime: Runtime, tallies: list[Node], nbytes: int, n_partitions: int, limits: Limits
) -> Vocabulary:
    """`tallies` are the shards', and take `nbytes` together."""
    tallies = runtime.persist(tallies)
    merged = [
        task(_merge_and_filter, runtime.pick(part_of, tallies, p, n_partitions, nbytes=nbytes), limits)
        for p in range(n_partitions)
    ]
    merged, censuses = runtime.run(merged, [task(_census, node) for node in merged], spent=tallies)
    dropped: Counter[str] = Counter(dict.fromkeys([*FILTERS, "min_df", "max_df", "max_terms"], 0))
    for census in censuses:
        dropped.update(census.dropped)
    least_count, sizes = _share_out(censuses, limits.max_terms)
    dropped["max_terms"] = sum(census.n_terms for census in censuses) - sum(sizes)
    bounds = offsets_of(sizes).tolist()
    numbered = [task(_number, node, least_count, *bounds[p : p + 2]) for p, node in enumerate(merged)]
    numbered, measures = runtime.run(numbered, [task(_measure, node) for node in numbered], spent=merged)
    n_cells, nbytes = map(sum, zip(*measures, strict=True))
    return Vocabulary(numbered, bounds, dict(dropped), n_cells, nbytes)


def estimate_distinct(smallest_hashes: Sequence[np.ndarray], sample: int) -> int:
    """An upper estimate of all shards' distinct terms, from the `sample` smallest hashes of each.

    Hashes are uniform, so the more distinct terms there are, the lower the smallest ones lie.
    """
    smallest = np.unique(np.concatenate(smallest_hashes))
    if len(smallest) < sample:
        return len(smallest)
    return math.ceil(sample * 2.0**64 / float(smallest[sample - 1]) * (1 + 3 / sample**0.5))


def _merge_and_filter(parts: Iterable[Tally], limits: Limits) -> tuple[Tally, _Census]:
    tally = merge(parts)
    rare = tally.df < limits.min_df
    common = (tally.df > limits.max_df) & ~rare
    by_filter = np.bincount((tally.dropped & FILTER_BITS).astype(np.intp), minlength=len(FILTERS))
    dropped = dict(zip(FILTERS, by_filter.tolist(), strict=True))
    dropped |= {"min_df": int(rare.sum()), "max_df": int(common.sum())}
    tally = tally.take(np.flatnonzero(~(rare | common)))
    counts, terms = np.unique(tally.total if limits.max_terms else tally.total[:0], return_counts=True)
    return tally, _Census(dropped, len(tally.df), dict(zip(counts.tolist(), terms.tolist(), strict=True)))


def _census(merged: tuple[Tally, _Census]) -> _Census:
    return merged[1]


def _share_out(censuses: list[_Census], max_terms: int | None) -> tuple[float, list[int]]:
    """The count below which terms go, and how many each partition keeps. Ties stay in hash order."""
    sizes = [census.n_terms for census in censuses]
    if max_terms is None or sum(sizes) <= max_terms:
        return 0, sizes
    overall = sum((Counter(census.counts) for census in censuses), Counter())
    room = max_terms
    for least in sorted(overall, reverse=True):
        if overall[least] >= room:
            break
        room -= overall[least]
    for p, census in enumerate(censuses):
        tied = min(room, census.counts.get(least, 0))
        sizes[p] = tied + sum(n for count, n in census.counts.items() if count > least)
        room -= tied
    return least, sizes


def _number(merged: tuple[Tally, _Census], least_count: float, first: int, stop: int) -> Terms:
    tally = merged[0]
    if stop - first < len(tally.df):
        kept = tally.total > least_count
        kept[np.flatnonzero(tally.total == least_count)[: stop - first - kept.sum()]] = True
        tally = tally.take(np.flatnonzero(kept))
    return Terms(tally, inverse((-tally.df).argsort(kind="stable")), first)


def _measure(terms: Terms) -> tuple[int, int]:
    return int(terms.tally.df.sum()), terms.tally.nbytes
