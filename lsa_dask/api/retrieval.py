"""Search and similarity."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

import pyarrow as pa

from lsa_dask.analysis.replaced import reading
from lsa_dask.api.space import Path, Space
from lsa_dask.errors import InputError
from lsa_dask.runtime import Progress
from lsa_dask.settings import Settings, values
from lsa_dask.settings.fields import names_in
from lsa_dask.settings.resolve import Config
from lsa_dask.storage import Location
from lsa_dask.store.model import StoredDocuments

if TYPE_CHECKING:
    from lsa_dask.analysis.retrieval.collection import Collection
    from lsa_dask.analysis.retrieval.pairwise import Similarity
    from lsa_dask.analysis.retrieval.searcher import Searcher

Answer = TypeVar("Answer")
Outputs = Path | Sequence[Path] | None


class Retrieval(Space):
    """Every method takes `in_`, outputs of `transform` whose documents join the model's, and the settings
    of how a job runs. Unless `cache` is false, what was read stays in memory as far as `memory` allows."""

    def search(
        self,
        query: str,
        n: int = 10,
        *,
        mode: str = "blend",
        in_: Outputs = None,
        cache: bool = True,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> list[dict[str, Any]]:
        """The `n` best documents, each a dict of its id, score, snippet and kept columns.

        `mode` "lsa" ranks by the cosine alone. A query with no known word raises InputError.
        """
        from lsa_dask.analysis.retrieval.search import search

        if not isinstance(query, str):
            raise InputError(
                f"search takes one string, not {type(query).__name__}. For many, use search_batch."
            )
        n, blend = values.checked("-n", values.whole(1), n), _is_blend(mode)
        question = partial(search, query=query, n=n, blend=blend)
        return self._ask(question, self._running(settings, config), in_, cache, progress)

    @overload
    def search_batch(self, queries: Any, output: None = None, n: int = ..., **options: Any) -> pa.Table: ...

    @overload
    def search_batch(self, queries: Any, output: Path, n: int = ..., **options: Any) -> dict[str, Any]: ...

    def search_batch(
        self,
        queries: Any,
        output: Path | None = None,
        n: int = 10,
        *,
        mode: str = "blend",
        in_: Outputs = None,
        cache: bool = True,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> pa.Table | dict[str, Any]:
        """The `n` best documents of each query, as a table of query_id, rank, id and score.

        `queries` is any source that `fit` takes, and input settings say how to read it. With `output`, the
        table goes to that Parquet file and a summary is returned.
        """
        from lsa_dask.analysis.retrieval.batch import BatchSearch

        if output is not None and not isinstance(output, str | os.PathLike):
            raise InputError(f"The output must be a path, not {output!r}. Give the number of results as n=.")
        n, blend = values.checked("-n", values.whole(1), n), _is_blend(mode)
        # How the corpus was read, by the model's settings or its job file, says nothing about the queries.
        given = {name: settings.pop(name) for name in names_in("input") if settings.get(name) is not None}
        chosen = Settings(**self._run_settings(settings, config).of("run") | given)

        def question(collection: "Collection") -> pa.Table | dict[str, Any]:
            batch = BatchSearch(collection, queries, chosen, n, blend)
            return batch.table() if output is None else batch.write(Location(output, chosen.storage_options))

        return self._ask(question, chosen, in_, cache, progress, brief=False)

    def similar(
        self,
        *,
        term: str | None = None,
        doc: Any = None,
        to: str | None = None,
        n: int = 10,
        mode: str | None = None,
        min_df: int | None = None,
        sentence: int | None = None,
        in_: Outputs = None,
        cache: bool = True,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> list[dict[str, Any]]:
        """The `n` terms or documents nearest to a `term` or to the document with the id `doc`.

        `to` is "terms" or "documents", by default the same kind. `min_df` leaves out rarer terms; `mode` is
        that of `search`, for documents. In a model of sentences, `sentence` chooses one.
        """
        from lsa_dask.analysis.retrieval import similar

        if (term is None) == (doc is None):
            raise InputError("Give either a term (--term) or a document's id (--doc).")
        to = values.checked(
            "--to", values.one_of("terms", "documents"), to or ("terms" if doc is None else "documents")
        )
        n, blend = values.checked("-n", values.whole(1), n), _is_blend(mode or "blend")
        if mode is not None and to == "terms":
            raise InputError("--mode applies to a list of documents. Drop it, or add --to documents.")
        if min_df is not None:
            min_df = values.checked("--min-df", values.whole(1), min_df)
            if to != "terms":
                raise InputError("--min-df applies to a list of terms. Drop it, or add --to terms.")
        if sentence is not None:
            sentence = values.checked("--sentence", values.whole(0), sentence)
            if doc is None or self.settings.unit != "sentence":
                raise InputError(
                    "--sentence applies to --doc in a model fitted with --unit sentence. Drop it."
                )

        def question(collection: "Collection") -> list[dict[str, Any]]:
            if doc is None and to == "terms":
                return similar.terms_near_term(collection, str(term), n, min_df)
            if doc is None:
                return similar.documents_of_term(collection, str(term), n, blend)
            if to == "terms":
                return similar.terms_of_document(collection, doc, sentence, n, min_df)
            return similar.documents_near_document(collection, doc, sentence, n, blend)

        return self._ask(question, self._running(settings, config), in_, cache, progress)

    def similarity(
        self,
        ids: Iterable[Any],
        *,
        in_: Outputs = None,
        cache: bool = True,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> "Similarity":
        """The cosines between these documents: `.before` the reduction and `.after` it, as square arrays."""
        from lsa_dask.analysis.retrieval.pairwise import pairwise

        if isinstance(ids, pa.Array | pa.ChunkedArray):
            ids = ids.to_pylist()
        if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) or not (chosen := list(ids)):
            raise InputError("similarity takes a list of document ids, such as [first, second].")
        return self._ask(partial(pairwise, ids=chosen), self._running(settings, config), in_, cache, progress)

    def _ask(
        self,
        question: Callable[["Collection"], Answer],
        settings: Settings,
        in_: Outputs,
        cache: bool,
        progress: Progress | None,
        brief: bool = True,
    ) -> Answer:
        paths: Any = in_ if isinstance(in_, list | tuple) else () if in_ is None else [in_]
        folders = dict.fromkeys(Location(path, settings.storage_options) for path in paths)
        outputs = [StoredDocuments(folder) for folder in folders]
        with reading(self.stored):
            return self._searcher.ask(question, settings, outputs, cache, progress, brief)

    def _running(self, given: dict[str, Any], config: Config) -> Settings:
        """Checking every setting again would take longer than a query."""
        return self._run_settings(given, config) if given or config is not None else self._usual_settings

    @cached_property
    def _usual_settings(self) -> Settings:
        return self._settings({}, None)

    @cached_property
    def _searcher(self) -> "Searcher":
        from lsa_dask.analysis.retrieval.searcher import Searcher

        return Searcher(self.stored)


def _is_blend(mode: str) -> bool:
    return values.checked("--mode", values.one_of("blend", "lsa"), mode) == "blend"
