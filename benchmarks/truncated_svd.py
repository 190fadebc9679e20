"""`lsa_dask.TruncatedSVD` beside scikit-learn's: `fit_transform` of one tf-idf matrix, in one process.

python -m benchmarks.truncated_svd CORPORA/prose
"""

import argparse
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow.parquet as pq
import scipy.sparse as sp
from sklearn import decomposition
from sklearn.feature_extraction.text import TfidfVectorizer

import lsa_dask
from benchmarks.cases import ARPACK
from benchmarks.report import worst_error
from lsa_dask.cli.terminal import show, table

OURS = "lsa-dask"
ESTIMATORS = {
    OURS: lsa_dask.TruncatedSVD,
    "scikit-learn randomized": partial(decomposition.TruncatedSVD, random_state=0),
    ARPACK: partial(decomposition.TruncatedSVD, algorithm="arpack", random_state=0),
}


def read_matrix(path: Path) -> sp.csr_matrix:
    if path.suffix == ".npz":
        return sp.load_npz(path)
    texts = pq.read_table(path, columns=["text"])["text"].to_pylist()
    return TfidfVectorizer(min_df=2, dtype=np.float32).fit_transform(texts)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="Parquet with a text column, or a SciPy .npz matrix")
    parser.add_argument("-k", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    args = parser.parse_args(argv)
    matrix = read_matrix(args.corpus)
    ESTIMATORS[OURS](args.k).fit_transform(matrix)  # fills the kernel cache

    times: dict[str, list[float]] = {name: [] for name in ESTIMATORS}
    values = {}
    for _ in range(args.repeats):
        for name, make in ESTIMATORS.items():
            svd, start = make(args.k), time.perf_counter()
            svd.fit_transform(matrix)
            times[name].append(time.perf_counter() - start)
            values[name] = svd.singular_values_

    peer = min(median(runs) for name, runs in times.items() if name != OURS)
    rows = [
        [
            name,
            f"{median(runs):.2f}",
            f"{min(runs):.2f}-{max(runs):.2f}",
            f"{peer / median(runs):.2f}x",
            f"{worst_error(values[name], values[ARPACK]):.1e}",
        ]
        for name, runs in times.items()
    ]
    show([f"{matrix.shape[0]:,} x {matrix.shape[1]:,}, {matrix.nnz:,} cells, k = {args.k}", ""])
    show(table(rows, ["job", "seconds", "range", "speed-up", "worst σ error"], "<>>>>"))


if __name__ == "__main__":
    main()
