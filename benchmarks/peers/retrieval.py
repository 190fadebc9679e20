"""The ten nearest rows by cosine, in a saved index of our own unit vectors."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import tables
from benchmarks.call import timed, timed_each
from benchmarks.peers.common import Told, write
from benchmarks.peers.transform import load

TOP = 10
Nearest = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)


def save(model: Path, target: Path) -> None:
    target.mkdir()
    for kind, name in (("documents", "id"), ("terms", "term")):
        table = tables.read(model / kind, name, "vector")
        table = table.filter(tables.vectors(table).any(axis=1))
        np.save(target / f"{kind}.npy", _unit(tables.vectors(table)))
        write(target, kind, name=table[name].cast("string"))


def _index(rows: np.ndarray, library: str, n: int = TOP) -> Nearest:
    """A function from unit queries to the scores and rows of their neighbours, best first."""
    if library == "gensim":
        from gensim.similarities import MatrixSimilarity

        # Its own `num_best` would rank by absolute value.
        index = MatrixSimilarity(None, num_features=rows.shape[1], corpus_len=0)
        index.index, step = rows, index.chunksize

        def nearest(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            chunks = (index[queries[at : at + step]] for at in range(0, len(queries), step))
            scores, found = zip(*(_best(row, n) for chunk in chunks for row in chunk), strict=True)
            return np.array(scores), np.array(found)

        return nearest
    from sklearn.neighbors import NearestNeighbors

    # On unit vectors this ranks as the cosine does, and has a much faster kernel.
    neighbours = NearestNeighbors(n_neighbors=n, algorithm="brute", metric="euclidean").fit(rows)

    def closest(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances, found = neighbours.kneighbors(queries)
        return 1 - distances**2 / 2, found

    return closest


def _best(scores: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    found = np.argpartition(scores, -n)[-n:]
    found = found[np.argsort(-scores[found])]
    return scores[found], found


def _searcher(
    index: str, pipeline: str, library: str
) -> Callable[[list[str]], tuple[np.ndarray, np.ndarray]]:
    nearest, project = _index(np.load(f"{index}/documents.npy", "r"), library), load(pipeline).transform
    return lambda queries: nearest(_unit(project(queries)))


def search(index: str, pipeline: str, query: str, library: str) -> Told:
    scores, found = _searcher(index, pipeline, library)([query])
    ids = tables.read(f"{index}/documents", "name")["name"].take(found[0])
    return {"scores": scores[0].tolist(), "ids": ids.to_pylist()}


def search_to_file(index: str, pipeline: str, queries: str, output: str, library: str) -> Told:
    scores, found = _searcher(index, pipeline, library)(tables.texts(queries))
    ids = tables.read(f"{index}/documents", "name")["name"].take(found.ravel())
    query, rank = np.indices(found.shape).reshape(2, -1)
    write(output, "", query_id=query, rank=rank + 1, id=ids, score=scores.ravel())
    return {}


def search_all(index: str, pipeline: str, queries: str, library: str) -> Told:
    texts, ask = tables.texts(queries), _searcher(index, pipeline, library)
    ask(texts[:10])
    seconds, (scores, _) = timed(ask, texts)
    return {"seconds": seconds, "scores": scores[:, 0].tolist()}


def search_each(index: str, pipeline: str, queries: str, library: str) -> Told:
    ask = _searcher(index, pipeline, library)
    seconds, scores = timed_each(lambda query: float(ask([query])[0][0, 0]), tables.texts(queries)[:30])
    return {"seconds": seconds, "scores": scores}


def similar(index: str, kind: str, name: str | int, library: str) -> Told:
    rows, names = np.load(f"{index}/{kind}.npy", "r"), tables.read(f"{index}/{kind}", "name")["name"]
    row = names.index(str(name)).as_py()
    scores, found = _index(rows, library, TOP + 1)(rows[row : row + 1])
    return {"scores": scores[0, 1:].tolist(), "names": names.take(found[0, 1:]).to_pylist()}
