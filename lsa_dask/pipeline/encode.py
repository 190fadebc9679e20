"""Folds texts that are already in this process into a model's space."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa

from lsa_dask import text
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import even_bounds
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.keys import Keys, partitions_of
from lsa_dask.matrix.projection import Excerpt, Subspace, TermSpace, excerpt, joined
from lsa_dask.matrix.tally import in_hash_order
from lsa_dask.matrix.weights import Weighting
from lsa_dask.runtime import start, task
from lsa_dask.runtime.local import default_memory
from lsa_dask.runtime.progress import log
from lsa_dask.settings import Settings
from lsa_dask.store.model import StoredModel
from lsa_dask.text import Lexicon

_BATCH_BYTES = 16 << 20
_in_use: WeakValueDictionary[StoredModel, "Encoder"] = WeakValueDictionary()


class StoredTerms:
    """Keeps the terms in memory from their first use if they fit, or else reads the partitions it needs."""

    def __init__(self, model: StoredModel) -> None:
        self._model, self._fits = model, model.space_bytes <= default_memory() // 2
        self._kept: TermSpace | None = None
        self._reading = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model,)

    def __call__(self, keys: Keys) -> Iterator[Excerpt]:
        if self._fits:
            yield excerpt(self._whole_space(), keys)
        else:
            for partition in partitions_of(keys.hashes, len(self._model.term_files)):
                yield excerpt(self._model.read_space(partition), keys)

    def _whole_space(self) -> TermSpace:
        """In one piece, because a look-up costs a short text as much for each partition as for all."""
        with self._reading:
            if self._kept is None:
                self._kept = joined(_in_threads(self._model.read_space, range(len(self._model.term_files))))
            return self._kept


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """`excerpts` gives what the space knows of some keys."""

    lexicon: Lexicon
    weighting: Weighting
    frame: Frame
    excerpts: Callable[[Keys], Iterable[Excerpt]]

    @classmethod
    def of(cls, model: StoredModel) -> "Encoder":
        """One for the model and all its analyses, or each would keep the terms again."""
        return _in_use.setdefault(model, cls(model.lexicon, model.weighting, model.frame, StoredTerms(model)))

    def count(self, texts: pa.Array) -> tuple[Csr, Keys]:
        return in_hash_order(text.count(texts, self.lexicon))[:2]

    def subspace(self, keys: Keys) -> Subspace:
        return Subspace(len(keys.hashes), self.excerpts(keys), self.weighting, self.frame)

    def transform(self, texts: pa.Array, workers: int | None = None) -> np.ndarray:
        """Vectors as the model writes them. A long list is split between threads."""
        nbytes = texts.nbytes + 4 * len(self.frame.sigma) * len(texts)
        n_batches = min(len(texts), 1 + nbytes // _BATCH_BYTES)
        batches = [texts]
        if n_batches > 1:
            batches = [texts[a:b] for a, b in pairwise(even_bounds(len(texts), n_batches))]
        vectors, tokens, unknown = zip(*_in_threads(self._transform, batches, workers), strict=True)
        if any(unknown):
            log.info("%.1f%% of the words are unknown to the model.", 100 * sum(unknown) / sum(tokens))
        return np.concatenate(vectors) if len(vectors) > 1 else vectors[0]

    def _transform(self, texts: pa.Array) -> tuple[np.ndarray, float, float]:
        cells, keys = self.count(texts)
        space = self.subspace(keys)
        vectors, _ = self.frame.write_documents(space.fold_in(cells).principal)
        return vectors, float(cells.data.sum()), space.unknown_tokens(cells)


def _in_threads(
    function: Callable[[Any], Any], items: Sequence[Any], workers: int | None = None
) -> list[Any]:
    if len(items) == 1:
        return [function(items[0])]
    with start(Settings(workers=workers), local=True) as runtime:
        return runtime.compute([task(function, item) for item in items])
