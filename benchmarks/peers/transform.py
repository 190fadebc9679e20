"""Folding in with a pickled scikit-learn pipeline that holds our model's terms, weights and axes."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.call import COMPARED, timed, timed_each
from benchmarks.peers.common import Told, write


def save(model: Path, singular_values: np.ndarray, target: Path) -> None:
    """What the peer's own fit would have pickled, but for the signs, so that results can be compared."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    terms = tables.read(model / "terms", "term", "weight", "vector")
    vectorizer = TfidfVectorizer(dtype=np.float32)
    vectorizer.vocabulary_ = {term: column for column, term in enumerate(terms["term"].to_pylist())}
    vectorizer.idf_ = terms["weight"].to_numpy().astype(np.float32)
    svd = TruncatedSVD(len(singular_values))
    # In this order of memory, a product does not copy the axes.
    svd.components_ = (tables.vectors(terms) / singular_values.astype(np.float32)).T
    target.write_bytes(pickle.dumps(make_pipeline(vectorizer, svd), pickle.HIGHEST_PROTOCOL))


def load(pipeline: str | Path) -> Any:
    with open(pipeline, "rb") as file:
        return pickle.load(file)


def to_folder(pipeline: str, source: str, output: str) -> Told:
    vectors = load(pipeline).transform(tables.stream(source))
    write(output, "documents", id=tables.read(source, "id")["id"], vector=vectors)
    return {}


def transform_all(pipeline: str, source: str) -> Told:
    seconds, vectors = timed(load(pipeline).transform, tables.texts(source))
    return {"seconds": seconds, "vectors": vectors[:COMPARED].tolist()}


def transform_each(pipeline: str, source: str) -> Told:
    loaded = load(pipeline)
    seconds, vectors = timed_each(lambda text: loaded.transform([text]), tables.texts(source)[:COMPARED])
    return {"seconds": seconds, "vectors": np.concatenate(vectors).tolist()}
