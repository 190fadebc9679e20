"""k-means of a model's unit vectors with scikit-learn: MODEL OUTPUT N SEED."""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize


def main(model: str, output: str, n: str, seed: str) -> None:
    ids, parts = [], []
    for file in sorted(Path(model, "documents").glob("*.parquet")):
        table = pq.ParquetFile(file).read(["id", "vector", "n_terms"])
        has_terms = table["n_terms"].to_numpy() > 0
        vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
        ids += table["id"].filter(has_terms).chunks
        parts.append(normalize(vectors[has_terms], copy=False))
    rows = np.concatenate(parts)
    del parts
    found = KMeans(int(n), random_state=int(seed), copy_x=False).fit(rows)
    pq.write_table(pa.table({"id": pa.chunked_array(ids), "cluster": found.labels_}), output)
    # Its own inertia is summed in float32, which drifts over millions of rows.
    inertia = 0.0
    for start in range(0, len(rows), 4096):
        gaps = rows[start : start + 4096] - found.cluster_centers_[found.labels_[start : start + 4096]]
        inertia += float(np.vdot(gaps, gaps))
    print(json.dumps({"inertia": inertia}))


if __name__ == "__main__":
    main(*sys.argv[1:])
