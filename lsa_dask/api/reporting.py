"""The report, its figures one by one, and the summary in a notebook."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from lsa_dask import extras
from lsa_dask.analysis.replaced import reading
from lsa_dask.api.mining import Mining
from lsa_dask.api.space import Path
from lsa_dask.errors import InputError
from lsa_dask.runtime import Progress
from lsa_dask.settings.resolve import Config
from lsa_dask.storage import Location

if TYPE_CHECKING:
    from lsa_dask.analysis.job import Call
    from lsa_dask.analysis.result import Result
    from lsa_dask.report.contents import Contents
    from lsa_dask.report.figure import Figure


class Reporting(Mining):
    """Dimensions are numbered from 1. The `options` of a plot are those of `report`."""

    def report(
        self,
        output: Path,
        *,
        with_: Any = None,
        sample: int | None = None,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> dict[str, Any]:
        """Write one HTML page that opens offline, and return its place, its size and what it draws.

        `with_` is topics, clusters or a discriminant, or their folder, or a list of such; topics and clusters
        are otherwise computed with defaults. `sample` is the most documents to draw as points.
        """
        from lsa_dask.report.files import check_target
        from lsa_dask.report.page import render

        extras.require("report", "A report")
        started = time.perf_counter()
        call, results, sample = self._request(with_, sample, config, progress, **settings)
        file = Location(output, call.settings.storage_options)
        folders = [self.stored.folder, *(result.folder for result in results if result.folder)]
        if not file.is_dir() and not file.name.lower().endswith((".html", ".htm")):
            raise InputError(f"A report is one HTML file, and {file} is not. Try -o report.html.")
        check_target(file, call.settings.overwrite, folders)
        with _gathered(call, results, sample) as contents:
            page = render(contents).encode()
        check_target(file, call.settings.overwrite)  # it may have been a long wait
        file.write_bytes(page)
        counts = {"documents": contents.n_documents, "drawn_documents": len(contents.documents.records)}
        counts |= {"terms": contents.n_terms, "drawn_terms": len(contents.terms.records)}
        seconds = round(time.perf_counter() - started, 4)
        return {
            "model_id": self.id,
            "output": str(file),
            "bytes": len(page),
            "counts": counts,
            "seconds": seconds,
        }

    def plot_spectrum(self) -> "Figure":
        """Singular values and cumulative variance, with the three resolutions marked."""
        from lsa_dask.report.figures.spectrum import spectrum

        return _figure(spectrum(self.stored.manifest))

    def plot_dimension(self, dimension: int = 1, **options: Any) -> "Figure":
        """The strongest positive and negative terms of a dimension."""
        from lsa_dask.report.figures.spectrum import loadings

        j = self._dimension(dimension)
        with self._contents(**options) as contents:
            return _figure(loadings(contents.terms, [j]))

    def plot_documents(
        self, x: int = 1, y: int | None = None, color: str | None = None, **options: Any
    ) -> "Figure":
        """Documents on two dimensions, coloured by a kept column, "cluster", "topic" or "nothing"."""
        return self._scatter("documents", x, y, color, options)

    def plot_terms(self, x: int = 1, y: int | None = None, **options: Any) -> "Figure":
        """Terms on two dimensions."""
        return self._scatter("terms", x, y, None, options)

    def plot_both(
        self, x: int = 1, y: int | None = None, color: str | None = None, **options: Any
    ) -> "Figure":
        """Documents and terms together."""
        return self._scatter("both", x, y, color, options)

    def plot_topics(self, topics: Any = None, **options: Any) -> "Figure":
        """The sizes and terms of `topics` (a result or its folder), or of the default ones."""
        from lsa_dask.report.figures import groups

        with self._contents_of("topics", topics, options) as contents:
            return _figure(groups.topics(contents.topics[0], contents.noun))

    def plot_clusters(self, clusters: Any = None, **options: Any) -> "Figure":
        """The hierarchy, sizes and terms of `clusters` (a result or its folder), or of the default ones."""
        from lsa_dask.report.figures import groups

        with self._contents_of("cluster", clusters, options) as contents:
            return _figure(groups.hierarchy(contents.clusters[0], contents.noun))

    def plot_discriminant(self, discriminant: Any, **options: Any) -> "Figure":
        """A discriminant's projection (a result or its folder) beside the first two dimensions."""
        from lsa_dask.report.figures import comparisons

        with self._contents_of("discriminant", discriminant, options) as contents:
            if not contents.discriminants:
                raise InputError("plot_discriminant takes what `model.discriminant(label)` returns.")
            return _figure(comparisons.discriminant(contents, contents.discriminants[0]))

    def plot_similarity(self, **options: Any) -> "Figure":
        """Heat maps of the cosines between a small corpus's documents, before and after the reduction."""
        from lsa_dask.report.contents import MOST_COMPARED
        from lsa_dask.report.figures import comparisons

        with self._contents(**options) as contents:
            if not contents.similarity:
                raise InputError(
                    f"The heat maps are for corpora of 2 to {MOST_COMPARED} documents, all of them drawn. "
                    "model.similarity(ids) gives the cosines between any that you choose."
                )
            return _figure(comparisons.similarity(contents, contents.similarity))

    def _repr_html_(self) -> str:
        from lsa_dask.report.summary import summary

        return summary(self.stored.manifest)

    def _scatter(
        self, view: str, x: int, y: int | None, color: str | None, options: dict[str, Any]
    ) -> "Figure":
        from lsa_dask.report.density import pair_of
        from lsa_dask.report.figures.scatter import scatter

        across = self._dimension(x)
        up = int(across == 0) if y is None else self._dimension(y)
        if across == up:
            raise InputError(f"x and y are both dimension {x}. Choose two, or leave y out.")
        with self._contents(**options) as contents:
            if view == "terms":
                return _figure(scatter(contents, [view], [], across, up))
            colouring, pair = contents.colouring(color), pair_of(across, up, self.k)
            return _figure(
                scatter(contents, [view], [colouring], across, up, contents.grids([pair]).get(pair))
            )

    def _dimension(self, number: Any) -> int:
        from lsa_dask.analysis.job import whole_number

        if whole_number(number, "A dimension", 1) > self.k:
            raise InputError(f"There is no dimension {number}: this model has {self.k:,}, numbered from 1.")
        return int(number) - 1

    def _contents(self, **options: Any) -> AbstractContextManager["Contents"]:
        return _gathered(*self._request(**options))

    def _contents_of(
        self, kind: str, given: Any, options: dict[str, Any]
    ) -> AbstractContextManager["Contents"]:
        call, results, sample = self._request(**options | ({} if given is None else {"with_": given}))
        if given is not None and (others := {result.KIND for result in results} - {kind}):
            raise InputError(f"This plot takes a result of `{kind}`, not one of `{others.pop()}`.")
        return _gathered(call, results, sample)

    def _request(
        self,
        with_: Any = None,
        sample: int | None = None,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> tuple["Call", list["Result[Any]"], int | None]:
        from lsa_dask.analysis.job import whole_number
        from lsa_dask.analysis.saved import open_results
        from lsa_dask.report.contents import MOST_POINTS

        if sample is not None and (sample := whole_number(sample, "--sample", 1)) > MOST_POINTS:
            raise InputError(
                f"--sample {sample} is above the limit of {MOST_POINTS:,} points. Ask for fewer."
            )
        call = self._call(None, settings, config, progress)
        given = [] if with_ is None else with_
        return call, open_results(self.stored, given, call.settings.storage_options), sample


@contextmanager
def _gathered(call: "Call", results: list["Result[Any]"], sample: int | None) -> Iterator["Contents"]:
    from lsa_dask.report.contents import gather

    with reading(call.model), gather(call, results, sample) as contents:
        yield contents


def _figure(spec: dict[str, Any]) -> "Figure":
    from lsa_dask.report.figure import Figure

    return Figure(spec)
