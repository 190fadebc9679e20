"""Folds texts that are already in this process into a model's space."""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import text
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import even_bounds
from lsa_dask.matrix.keys import Keys, partitions_of
from lsa_dask.matrix.projection import Excerpt, Subspace, TermSpace, excerpt, joined
from lsa_dask.matrix.tally import in_hash_order
from lsa_dask.runtime import Progress, task
from lsa_dask.runtime.local import default_memory, local_runtime
from lsa_dask.runtime.progress import log
from lsa_dask.settings import Settings
from lsa_dask.store.model import StoredModel

_BATCH_BYTES = 16 << 20


class Encoder:
    """Keeps the terms in memory from their first use if they fit, or else reads the partitions it needs."""

    def __init__(self, model: StoredModel) -> None:
        self.model = model
        # A model that has no bytes to read holds its partitions itself.
        self._keeps = 0 < model.space_bytes <= default_memory() // 2
        self._kept: TermSpace | None = None
        self._reading = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model,)

    def count(self, texts: pa.Array) -> tuple[Csr, Keys]:
        return in_hash_order(text.count(texts, self.model.lexicon))[:2]

    def subspace(self, keys: Keys) -> Subspace:
        return Subspace(len(keys.hashes), self._excerpts(keys), self.model.weighting, self.model.frame)

    def transform(self, texts: pa.Array) -> np.ndarray:
        """Vectors as the model writes them. A long list is split between threads."""
        n_batches = min(len(texts), 1 + (texts.nbytes + 4 * self.model.k * len(texts)) // _BATCH_BYTES)
        batches = [texts]
        if n_batches > 1:
            batches = [texts[start:stop] for start, stop in pairwise(even_bounds(len(texts), n_batches))]
        vectors, tokens, unknown = zip(*_in_threads(self._transform, batches), strict=True)
        if any(unknown):
            log.info("%.1f%% of the words are unknown to the model.", 100 * sum(unknown) / sum(tokens))
        return np.concatenate(vectors) if len(vectors) > 1 else vectors[0]

    def _transform(self, texts: pa.Array) -> tuple[np.ndarray, float, float]:
        cells, keys = self.count(texts)
        space = self.subspace(keys)
        vectors, _ = self.model.frame.write_documents(space.fold_in(cells).principal)
        return vectors, float(cells.data.sum()), space.unknown_tokens(cells)

    def _excerpts(self, keys: Keys) -> Iterator[Excerpt]:
        if self._keeps:
            yield excerpt(self._whole_space(), keys)
        else:
            for partition in partitions_of(keys.hashes, len(self.model.term_files)):
                yield excerpt(self.model.read_space(partition), keys)

    def _whole_space(self) -> TermSpace:
        """In one piece, because a look-up costs a short text as much for each partition as for all."""
        with self._reading:
            if self._kept is None:
                self._kept = joined(_in_threads(self.model.read_space, range(len(self.model.term_files))))
            return self._kept


def _in_threads(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    if len(items) == 1:
        return [function(items[0])]
    with local_runtime(Settings(), Progress(), None) as runtime:
        return runtime.compute([task(function, item) for item in items])
