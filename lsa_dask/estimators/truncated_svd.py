"""`TruncatedSVD`: the solver, for a matrix that the caller has made."""

from collections.abc import Iterable
from typing import Any, Self

import dask
import numpy as np
import scipy.sparse as sp
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from lsa_dask.estimators import chunks
from lsa_dask.estimators.base import Transformer, map_parts, padded, warn_of_error, warn_of_rank
from lsa_dask.estimators.decomposition import decompose, survey
from lsa_dask.estimators.parameters import naming, settings_of
from lsa_dask.estimators.placement import running
from lsa_dask.runtime import constant, task, tree


class TruncatedSVD(Transformer):
    """The leading singular vectors of a sparse matrix, an array, or a Dask array of either, uncentred.

    A matrix in memory is factored on this machine's threads, and a Dask array on the active client, if
    there is one. Its chunks stay on the workers, and its vectors come back as a lazy Dask array.

    Parameters
    ----------
    n_components : the number of columns in the output. Those beyond the matrix's rank are zero.
    tol : the largest relative error of any singular value.
    random_state : seeds the solver's random start.
    workers, memory, work_dir : threads, their memory budget, and a folder for what exceeds it.

    Attributes
    ----------
    components_, singular_values_, explained_variance_, explained_variance_ratio_, n_features_in_,
    feature_names_in_ : as in scikit-learn.
    n_components_ : the number of components that are not zero.
    n_iter_ : the solver's passes over the matrix.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        tol: float = 1e-3,
        random_state: int | np.random.RandomState | None = 0,
        workers: int | None = None,
        memory: int | str | None = None,
        work_dir: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.tol = tol
        self.random_state = random_state
        self.workers = workers
        self.memory = memory
        self.work_dir = work_dir

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of `X`. `y` is ignored."""
        self._fit(X, want_vectors=False)
        return self

    def inverse_transform(self, X: Any) -> Any:
        """The dense rows, in the space of the components, that have these vectors."""
        check_is_fitted(self)
        if not dask.is_dask_collection(X):
            return chunks.project(check_array(X, dtype=chunks.FLOATS), self.components_)
        return _times(_as_array(X), self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fit_transform(self, X: Any, y: Any) -> np.ndarray:
        return _stacked(self._fit(X, want_vectors=True))

    def _fit(self, X: Any, want_vectors: bool) -> list[np.ndarray]:
        parameters, lazy = self.get_params(), dask.is_dask_collection(X)
        X = self._checked(X, reset=True)
        dtype = chunks.float_type(X.dtype)
        with (
            naming(parameters),
            running(settings := settings_of(parameters), None if lazy else X.size) as runtime,
        ):
            matrix = survey(runtime, chunks.row_blocks(X) if lazy else chunks.split(runtime, X))
            found = decompose(runtime, matrix, settings, dtype)
            # Under an inexact SVD, X · V is not U · Σ, so these are projected as `transform` projects.
            axes, unit = constant(found.axes), matrix.totals.norm or 1.0
            vectors = [task(chunks.project, node, axes) for node in matrix.cells]
            spread = tree(chunks.add_moments, [task(chunks.moments_of, node, unit) for node in vectors])
            moments, *blocks = runtime.compute([spread, *(vectors if want_vectors else [])])

        sums = matrix.totals.sums / unit
        total = 1 - sums @ sums / moments.n  # the sum of squares about the mean row, in the same unit
        ratios = moments.squares / total if total > 1e-14 else np.zeros(settings.k)
        self.components_ = found.axes.T
        self.singular_values_ = padded(found.values, settings.k).astype(dtype)
        self.explained_variance_ = (moments.squares / moments.n * unit * unit).astype(dtype)
        self.explained_variance_ratio_ = ratios.astype(dtype)
        self.n_components_, self.n_iter_ = len(found.values), found.passes
        warn_of_rank(self.n_components_, settings.k)
        warn_of_error(found.error, settings.tol)
        return blocks

    def _transform(self, X: Any) -> np.ndarray:
        X, axes = self._checked(X, reset=False), self.components_.T
        if not sp.issparse(X) or X.nnz <= chunks.CHUNK_CELLS:
            return chunks.project(X, axes)
        with running(settings_of(self.get_params() | {"random_state": 0}), X.size) as runtime:
            return _stacked(
                runtime.compute([task(chunks.project, p, axes) for p in chunks.split(runtime, X)])
            )

    def _transform_lazily(self, X: Any) -> Any:
        return _times(self._checked(X, reset=False), self.components_.T)

    def _checked(self, X: Any, reset: bool) -> Any:
        if not dask.is_dask_collection(X):
            # A Dask collection's partitions, which ParallelPostFit passes to `transform`, may be empty.
            return validate_data(
                self, X, accept_sparse="csr", dtype=chunks.FLOATS, reset=reset, ensure_min_samples=int(reset)
            )
        array = _as_array(X)
        validate_data(self, X._meta if hasattr(X, "columns") else array, reset=reset, skip_check_array=True)
        return array


def _as_array(X: Any) -> Any:
    array = X.to_dask_array() if hasattr(X, "to_dask_array") else X
    chunks.check_shape(array)
    return array


def _times(array: Any, axes: np.ndarray) -> Any:
    dtype = chunks.float_type(array.dtype)
    return map_parts(chunks.project, chunks.row_blocks(array), array.chunks[0], axes, axes.shape[1], dtype)


def _stacked(blocks: Iterable[np.ndarray]) -> np.ndarray:
    first, *others = blocks
    return np.concatenate([first, *others]) if others else np.require(first, requirements="W")
