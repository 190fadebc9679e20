"""Many queries at once: from any source that `fit` reads, to one table of ranked ids."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lsa_dask import arrays, corpus, text
from lsa_dask.analysis.retrieval import words
from lsa_dask.analysis.retrieval.collection import Collection, id_text
from lsa_dask.analysis.retrieval.search import rank_documents
from lsa_dask.corpus.columns import listed
from lsa_dask.corpus.source import as_paths
from lsa_dask.errors import InputError
from lsa_dask.runtime import start, task, temporary_folder
from lsa_dask.runtime.progress import log
from lsa_dask.settings import Settings
from lsa_dask.storage import Location

_PARTITION_BYTES = 4 << 20
_MOST_QUERIES = 1 << 14
# A place in a ranking, with those of the rankings that are merged into it and room to sort them.
_PLACE_BYTES = 200


class BatchSearch:
    """Ranks the queries of `source`, a pass over the collection for each group of them that fits memory."""

    def __init__(self, collection: Collection, source: Any, settings: Settings, n: int, blend: bool) -> None:
        self.collection, self.source, self.settings = collection, source, settings
        self.n, self.blend = min(n, collection.n_rows), blend
        self.counts = {"queries": 0, "unanswered_queries": 0, "rejected_rows": 0, "rows": 0}
        self._unanswered: list[str] = []

    def table(self) -> pa.Table:
        return pa.concat_tables(self._results())

    def write(self, output: Location) -> dict[str, Any]:
        self._check(output)

        def write_all(file: BinaryIO) -> None:
            results = self._results()
            first = next(results)
            with pq.ParquetWriter(file, first.schema) as writer:
                writer.write_table(first)
                for table in results:
                    writer.write_table(table)
            self._check(output)  # the search may have been long

        if output.is_local:
            output.write_with(write_all)
        else:
            # An object store takes it in one upload, and until then it would have to stay in memory.
            with temporary_folder(self.settings.work_dir) as scratch:
                (file := scratch / "hits.parquet").write_with(write_all)
                with output.explained("write"):
                    output.make_parent()
                    output.fs.put_file(file.path, output.path)
        return {"model_id": self.collection.model.id, "output": str(output), "counts": self.counts}

    def _check(self, output: Location) -> None:
        if not output.name.lower().endswith((".parquet", ".pq")) or output.is_dir():
            raise InputError(f"The results are one Parquet file, and {output} is not. Try -o hits.parquet.")
        place = _real(output)
        for folder in self.collection.folders:
            if place.startswith(f"{_real(folder)}/"):
                raise InputError(
                    f"{output} is inside {folder}, which holds only its own files. Write elsewhere."
                )
        if place in (_real(Location(path)) for path in as_paths(self.source) or ()):
            raise InputError(f"{output} holds the queries. Write the results to another file.")
        if not self.settings.overwrite and output.exists():
            raise InputError(f"{output} exists. Choose another output, or add --overwrite to replace it.")

    def _results(self) -> Iterator[pa.Table]:
        runtime, marks = self.collection.runtime, {"model_id": self.collection.model.id}
        runtime.budget.require(self.n * _PLACE_BYTES / 4, f"{self.n:,} results of a query", "lower -n")
        for queries in self._read():
            for group in self._groups(queries):
                yield self._answer(group).replace_schema_metadata(marks)
        if not self.counts["queries"]:
            raise InputError("There are no queries in the input. Check it, and any --where.")
        if missed := self.counts["unanswered_queries"]:
            log.warning(
                f"No known word, and so no results, for {missed:,} of {self.counts['queries']:,} queries, "
                f"such as {listed(self._unanswered)}."
            )
        if rejected := self.counts["rejected_rows"]:
            log.warning(f"Skipped {rejected:,} malformed rows of the queries.")

    def _read(self) -> Iterator[pa.Table]:
        """On this machine, since a cluster need not see the file."""
        settings, paths = self.settings, as_paths(self.source) or ()
        optional = [
            name for name, given in (("query", settings.text), ("query_id", settings.id)) if not given
        ]
        is_list = any(str(path).lower().endswith(".txt") for path in paths)
        is_table = bool(settings.text or settings.delimiter or settings.header is not None)
        if is_list and not is_table:
            settings = replace(settings, lines=True)
        elif not settings.lines and not settings.counts:
            settings = replace(settings, text=settings.text or ("query",), id=settings.id or "query_id")
        little = not paths and isinstance(self.source, list | tuple) and len(self.source) <= _MOST_QUERIES
        with temporary_folder(settings.work_dir) as work, start(settings, little=little, local=True) as local:
            planned = corpus.plan(self.source, settings, local, work, _PARTITION_BYTES, optional=optional)
            loads = local.persist([partition.load() for partition in planned.partitions])
            stale: list[Any] = [None] * len(loads)
            if not planned.unique_ids:
                ids = [task(_ids, node) for node in loads]
                stale = corpus.superseded(
                    local, ids, sum(local.compute([task(len, i) for i in ids])), settings
                )
            for node, rows in zip(loads, stale, strict=True):
                [(table, rejected)] = local.compute([task(_queries, node, rows)])
                self.counts["rejected_rows"] += rejected
                yield table

    def _groups(self, queries: pa.Table) -> Iterator[pa.Table]:
        """Halve until the rankings and the vectors of the queries and of their words fit a task."""
        k, room = self.collection.model.k, self.collection.runtime.task_memory / 2
        most_words = queries["text"].nbytes / 4 * self.collection.model.settings.ngrams
        size = len(queries) * (self.n * _PLACE_BYTES + 16 * k) + most_words * 8 * (k + 16)
        if len(queries) > 1 and (size > room or len(queries) > _MOST_QUERIES):
            yield from self._groups(queries[: len(queries) // 2])
            yield from self._groups(queries[len(queries) // 2 :])
        elif len(queries):
            yield queries

    def _answer(self, queries: pa.Table) -> pa.Table:
        bags = words.bags_of(text.count(queries["text"], self.collection.model.lexicon))
        numbers, ranks, rows, scores = rank_documents(self.collection, bags, self.n, self.blend)[0].found()
        missed = np.flatnonzero(np.bincount(numbers, minlength=len(queries)) == 0)
        self._unanswered += [id_text(queries["id"][i].as_py()) for i in missed[: 5 - len(self._unanswered)]]
        for name, more in (
            ("queries", len(queries)),
            ("unanswered_queries", len(missed)),
            ("rows", len(rows)),
        ):
            self.counts[name] += more
        names = self.collection.names(rows)
        first = {"query_id": queries["id"].take(arrays.to_arrow(numbers)), "rank": ranks, "id": names["id"]}
        return arrays.table(
            first | {"score": scores} | {name: names[name] for name in names.column_names[1:]}
        )


def _real(location: Location) -> str:
    return os.path.realpath(location.url) if location.is_local else location.url


def _ids(batch: corpus.Batch) -> pa.ChunkedArray:
    return batch.table["id"]


def _queries(batch: corpus.Batch, stale: np.ndarray | None) -> tuple[pa.Table, int]:
    stays = np.ones(len(batch.table), bool)
    if stale is not None:
        stays[stale] = False
    return batch.table.select(["id", "text"]).filter(arrays.to_arrow(stays)), len(batch.rejects)
