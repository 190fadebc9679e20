"""k-means and Fisher's discriminant of a model's unit vectors, with scikit-learn."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.preprocessing import normalize

from benchmarks import tables
from benchmarks.peers.common import Told, write


def _unit_rows(model: str) -> tuple[pa.ChunkedArray, np.ndarray]:
    ids, rows = [], []
    for part in tables.parts(f"{model}/documents"):
        table = tables.read(part, "id", "vector", "n_terms")
        has_terms = table["n_terms"].to_numpy() > 0
        ids += table["id"].filter(has_terms).chunks
        rows.append(normalize(tables.vectors(table)[has_terms], copy=False))
    return pa.chunked_array(ids), np.concatenate(rows)


def cluster(model: str, output: str, n: int) -> Told:
    from sklearn.cluster import KMeans

    ids, rows = _unit_rows(model)
    found = KMeans(n, random_state=0, copy_x=False).fit(rows)
    write(output, "documents", id=ids, cluster=found.labels_)
    # Its own inertia is summed in float32, which drifts over millions of rows.
    inertia = 0.0
    for start in range(0, len(rows), 4096):
        gaps = rows[start : start + 4096] - found.cluster_centers_[found.labels_[start : start + 4096]]
        inertia += float(np.vdot(gaps, gaps))
    return {"inertia": inertia}


def discriminant(model: str, labels: str, output: str, solver: str) -> Told:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    ids, rows = _unit_rows(model)
    given = tables.read(labels, "id", "label", "split")
    given = given.take(pc.index_in(ids, given["id"]))
    classes = given["label"].combine_chunks().dictionary_encode()
    actual, test = classes.indices.to_numpy(), pc.equal(given["split"], "test").to_numpy()
    found = LinearDiscriminantAnalysis(solver=solver).fit(rows[~test], actual[~test])
    chances = found.predict_proba(rows)
    predicted = found.classes_[chances.argmax(axis=1)]
    names = classes.dictionary.take(predicted)
    write(output, "documents", id=ids, predicted=names, probabilities=chances, vector=found.transform(rows))
    return {"accuracy": float(np.mean(predicted[test] == actual[test]))}
