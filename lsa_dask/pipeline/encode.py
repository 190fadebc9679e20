"""Folds texts that are already in this process into a model's space."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

from lsa_dask import text
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import even_bounds
from lsa_dask.matrix.keys import Keys, partitions_of
from lsa_dask.matrix.projection import Excerpt, Subspace, excerpt
from lsa_dask.matrix.tally import in_hash_order
from lsa_dask.runtime import Progress, task
from lsa_dask.runtime.local import default_memory, local_runtime
from lsa_dask.runtime.progress import log
from lsa_dask.settings import Settings
from lsa_dask.store.model import StoredModel

_BATCH_BYTES = 16 << 20


class Encoder:
    """Reads a partition of the terms when a text first needs it, and keeps it if all fit in memory."""

    def __init__(self, model: StoredModel) -> None:
        self.model = model
        fits = model.space_bytes <= default_memory() // 2
        self._space = cache(model.read_space) if fits else model.read_space

    def count(self, texts: pa.Array) -> tuple[Csr, Keys]:
        return in_hash_order(text.count(texts, self.model.lexicon))[:2]

    def subspace(self, keys: Keys) -> Subspace:
        return Subspace(len(keys.hashes), self._excerpts(keys), self.model.weighting, self.model.frame)

    def transform(self, texts: pa.Array) -> np.ndarray:
        """Vectors as the model writes them. A long list is split between threads."""
        n_batches = min(len(texts), 1 + (texts.nbytes + 4 * self.model.k * len(texts)) // _BATCH_BYTES)
        if n_batches <= 1:
            batches = [self._transform(texts)]
        else:
            bounds = pairwise(even_bounds(len(texts), n_batches))
            with local_runtime(Settings(), Progress(), None) as runtime:
                batches = runtime.compute([task(self._transform, texts[a:b]) for a, b in bounds])
        vectors, tokens, unknown = zip(*batches, strict=True)
        if any(unknown):
            log.info("%.1f%% of the words are unknown to the model.", 100 * sum(unknown) / sum(tokens))
        return np.concatenate(vectors) if len(vectors) > 1 else vectors[0]

    def _transform(self, texts: pa.Array) -> tuple[np.ndarray, float, float]:
        cells, keys = self.count(texts)
        space = self.subspace(keys)
        vectors, _ = self.model.frame.write_documents(space.fold_in(cells).principal)
        return vectors, float(cells.data.sum()), space.unknown_tokens(cells)

    def _excerpts(self, keys: Keys) -> Iterator[Excerpt]:
        for partition in partitions_of(keys.hashes, len(self.model.term_files)):
            yield excerpt(self._space(partition), keys)
