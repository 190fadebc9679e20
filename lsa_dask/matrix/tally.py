"""Term statistics that add across shards."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.arrays import offsets_of
from lsa_dask.blocks.sparse import Csr
from lsa_dask.jit import kernel
from lsa_dask.matrix.keys import Keys, hashes, partition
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

    def take(self, terms: np.ndarray, dropped: slice = slice(0)) -> "Tally":
        numbers = self.df[terms], self.total[terms], self.f_log_f[terms]
        forms = self.forms.take(terms) if self.forms else None
        return Tally(self.keys.take(terms), *numbers, forms, self.dropped[dropped].copy())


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
    terms = partition(tally.keys.hashes, number, n_partitions)
    return tally.take(np.arange(terms.start, terms.stop), partition(tally.dropped, number, n_partitions))


def merge(tallies: Iterable[Tally]) -> Tally:
    parts = list(tallies)
    codes, strings = arrays.encode(pa.concat_arrays([part.keys.strings for part in parts]))
    keys = Keys(np.empty(len(strings), np.uint64), strings)
    keys.hashes[codes] = np.concatenate([part.keys.hashes for part in parts])
    order = keys.hashes.argsort()
    terms = inverse(order)[codes].astype(np.intp)
    df, count, f_log_f = (
        np.bincount(terms, np.concatenate([getattr(part, name) for part in parts]), len(order))
        for name in ("df", "total", "f_log_f")
    )
    forms = [part.forms for part in parts if part.forms]
    dropped = np.sort(np.concatenate([part.dropped for part in parts]))
    distinct = np.concatenate([dropped[:1], dropped[1:][dropped[1:] != dropped[:-1]]])
    merged_forms = _merge_forms(forms, terms, len(order)) if forms else None
    return Tally(keys.take(order), df, count, f_log_f, merged_forms, distinct)


def inverse(order: np.ndarray) -> np.ndarray:
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places


def _merge_forms(parts: list[Forms], terms: np.ndarray, n_terms: int) -> Forms:
    codes, spellings = arrays.encode(pa.concat_arrays([part.spellings for part in parts]))
    counts = np.bincount(codes, np.concatenate([part.counts for part in parts]), len(spellings))
    owners = np.empty(len(spellings), np.int64)  # a spelling belongs to one term
    owners[codes] = terms.repeat(np.concatenate([np.diff(part.offsets) for part in parts]))
    order = owners.argsort()
    offsets = offsets_of(np.bincount(owners, minlength=n_terms))
    return Forms(offsets, arrays.take(spellings, order), counts[order].astype(np.int64))


@kernel("totals")
def _total(indices: np.ndarray, counts: np.ndarray, f_log_f: np.ndarray, totals: np.ndarray) -> None:
    for cell in range(len(indices)):
        term, f = indices[cell], counts[cell]
        totals[term, 0] += 1
        totals[term, 1] += f
        totals[term, 2] += f_log_f[int(f)] if f < len(f_log_f) and f == int(f) else f * np.log(np.float64(f))
