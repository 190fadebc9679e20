"""One vocabulary from the shards' own: merged by hash partition, and pruned on the totals."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import NamedTuple

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.matrix.tally import FILTER_BITS, Tally, inverse, merge, part_of
from lsa_dask.matrix.weights import spread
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


class Members(NamedTuple):
    """For each shard, a run with a number for each of its terms in one partition: −1 for a dropped one."""

    offsets: np.ndarray
    numbers: np.ndarray

    def renumbered(self, n_terms: int, kept: np.ndarray, numbers: np.ndarray) -> "Members":
        return self._replace(
            numbers=spread(kept, numbers.astype(np.int32), n_terms + 1, -1).take(self.numbers)
        )


@dataclass(frozen=True)
class Vocabulary:
    """Kept `Terms` and `Members`. Partition i numbers terms from `bounds[i]`; `dropped` counts by filter."""

    partitions: list[Node]
    members: list[Node]
    bounds: list[int]
    dropped: dict[str, int]
    n_cells: int
    members_bytes: int

    @property
    def n_terms(self) -> int:
        return self.bounds[-1]


class _Census(NamedTuple):
    dropped: dict[str, int]
    n_terms: int
    counts: dict[float, int]  # how many terms occur that often, when there is a limit on terms


class _Merged(NamedTuple):
    tally: Tally
    members: Members
    census: _Census


def build(
    runtime: Runtime, tallies: list[Node], nbytes: int, n_partitions: int, limits: Limits
) -> Vocabulary:
    """`tallies` are the shards', and take `nbytes` together."""
    tallies = runtime.persist(tallies)
    merged = [
        task(_merge_and_filter, runtime.pick(part_of, tallies, p, n_partitions, nbytes=nbytes), limits)
        for p in range(n_partitions)
    ]
    merged, censuses = runtime.run(merged, [task(getattr, node, "census") for node in merged], spent=tallies)
    dropped: Counter[str] = Counter(dict.fromkeys([*FILTERS, "min_df", "max_df", "max_terms"], 0))
    for census in censuses:
        dropped.update(census.dropped)
    least_count, sizes = _share_out(censuses, limits.max_terms)
    dropped["max_terms"] = sum(census.n_terms for census in censuses) - sum(sizes)
    bounds = offsets_of(sizes).tolist()
    numbered = [task(_number, node, least_count, *bounds[p : p + 2]) for p, node in enumerate(merged)]
    terms, members = ([task(getitem, node, i) for node in numbered] for i in range(2))
    kept, measures = runtime.run(terms + members, [task(_measure, node) for node in numbered], spent=merged)
    sums = map(sum, zip(*measures, strict=True))
    return Vocabulary(kept[:n_partitions], kept[n_partitions:], bounds, dict(dropped), *sums)


def estimate_distinct(smallest_hashes: Sequence[np.ndarray], sample: int) -> int:
    """An upper estimate of all shards' distinct terms, from the `sample` smallest hashes of each.

    Hashes are uniform, so the more distinct terms there are, the lower the smallest ones lie.
    """
    smallest = np.unique(np.concatenate(smallest_hashes))
    if len(smallest) < sample:
        return len(smallest)
    return math.ceil(sample * 2.0**64 / float(smallest[sample - 1]) * (1 + 3 / sample**0.5))


def _merge_and_filter(tallies: Iterable[Tally], limits: Limits) -> _Merged:
    parts = list(tallies)
    offsets = offsets_of([len(part.df) for part in parts])
    tally, numbers = merge(parts)
    del parts
    rare = tally.df < limits.min_df
    common = (tally.df > limits.max_df) & ~rare
    by_filter = np.bincount((tally.dropped & FILTER_BITS).astype(np.intp), minlength=len(FILTERS))
    dropped = dict(zip(FILTERS, by_filter.tolist(), strict=True))
    dropped |= {"min_df": int(rare.sum()), "max_df": int(common.sum())}
    kept = np.flatnonzero(~(rare | common))
    members = Members(offsets, numbers).renumbered(len(tally.df), kept, np.arange(len(kept)))
    tally = tally.take(kept)
    counts, terms = np.unique(tally.total if limits.max_terms else tally.total[:0], return_counts=True)
    census = _Census(dropped, len(kept), dict(zip(counts.tolist(), terms.tolist(), strict=True)))
    return _Merged(tally, members, census)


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


def _number(merged: _Merged, least_count: float, first: int, stop: int) -> tuple[Terms, Members]:
    tally, stays = merged.tally, np.ones(len(merged.tally.df), bool)
    if stop - first < len(stays):
        stays = tally.total > least_count
        stays[np.flatnonzero(tally.total == least_count)[: stop - first - stays.sum()]] = True
        tally = tally.take(np.flatnonzero(stays))
    rows = inverse((-tally.df).argsort(kind="stable"))
    members = merged.members.renumbered(len(stays), np.flatnonzero(stays), first + rows)
    return Terms(tally, rows, first), members


def _measure(numbered: tuple[Terms, Members]) -> tuple[int, int]:
    terms, members = numbered
    return int(terms.tally.df.sum()), members.numbers.nbytes + members.offsets.nbytes
