"""A partition of `terms/` as the analyses read it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.keys import Keys
from lsa_dask.storage import Location, read_table
from lsa_dask.store.shards import keys_of

TermFiles = tuple[Location, Location]
_SLAB_ROWS = 4096


class Names(NamedTuple):
    """Terms as users see them, in the order of their keys."""

    keys: Keys
    terms: pa.Array


def read_names(files: TermFiles) -> Names:
    state = read_table(files[1], ["hash", "key", "row"])
    return Names(keys_of(state), arrays.take(read_terms(files), arrays.numbers(state["row"])))


def read_terms(files: TermFiles) -> pa.Array:
    """In the order of the vectors."""
    return arrays.whole(read_table(files[0], ["term"])["term"])


def leading_axes(vectors: np.ndarray, lengths: np.ndarray | None, frame: Frame, n: int) -> np.ndarray:
    """The first n columns of T, from written term vectors."""
    axes = np.empty((len(vectors), n), np.float32)
    for start in range(0, len(axes), _SLAB_ROWS):
        rows = slice(start, start + _SLAB_ROWS)
        axes[rows] = frame.read_terms(vectors[rows], None if lengths is None else lengths[rows])[:, :n]
    return axes
