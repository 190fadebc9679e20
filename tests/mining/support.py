"""A corpus with planted themes, and dense versions of what the analyses compute."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

FIT = {"k": 12, "keep": ["theme", "split"], "language": "none", "tol": 1e-6}


def planted(themes=range(6), rows=600, seed=0, purity=0.45):
    """Theme t has the words t0w0, t0w1 and so on. The rest of a text is common words and others' words."""
    rng, themes = np.random.default_rng(seed), list(themes)
    zipf, shares = 1 / np.arange(1, 31), np.linspace(2, 1, len(themes))
    chosen = rng.choice(themes, rows, p=shares / shares.sum())

    def text(theme):
        kinds, words = rng.random(n := rng.integers(8, 60)), rng.choice(30, n, p=zipf / zipf.sum())
        return " ".join(
            f"t{theme}w{word}"
            if kind < purity
            else f"t{rng.choice(themes)}w{word}"
            if kind < 0.7
            else f"c{word}"
            for kind, word in zip(kinds, words, strict=True)
        )

    return pd.DataFrame(
        {
            "id": np.arange(rows) + 1000,
            "text": ["" if row % 97 == 5 else text(theme) for row, theme in enumerate(chosen)],
            "theme": [f"t{theme}" for theme in chosen],
            "split": np.where(np.arange(rows) % 3 == 0, "test", "train"),
        }
    )


def read(result):
    return plain(result.documents().compute())


def plain(frame):
    """With NumPy's types, as `pd.read_parquet` gives them."""
    return pa.Table.from_pandas(frame, preserve_index=False).to_pandas(ignore_metadata=True)


def unit_vectors(model):
    """Those of the rows with terms, and which rows they are."""
    documents = read(model)
    has_terms = documents["n_terms"].to_numpy() > 0
    vectors = np.stack(documents["vector"])[has_terms].astype(np.float64)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), has_terms


def counts_of(texts, terms):
    return pd.DataFrame([Counter(text.split()) for text in texts], columns=terms).fillna(0).to_numpy(float)


def dense_varimax(axes):
    """Kaiser's method as textbooks give it: normalise the rows, and turn one pair of columns at a time."""
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    loadings, p, largest = axes / lengths, len(axes), 1.0
    while largest > 1e-10:
        largest = 0.0
        for pair in zip(*np.triu_indices(axes.shape[1], 1), strict=True):
            squares = (loadings[:, pair] @ [1, 1j]) ** 2
            angle = np.angle(np.sum(squares**2) - squares.sum() ** 2 / p) / 4
            loadings[:, pair] = loadings[:, pair] @ [
                [np.cos(angle), -np.sin(angle)],
                [np.sin(angle), np.cos(angle)],
            ]
            largest = max(largest, abs(angle))
    return loadings * lengths


def assert_same(a, b, atol=1e-2):
    assert list(a.columns) == list(b.columns)
    for name in a.columns:
        if isinstance(a[name].iloc[0], np.ndarray):
            np.testing.assert_allclose(
                np.concatenate(list(a[name])), np.concatenate(list(b[name])), atol=atol
            )
        else:
            pd.testing.assert_series_equal(a[name], b[name], atol=atol, rtol=0, check_dtype=False)
