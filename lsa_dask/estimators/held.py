"""A model that outlives its folder: fitted in a temporary one, and then held in memory."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.analysis.vocabulary import read_terms
from lsa_dask.errors import InputError
from lsa_dask.estimators.base import padded
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.projection import TermSpace, excerpt, joined
from lsa_dask.matrix.weights import Weighting
from lsa_dask.pipeline.encode import Encoder
from lsa_dask.pipeline.fit import fit
from lsa_dask.runtime import temporary_folder
from lsa_dask.settings import Settings
from lsa_dask.storage import Location
from lsa_dask.store.model import StoredModel
from lsa_dask.store.vectors import join_slabs, vector_slabs
from lsa_dask.text import Lexicon

_LITTLE_BYTES = 1 << 20


@contextmanager
def temporary_model(source: Any, settings: Settings, shared_dir: str | None) -> Iterator[StoredModel]:
    little = isinstance(source, pa.Table) and source.nbytes <= _LITTLE_BYTES
    with ExitStack() as stack:
        if shared_dir:
            folder = Location(shared_dir) / f"lsa-dask-{os.urandom(8).hex()}"
            stack.callback(folder.remove)
        else:
            folder = stack.enter_context(temporary_folder(settings.work_dir)) / "model"
        try:
            stored = fit(source, folder, settings, None, None, little)
        except InputError as error:
            if str(folder) in str(error):
                error.args = (f"{error} LSA's parameter shared_dir chooses that place.",)
            raise
        yield stored


def read_vectors(stored: StoredModel) -> np.ndarray:
    """The vectors that the fit wrote, which saves parsing its texts again."""
    sizes = {stored.folder / part.file: part.stop - part.start for part in stored.parts}
    slabs = (vector_slabs(file, rows, stored.k, False, "n_terms") for file, rows in sizes.items())
    return join_slabs(chain.from_iterable(slabs), sum(sizes.values()), stored.k, bool)[0]


@dataclass(frozen=True, eq=False, repr=False)
class HeldModel:
    """A model's terms and their names, and all else that folds texts in. `width` is k with any padding."""

    lexicon: Lexicon
    weighting: Weighting
    frame: Frame
    space: TermSpace
    names: pa.Array
    width: int

    @classmethod
    def of(cls, stored: StoredModel, width: int) -> Self:
        space = joined([stored.read_space(partition) for partition in range(len(stored.term_files))])
        names = pa.concat_arrays([read_terms(files) for files in stored.term_files])
        return cls(stored.lexicon, stored.weighting, stored.frame, space, names, width)

    def transform(self, texts: pa.Array, workers: int | None) -> np.ndarray:
        encoder = Encoder(self.lexicon, self.weighting, self.frame, lambda keys: [excerpt(self.space, keys)])
        return encoder.transform(texts, workers)

    def terms(self) -> np.ndarray:
        return np.array(self.names.sort().to_pylist(), object)

    def axes(self) -> np.ndarray:
        """T, with a row for each of `terms`."""
        axes = self.frame.read_terms(self.space.vectors, self.space.lengths)
        return padded(axes[arrays.numbers(pc.sort_indices(self.names))], self.width)
