"""Which files a transform's output holds, so that a run adds new rows and replaces only stale ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import concatenate
from lsa_dask.corpus import Corpus, Partition, superseded
from lsa_dask.corpus.columns import Request
from lsa_dask.corpus.duplicates import RepeatedIdsError
from lsa_dask.corpus.listing import digest
from lsa_dask.errors import InputError
from lsa_dask.pipeline.job import Job
from lsa_dask.pipeline.parse import document_ids
from lsa_dask.runtime import Stream, task
from lsa_dask.storage import Location
from lsa_dask.store import shards
from lsa_dask.store.model import Entry
from lsa_dask.store.shards import Shard


class Ledger:
    """An entry that loses rows loses its parts too, to be projected again. New ones number from `first`."""

    def __init__(self, job: Job, entries: Sequence[Entry]) -> None:
        self.job, self.entries = job, list(entries)
        self.first = max((entry.number for entry in entries), default=-1) + 1
        self.replaced = 0
        self._reading = digest(job.settings.of("input") | {"on_duplicate": None})
        self._where = Request(job.settings).conditions
        origins = [entry.partition for entry in entries]
        done = [origin for origin in origins if origin["reading"] == self._reading]
        self._keys = {origin["key"] for origin in done}
        self.fingerprints = {mark for origin in done for mark in origin["sources"].values()}
        self.names = {place: name for origin in origins for place, name in origin["names"].items()}
        self._ranks = {place: rank for origin in origins for place, rank in origin["ranks"].items()}

    def lacks(self, partition: Partition) -> bool:
        return partition.key is None or partition.key not in self._keys

    def add(self, corpus: Corpus, partitions: Sequence[Partition], found: Sequence[Shard]) -> None:
        must_check = bool(found) and (bool(self.entries) or not corpus.unique_ids)
        self._forget(corpus)
        for number, (shard, partition) in enumerate(zip(found, partitions, strict=True), self.first):
            places = list(partition.sources)
            origin = {
                "key": partition.key,
                "sources": partition.sources,
                "names": {place: corpus.names[place] for place in places},
                "ranks": {
                    place: self._ranks.setdefault(place, [number, i]) for i, place in enumerate(places)
                },
                "reading": self._reading,
                "where": self._where,
            }
            self.entries.append(Entry(number, shard, origin, []))
        if not must_check:
            return
        try:
            self._drop_repeated_ids()
        except RepeatedIdsError:
            if corpus.sources or not corpus.unique_ids:
                raise
            # The usual remedy, to keep the last, would delete other documents.
            raise InputError(
                f"Texts without ids are numbered from 0, and {self.job.out.location} has those ids already. "
                "Pass a table or dict with ids of your own, or choose another output."
            ) from None

    def _forget(self, corpus: Corpus) -> None:
        """Forget the rows of files that were read again, and keep those of the files in the same shards."""
        kept, stale = [], {}
        before = sum(entry.shard.documents for entry in self.entries)
        for entry in self.entries:
            origin, runs = entry.partition, entry.shard.origins
            sources = {
                place: mark for place, mark in origin["sources"].items() if place not in corpus.sources
            }
            if len(sources) == len(origin["sources"]) or _disjoint(origin["where"], self._where):
                kept.append(entry)
            elif sources:
                if not _is_traced(entry.shard):
                    raise InputError(
                        "A file of --counts input has changed, and its rows cannot be told from the others'. "
                        "Add --overwrite, and transform all of the files."
                    )
                gone = [place in corpus.sources for place, _ in runs]
                stale[len(kept)] = np.flatnonzero(np.repeat(gone, [n for _, n in runs]))
                kept.append(replace(entry, partition=origin | {"key": None, "sources": sources}))
        self.entries = kept
        self._drop(stale, superseded=False)
        self.replaced = before - sum(entry.shard.documents for entry in self.entries)

    def _drop_repeated_ids(self) -> None:
        """Files count in the order of their first arrival: a corrected old day must not undo a later one."""
        job, runs = self.job, []
        for i, entry in enumerate(self.entries):
            shard, start = entry.shard, 0
            for place, n in shard.origins if _is_traced(shard) else [("", shard.documents)]:
                if n:
                    runs.append((self._ranks.get(place, [entry.number, 0]), i, start, start + n))
                start += n
        spans: list[list[int]] = []
        for _, i, start, stop in sorted(runs):
            if spans and (spans[-1][0], spans[-1][2]) == (i, start):
                spans[-1][2] = stop
            else:
                spans.append([i, start, stop])
        sentences = job.settings.unit == "sentence"
        whole = [task(document_ids, job.out.location, entry.shard, sentences) for entry in self.entries]
        ids = [task(_slice, whole[i], start, stop) for i, start, stop in spans]
        stale = superseded(job.runtime, ids, sum(stop - start for _, start, stop in spans), job.settings)
        shifted = [(i, task(np.add, rows, at)) for (i, at, _), rows in zip(spans, stale, strict=True) if rows]
        by_entry = groupby(sorted(shifted, key=lambda pair: pair[0]), lambda pair: pair[0])
        self._drop({i: task(concatenate, Stream(rows for _, rows in pairs)) for i, pairs in by_entry}, True)

    def _drop(self, stale: dict[int, Any], superseded: bool) -> None:
        """`stale` has, for some of the entries, the documents to drop."""
        out = self.job.out
        nodes = [
            task(_rewrite, out.location, self.entries[i].shard, rows, out.generation, superseded)
            for i, rows in stale.items()
        ]
        for i, shard in zip(stale, self.job.runtime.compute(nodes), strict=True):
            self.entries[i] = replace(self.entries[i], shard=shard, parts=[])


def _disjoint(earlier: dict[str, list[str]], now: dict[str, list[str]]) -> bool:
    """Whether two filters choose different rows of a file, as `day=1` and `day=2` do."""
    return any(set(values).isdisjoint(now[name]) for name, values in earlier.items() if name in now)


def _is_traced(shard: Shard) -> bool:
    return sum(n for _, n in shard.origins) == shard.documents


def _slice(ids: pa.ChunkedArray, start: int, stop: int) -> pa.ChunkedArray:
    return ids[start:stop]


def _rewrite(folder: Location, shard: Shard, stale: np.ndarray, generation: str, superseded: bool) -> Shard:
    rows, cells = shards.read_rows(folder, shard), shards.read_cells(folder, shard)
    stays = np.ones(shard.documents, bool)
    stays[stale] = False
    origins = shards.origins_of(shard.origins, stays)
    if shard.rows != shard.documents:
        stays = stays.repeat(np.diff(shards.first_rows(rows), append=shard.rows))
    lengths = cells.row_lengths
    in_use = stays.repeat(lengths)
    return shards.write(
        folder,
        digest(shard.name, generation),
        rows.filter(arrays.to_arrow(stays)),
        Csr(arrays.offsets_of(lengths[stays]), cells.indices[in_use], cells.data[in_use]),
        shards.read_tally(folder, shard),  # only its keys are of use here, and spare ones do no harm
        rejects=shards.read_rejects(folder, shard),
        documents=shard.documents - len(stale),
        filtered=shard.filtered,
        superseded=shard.superseded + len(stale) * superseded,
        origins=origins,
    )
