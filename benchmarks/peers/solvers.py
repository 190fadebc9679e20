"""Truncated SVDs of a sparse matrix, each with its library's default accuracy."""

from typing import Any, NamedTuple

import numpy as np


class Factors(NamedTuple):
    vectors: np.ndarray  # rows × k: the matrix times the axes
    values: np.ndarray
    axes: np.ndarray  # columns × k


def factor(matrix: Any, k: int, solver: str, center: bool = False) -> Factors:
    if solver == "propack":
        return _propack(_centred(matrix) if center else matrix, k)
    if solver == "gensim":
        return _gensim(matrix, k)
    from sklearn.decomposition import PCA, TruncatedSVD

    svd = PCA(k, svd_solver=solver) if center else TruncatedSVD(k, algorithm=solver)
    vectors = svd.set_params(random_state=0).fit_transform(matrix)
    return Factors(vectors, svd.singular_values_, svd.components_.T)


def preload(solver: str) -> None:
    """Import a solver's library before a timed call."""
    __import__({"propack": "scipy.sparse.linalg", "gensim": "gensim"}.get(solver, "sklearn.decomposition"))


def _propack(matrix: Any, k: int) -> Factors:
    from scipy.sparse.linalg import svds

    left, values, right = svds(matrix, k, solver="propack", random_state=0)
    left *= values
    return Factors(left[:, ::-1], values[::-1], right[::-1].T)


def _centred(matrix: Any) -> Any:
    from scipy.sparse.linalg import aslinearoperator

    mean = np.asarray(matrix.mean(axis=0, dtype=np.float64), matrix.dtype).reshape(1, -1)
    ones = np.ones((matrix.shape[0], 1), matrix.dtype)
    return aslinearoperator(matrix) - aslinearoperator(ones) @ aslinearoperator(mean)


def _gensim(matrix: Any, k: int) -> Factors:
    """Handed a whole sparse matrix, gensim skips its streaming of Python lists."""
    from gensim.models import LsiModel
    from gensim.utils import FakeDict
    from scipy.sparse import csc_matrix

    terms = FakeDict(matrix.shape[1])
    found = LsiModel(csc_matrix(matrix.T), k, terms, dtype=np.float32, random_seed=0).projection
    axes = np.ascontiguousarray(found.u[:, :k], np.float32)
    return Factors(matrix @ axes, found.s[:k], axes)
