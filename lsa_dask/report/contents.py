"""What a page or figure shows of a model. Each part is computed when it is first needed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.analysis.clusters import Clusters, find_clusters
from lsa_dask.analysis.discriminant import Discriminant
from lsa_dask.analysis.documents import Vectors, parts_of, schema_of
from lsa_dask.analysis.job import Call
from lsa_dask.analysis.result import Result
from lsa_dask.analysis.retrieval.collection import Collection
from lsa_dask.analysis.retrieval.pairwise import Similarity, pairwise
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.analysis.topics import Topics, find_topics
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import unit
from lsa_dask.report import colours, density, survey
from lsa_dask.report.colours import Colouring
from lsa_dask.report.text import plain
from lsa_dask.runtime import Runtime, start, task
from lsa_dask.runtime.cluster import connect

R = TypeVar("R", bound=Result[Any])

POINTS = 5000
MOST_POINTS = 50_000
MOST_COMPARED = 60
MOST_COLUMNS = 12
_COORDINATES = 600_000  # of each kind of point, at some four bytes each on the page


@contextmanager
def gather(call: Call, results: Sequence[Result[Any]], sample: int | None) -> Iterator["Contents"]:
    """All the steps share one connection, so that --cluster starts one cluster."""
    with ExitStack() as stack:
        if client := stack.enter_context(connect(call.settings)):
            stack.enter_context(client.as_current())
            call = call._replace(settings=replace(call.settings, cluster=None, scheduler=None))
        yield Contents(call, results, sample)


class Contents:
    def __init__(self, call: Call, results: Sequence[Result[Any]], sample: int | None) -> None:
        self.call, self.model, self.results = call, call.model, results
        self.refs = parts_of(self.model)
        self.sentences = self.model.settings.unit == "sentence"
        self.noun = "sentence" if self.sentences else "document"
        self.n_documents = sum(ref.rows_with_terms for ref in self.refs)
        self.n_terms: int = self.model.manifest["counts"]["terms"]
        self._points = min(POINTS, _COORDINATES // self.model.k)
        self._sample = sample or self._points

    @property
    def sampled(self) -> bool:
        return self._sample < self.n_documents

    @cached_property
    def documents(self) -> survey.Survey:
        with self._running("sample") as runtime:
            return survey.of_documents(runtime, self.refs, self._sample, self.sentences)

    @cached_property
    def terms(self) -> survey.Survey:
        with self._running("leading terms") as runtime:
            return survey.of_terms(runtime, self.model, self._points)

    def grids(self, pairs: Sequence[density.Pair]) -> dict[density.Pair, bytes]:
        """None are needed where every document is drawn."""
        if not self.sampled:
            return {}
        documents = self.documents
        with self._running("density") as runtime:
            return density.grids(runtime, self.refs, documents, pairs)

    @cached_property
    def topics(self) -> list[Topics]:
        return self._given(Topics) or [find_topics(self.call)]

    @cached_property
    def clusters(self) -> list[Clusters]:
        return self._given(Clusters) or [find_clusters(self.call)]

    @property
    def discriminants(self) -> list[Discriminant]:
        return self._given(Discriminant)

    @cached_property
    def columns(self) -> list[str]:
        """The kept columns, with that of --label first."""
        own = {"id", "n_terms", "snippet", *(("sentence", "start", "end") if self.sentences else ())}
        names = [name for name in schema_of(self.refs[0]).names if name not in own]
        return sorted(names, key=lambda name: name != self.model.settings.label)

    def scored(self, result: Clusters | Discriminant) -> pa.Table:
        """The result's columns for the drawn documents."""
        directions = unit(self.documents.vectors)[0]
        return result.scorer.of_directions(Vectors(directions, np.ones(len(directions), bool)))

    def colourings(self) -> list[Colouring]:
        """All that there are, the default first."""
        columns = [found for name in self.columns[:MOST_COLUMNS] if (found := self.by_column(name))]
        others = [*map(self.by_cluster, self.clusters), *map(self.by_topic, self.topics)]
        others += map(self.by_prediction, self.discriminants)
        first = self.colouring(None)
        return [first, *(each for each in (*columns, *others, self.uniform()) if each != first)]

    def colouring(self, name: str | None) -> Colouring:
        """By default the first column of a few classes, or else the clusters."""
        if name is None:
            columns = map(self.by_column, self.columns[:MOST_COLUMNS])
            few = (c for c in columns if c and c.complete and len(c.key) < len(c.groups))
            return next(few, None) or self.by_cluster(self.clusters[0])
        if name in self.columns:
            if found := self.by_column(name):
                return found
            raise InputError(f"Hardly any two documents share a value of {name!r}. Colour by another column.")
        if name == "cluster":
            return self.by_cluster(self.clusters[0])
        if name == "topic":
            return self.by_topic(self.topics[0])
        if name == "predicted" and self.discriminants:
            return self.by_prediction(self.discriminants[0])
        if name == "nothing":
            return self.uniform()
        choices = [*self.columns, "cluster", "topic", *["predicted"] * bool(self.discriminants), "nothing"]
        raise InputError(
            f"Cannot colour by {name!r}. Choose from {', '.join(map(repr, choices))}, or fit with --keep."
        )

    def uniform(self) -> Colouring:
        return colours.uniform(len(self.documents.rows), f"{self.noun}s")

    def by_column(self, name: str) -> Colouring | None:
        return colours.by_column(name, [record[name] for record in self.documents.records])

    def by_cluster(self, clusters: Clusters) -> Colouring:
        values = self.scored(clusters)["cluster"].to_pylist()
        return colours.by_groups(self.name(clusters, "cluster"), values, _numbered(clusters), "none")

    def by_topic(self, topics: Topics) -> Colouring:
        rows = self.documents.rows
        shares = np.split(rows, rows.searchsorted([ref.first for ref in self.refs[1:]]))
        with self._running("topics of the sample") as runtime:
            parts = zip(topics.tables(runtime), shares, self.refs, strict=True)
            found = runtime.compute([task(_topics, t, own - ref.first) for t, own, ref in parts if len(own)])
        values = [topic for part in found for topic in part]
        return colours.by_groups(self.name(topics, "topic"), values, _numbered(topics), "no topic")

    def by_prediction(self, discriminant: Discriminant) -> Colouring:
        name = self.name(discriminant, f"predicted {discriminant.manifest['options']['label']}")
        largest = sorted(discriminant.records, key=lambda each: -each["size"])[: colours.MOST_GROUPS]
        labels = {label: colours.shown_as(label) for label in sorted(each["label"] for each in largest)}
        return colours.by_groups(name, self.scored(discriminant)["predicted"].to_pylist(), labels, "none")

    def name(self, result: Result[Any], noun: str) -> str:
        """With its folder's name, if there are several of its kind, and never that of a kept column."""
        if len(self._given(type(result))) > 1:
            noun = f"{noun} ({result.folder.name if result.folder else result.id[:6]})"
        return plain(f"{noun} (computed)" if noun in self.columns else noun)

    @cached_property
    def similarity(self) -> Similarity | None:
        """Of all documents, if they are few. Sentences count together as their document."""
        ids = [] if self.sampled else list(dict.fromkeys(record["id"] for record in self.documents.records))
        if not 2 <= len(ids) <= MOST_COMPARED:
            return None
        with self._running("similarity") as runtime:
            return pairwise(Collection(runtime, Shelf(), self.model), ids)

    def _given(self, kind: type[R]) -> list[R]:
        return [result for result in self.results if isinstance(result, kind)]

    @contextmanager
    def _running(self, stage: str) -> Iterator[Runtime]:
        with start(self.call.settings, self.call.progress) as runtime, runtime.stage(stage):
            runtime.check_access([self.model.folder / "manifest.json"], [])
            yield runtime


def _numbered(result: Topics | Clusters) -> dict[int, str]:
    return {number: plain(f"{number}: {label}") for number, label in result.labels.items()}


def _topics(table: pa.Table, rows: np.ndarray) -> list[int | None]:
    return table["topic"].take(arrays.to_arrow(rows)).to_pylist()
