"""Does `--preset sklearn` give TfidfVectorizer's terms and weights, and ARPACK's singular values?"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from scipy.sparse.linalg import svds
from sklearn.feature_extraction.text import TfidfVectorizer

import lsa_dask
from benchmarks.accuracy import worst_error

# Weights may be stored in single precision.
WEIGHT_TOLERANCE = 1e-6


class Check(NamedTuple):
    what: str
    found: float
    limit: float


def compare(corpus: Path, k: int, tol: float) -> list[Check]:
    with tempfile.TemporaryDirectory() as folder:
        model = lsa_dask.fit(corpus, folder, k=k, preset="sklearn", min_df=2, tol=tol)
        values = list(model.singular_values)
        terms = pq.read_table(f"{folder}/terms", columns=["term", "weight"]).to_pydict()

    vectorizer = TfidfVectorizer(min_df=2)
    matrix = vectorizer.fit_transform(pq.read_table(corpus, columns=["text"])["text"].to_pylist())
    exact = np.sort(svds(matrix, k, return_singular_vectors=False, random_state=0))[::-1]

    ours = dict(zip(terms["term"], terms["weight"], strict=True))
    theirs = dict(zip(vectorizer.get_feature_names_out(), vectorizer.idf_.tolist(), strict=True))
    shared = ours.keys() & theirs.keys()
    return [
        Check(f"terms on one side only, of {len(theirs):,}", len(ours.keys() ^ theirs.keys()), 0),
        Check("repeated terms", len(terms["term"]) - len(ours), 0),
        Check("worst weight error", max(abs(ours[t] / theirs[t] - 1) for t in shared), WEIGHT_TOLERANCE),
        Check("worst singular value error", worst_error(values, list(exact)), tol),
    ]
