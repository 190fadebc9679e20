"""The sign rule for components in chunks: the largest loading is positive, and near-ties go by name."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_NEAR_TIE = 1e-5
_CACHED_ROWS = 1024

#: By component, the name and loading of a chunk's first row with a largest loading, if it has one.
Leaders = dict[int, tuple[Any, float]]


def peaks_of(chunk: np.ndarray) -> np.ndarray:
    peaks = np.zeros(chunk.shape[1], chunk.dtype)
    for start in range(0, len(chunk), _CACHED_ROWS):
        np.maximum(peaks, np.abs(chunk[start : start + _CACHED_ROWS]).max(axis=0), out=peaks)
    return peaks


def least_of(peaks: Sequence[np.ndarray]) -> np.ndarray:
    """From all chunks' peaks, the size from which a loading counts as a largest."""
    return np.max(peaks, axis=0) * (1 - _NEAR_TIE)


def leaders_of(
    chunk: np.ndarray, peaks: np.ndarray, least: np.ndarray, names: Callable[[np.ndarray], Any]
) -> Leaders:
    """`names` gives those of some rows."""
    leaders = {}
    for j in np.flatnonzero(peaks >= least).tolist():
        tied = np.flatnonzero(np.abs(chunk[:, j]) >= least[j])
        name, row = min(zip(names(tied), tied, strict=True))
        leaders[j] = name, float(chunk[row, j])
    return leaders


def signs_of(leaders: Sequence[Leaders], k: int) -> np.ndarray:
    return np.sign([min(some[j] for some in leaders if j in some)[1] for j in range(k)])
