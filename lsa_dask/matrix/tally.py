"""Term statistics that add across shards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.arrays import offsets_of
from lsa_dask.blocks.sparse import Csr
from lsa_dask.hashing import hashes
from lsa_dask.jit import kernel
from lsa_dask.matrix.keys import Keys, distinct, partition
from lsa_dask.text import FILTERS, Counts

FILTER_BITS = np.uint64(7)
_SMALL = np.arange(256.0)
_F_LOG_F = _SMALL * np.log(np.maximum(_SMALL, 1))


class Forms(NamedTuple):
    """The spellings of terms: a run of spellings and their counts for each."""

    offsets: np.ndarray
    spellings: pa.Array
    counts: np.ndarray

    @classmethod
    def from_arrow(cls, lists: pa.Array) -> "Forms":
        offsets = np.from_dlpack(lists.offsets).astype(np.int64)
        spellings, counts = lists.flatten().flatten()
        return cls(offsets - offsets[0], spellings, arrays.to_numpy(counts, np.int64))

    def to_arrow(self) -> pa.Array:
        pairs = pa.StructArray.from_arrays([self.spellings, arrays.to_arrow(self.counts)], ["form", "count"])
        return pa.LargeListArray.from_arrays(arrays.to_arrow(self.offsets), pairs)

    def take(self, terms: np.ndarray) -> "Forms":
        starts = self.offsets[terms]
        offsets = offsets_of(self.offsets[terms + 1] - starts)
        places = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(np.diff(offsets))
        return Forms(offsets, arrays.take(self.spellings, places), self.counts[places])


class Tally(NamedTuple):
    """The terms of a shard, or of one hash partition of all shards.

    `dropped` has a sorted hash for each form that the lexicon dropped; its low bits say by which filter.
    """

    keys: Keys
    df: np.ndarray
    total: np.ndarray
    f_log_f: np.ndarray
    forms: Forms | None
    dropped: np.ndarray

    @property
    def nbytes(self) -> int:
        forms = (
            8 * len(self.df) + 8 * len(self.forms.counts) + self.forms.spellings.nbytes if self.forms else 0
        )
        return 32 * len(self.df) + self.keys.strings.nbytes + forms + self.dropped.nbytes

    def take(self, terms: np.ndarray) -> "Tally":
        numbers = self.df[terms], self.total[terms], self.f_log_f[terms]
        forms = self.forms.take(terms) if self.forms else None
        return Tally(self.keys.take(terms), *numbers, forms, self.dropped[:0].copy())


def in_hash_order(counts: Counts) -> tuple[Csr, Keys, np.ndarray]:
    """The cells with their terms renumbered, those terms, and the old number of each."""
    keys = Keys(hashes(counts.terms), counts.terms)
    order = keys.hashes.argsort()
    return Csr(counts.indptr, inverse(order).take(counts.indices), counts.counts), keys.take(order), order


def tally_shard(counts: Counts) -> tuple[Csr, Tally, Csr | None]:
    """A shard's cells and terms and, if their order was kept, its tokens as rows without values."""
    cells, keys, order = in_hash_order(counts)
    totals = np.zeros((len(order), 3))
    _total(cells.indices, cells.data, _F_LOG_F, totals)
    dropped = [
        hashes(forms) & ~FILTER_BITS | np.uint64(FILTERS.index(reason))
        for reason, forms in counts.dropped.items()
    ]
    df, count, f_log_f = totals.T.copy()
    forms = None if counts.forms is None else Forms.from_arrow(counts.forms).take(order)
    tally = Tally(keys, df, count, f_log_f, forms, np.sort(np.concatenate([keys.hashes[:0], *dropped])))
    if counts.sequence is None:
        return cells, tally, None
    return cells, tally, Csr(counts.sequence[0], inverse(order).take(counts.sequence[1]), cells.data[:0])


def part_of(tally: Tally, number: int, n_partitions: int) -> Tally:
    """A copy, so that a spilled tally can be unmapped."""
    terms = partition(tally.keys.hashes, number, n_partitions)
    keys = Keys(tally.keys.hashes[terms].copy(), pa.concat_arrays([tally.keys.strings[terms]]))
    df, total, f_log_f = (column[terms].copy() for column in (tally.df, tally.total, tally.f_log_f))
    forms = tally.forms.take(np.arange(terms.start, terms.stop)) if tally.forms else None
    dropped = tally.dropped[partition(tally.dropped, number, n_partitions)].copy()
    return Tally(keys, df, total, f_log_f, forms, dropped)


def merge(parts: Sequence[Tally]) -> tuple[Tally, np.ndarray]:
    """The parts' sum, and the place in it of each of their terms."""
    every = Keys.joined([part.keys for part in parts])
    numbers, places = distinct(*every)
    terms = numbers.astype(np.intp)
    df, count, f_log_f = (
        np.bincount(terms, np.concatenate([getattr(part, name) for part in parts]), len(places))
        for name in ("df", "total", "f_log_f")
    )
    forms = [part.forms for part in parts if part.forms]
    dropped = np.sort(np.concatenate([part.dropped for part in parts]))
    dropped = np.concatenate([dropped[:1], dropped[1:][dropped[1:] != dropped[:-1]]])
    merged_forms = _merge_forms(forms, terms, len(places)) if forms else None
    return Tally(every.take(places), df, count, f_log_f, merged_forms, dropped), numbers


def inverse(order: np.ndarray) -> np.ndarray:
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places


def _merge_forms(parts: list[Forms], terms: np.ndarray, n_terms: int) -> Forms:
    spellings = pa.concat_arrays([part.spellings for part in parts])
    owners = terms.repeat(np.concatenate([np.diff(part.offsets) for part in parts]))
    # With the term in the high bits, the distinct spellings come out grouped by term.
    numbers, places = distinct(owners.astype(np.uint64) << 32 | hashes(spellings) >> 32, spellings)
    counts = np.bincount(numbers, np.concatenate([part.counts for part in parts]), len(places))
    offsets = offsets_of(np.bincount(owners[places], minlength=n_terms))
    return Forms(offsets, arrays.take(spellings, places), counts.astype(np.int64))


@kernel("totals")
def _total(indices: np.ndarray, counts: np.ndarray, f_log_f: np.ndarray, totals: np.ndarray) -> None:
    for cell in range(len(indices)):
        term, f = indices[cell], counts[cell]
        totals[term, 0] += 1
        totals[term, 1] += f
        totals[term, 2] += f_log_f[int(f)] if f < len(f_log_f) and f == int(f) else f * np.log(np.float64(f))
