"""What both transformers share: scikit-learn's protocol, and lazy output for Dask input."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import dask
import numpy as np
from dask.delayed import Delayed
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    import dask.array


class RankWarning(UserWarning):
    """The data has fewer dimensions than `n_components`, so the last columns of the output are zero."""


class _InMemory(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """scikit-learn wraps these two methods for `set_output`."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self._fit_transform(X, y)

    def transform(self, X: Any) -> Any:
        return self._transform(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.singular_values_)


class _Lazy:
    """Comes before that wrapper, which would compute a Dask collection to put it in a pandas frame."""

    def fit_transform(self: Any, X: Any, y: Any = None) -> Any:
        """Fit, and return the vectors of `X` as `transform` does."""
        if dask.is_dask_collection(X):
            return self.fit(X, y).transform(X)
        return _InMemory.fit_transform(self, X, y)

    def transform(self: Any, X: Any) -> Any:
        """A vector for each row of `X`: an array, which is a lazy Dask array if `X` is a Dask collection."""
        check_is_fitted(self)
        if not dask.is_dask_collection(X):
            return _InMemory.transform(self, X)
        vectors = self._transform_lazily(X)
        chosen = getattr(self, "_sklearn_output_config", {})
        if chosen.get("transform", get_config()["transform_output"]) != "pandas":
            return vectors
        import dask.dataframe as dd

        index = X.index if isinstance(X, dd.Series | dd.DataFrame) else None
        return dd.from_dask_array(vectors, columns=list(self.get_feature_names_out()), index=index)


class Transformer(_Lazy, _InMemory):
    """Subclasses give `fit`, `_fit_transform`, `_transform` and `_transform_lazily`."""


def map_parts(
    fn: Callable[[Any, Any], np.ndarray],
    parts: Sequence[Delayed],
    lengths: Sequence[float],
    fitted: Any,
    width: int,
    dtype: Any,
) -> "dask.array.Array":
    """`fn(part, fitted)` for each part, one above the other. `fitted` is in the graph once."""
    import dask.array as da

    shared, meta = dask.delayed(fitted, traverse=False), np.empty((0, 0), dtype)
    return da.concatenate(
        [
            da.from_delayed(dask.delayed(fn)(part, shared), (length, width), meta=meta)
            for part, length in zip(parts, lengths, strict=True)
        ]
    )


def padded(values: np.ndarray, width: int) -> np.ndarray:
    """With zeros along the last axis, up to `width`."""
    missing = width - values.shape[-1]
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)]) if missing else values


def warn_of_rank(rank: int, width: int) -> None:
    if rank < width:
        warnings.warn(
            f"The matrix has rank {rank}, so the last {width - rank} of the {width} components are zero. "
            "Lower n_components to leave them out.",
            RankWarning,
            stacklevel=4,
        )


def warn_of_error(error: float, tol: float) -> None:
    if error > tol:
        warnings.warn(
            f"The solver did not reach tol={tol:g}: singular values may be off by {error:.1e}. "
            "Choose a smaller n_components or a larger tol.",
            ConvergenceWarning,
            stacklevel=4,
        )
