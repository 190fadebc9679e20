"""What scikit-learn passes as `X`, read as texts. Unlike `fit`'s source, it never names files."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dask
import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from lsa_dask.corpus import as_texts
from lsa_dask.errors import InputError

TEXT, LABEL = "text", "label"


def as_array(X: Any) -> pa.Array:
    X = _column(X)
    if isinstance(X, pa.Array | pa.ChunkedArray) or hasattr(X, "dtype"):
        found = as_texts(X)
    elif isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        found = None
    else:
        found = as_texts(iter(X))  # a list could pass for paths
    if found is None:
        raise InputError(f"X is a {type(X).__name__}. Pass a list, array or Series of texts, such as [text].")
    return found


def as_table(X: Any, y: Any, supervised: bool) -> Any:
    """A source for `fit`: the texts and, if `supervised`, their classes."""
    if supervised and y is None:
        raise InputError('global_weight="mutual-information" needs classes: call fit(X, y).')
    if dask.is_dask_collection(X):
        parts = parts_of(X)[0]
        classes = parts_of(y)[0] if supervised and dask.is_dask_collection(y) else [None] * len(parts)
        if supervised and (len(classes) != len(parts) or classes[0] is None):
            raise InputError("With texts in Dask, y must be a Dask collection with the same partitions.")
        import dask.dataframe as dd

        frames = [dask.delayed(_frame)(*pair) for pair in zip(parts, classes, strict=True)]
        with dask.config.set({"dataframe.convert-string": False}):  # it would turn token lists into text
            return dd.from_delayed(frames, _frame([], [] if supervised else None), verify_meta=False)
    return _table(X, y if supervised else None)


def parts_of(X: Any) -> tuple[list[Delayed], Sequence[float]]:
    """The partitions of a Dask Series, array or bag, and their lengths, which are NaN where unknown."""
    X = _column(X)
    parts = list(X.to_delayed())
    return parts, X.chunks[0] if hasattr(X, "chunks") else [math.nan] * len(parts)


def _column(X: Any) -> Any:
    if getattr(X, "ndim", 2 if hasattr(X, "columns") else 1) == 1:
        return X
    width = len(X.columns) if hasattr(X, "columns") else X.shape[-1] if X.ndim == 2 else 0
    if width != 1:
        raise InputError(
            f"X must be one column of texts, and this {type(X).__name__} has {width}. Select the column, "
            "as in frame['text'], or use a ColumnTransformer. For a matrix of numbers, use TruncatedSVD."
        )
    if isinstance(X, pa.Table):
        return X.column(0)
    return X[X.columns[0]] if hasattr(X, "columns") else X[:, 0]


def _table(X: Any, y: Any) -> pa.Table:
    columns = {TEXT: as_array(X)}
    if y is not None:
        classes = np.asarray(_column(y))
        if classes.shape != (len(columns[TEXT]),):
            raise InputError(f"y has the shape {classes.shape}. Give one class for each of the texts.")
        try:
            columns[LABEL] = pa.array(classes, from_pandas=True).cast(pa.large_string())
        except pa.ArrowException:
            raise InputError(
                "y mixes kinds of values. Give all classes as strings, or all as numbers."
            ) from None
    return pa.table(columns)


def _frame(X: Any, y: Any) -> Any:
    import pandas as pd

    return _table(X, y).to_pandas(types_mapper=pd.ArrowDtype)
