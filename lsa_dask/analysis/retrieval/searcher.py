"""Where a loaded model answers: from memory on the caller's thread if it can, and otherwise as a job."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext, suppress
from typing import TypeVar

from lsa_dask.analysis.retrieval.collection import Collection
from lsa_dask.analysis.retrieval.shelf import NotKeptError, Shelf
from lsa_dask.runtime import Progress, start
from lsa_dask.runtime.inline import InlineRuntime
from lsa_dask.runtime.local import LocalRuntime
from lsa_dask.settings import Settings
from lsa_dask.storage import Location
from lsa_dask.store.model import StoredDocuments, StoredModel

Answer = TypeVar("Answer")
# One thread scans this many coordinates in about the time that it takes to start a job.
_FEW_COORDINATES = 1 << 27


class Searcher:
    def __init__(self, model: StoredModel) -> None:
        self._model, self._shelf = model, Shelf()
        self._latest: tuple[Settings, Collection] | None = None
        self._sources: dict[Location, set[Hashable]] = {}

    def ask(
        self,
        question: Callable[[Collection], Answer],
        settings: Settings,
        outputs: Sequence[StoredDocuments],
        cache: bool,
        progress: Progress | None,
        brief: bool,
    ) -> Answer:
        """A `brief` question makes one scan, and may be given up and asked again."""
        if brief and cache and progress is None and (latest := self._latest):
            earlier, collection = latest
            if (settings is earlier or settings == earlier) and collection.holds(outputs):
                with suppress(NotKeptError):
                    return question(collection)
        with start(settings, progress) as runtime:
            # What the budget has left beside running tasks and their results.
            self._shelf.allow(runtime.budget.kept // 2 if cache else 0)
            collection, self._latest = Collection(runtime, self._shelf, self._model, outputs), None
            if outputs:
                self._forget_others(collection.sources())
            if isinstance(runtime, LocalRuntime) and collection.n_rows * self._model.k <= _FEW_COORDINATES:
                inline = InlineRuntime(runtime.memory)
                self._latest = settings, Collection(inline, self._shelf.closed(), self._model, outputs)
            with runtime.stage("search") if progress else nullcontext():  # a log line a query would be noise
                return question(collection)

    def _forget_others(self, now: dict[Location, set[Hashable]]) -> None:
        """Drops what these outputs no longer hold and, if room has run out, all of any other output."""
        before = self._sources
        self._sources = after = now if self._shelf.overflowed else before | now
        if gone := set().union(*before.values()).difference(*after.values()):
            self._shelf.forget(gone)
