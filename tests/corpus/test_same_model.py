"""The format of a corpus leaves no trace in its model."""

import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import lsa_dask

WORDS = np.array([f"word{a}{b}" for a in "abcdefgh" for b in "xyzé"])
TEXTS = [" ".join(words) for words in np.random.default_rng(0).choice(WORDS, (60, 12))]
FRAME = pd.DataFrame({"text": TEXTS})
CELLS = [(i, word, n) for i, text in enumerate(TEXTS) for word, n in Counter(text.split()).items()]
SAVERS = {
    "t.parquet": FRAME.to_parquet,
    "t.csv": lambda path: FRAME.to_csv(path, sep=";", encoding="utf-16"),
    "t.jsonl.bz2": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.json": lambda path: FRAME.to_json(path, orient="records"),
    "t.xlsx": FRAME.to_excel,
    "lines.txt.gz": lambda path: path.write_bytes(gzip.compress("\n".join(TEXTS).encode())),
    "counts.csv": lambda path: pd.DataFrame(CELLS, columns=["id", "term", "count"]).to_csv(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_singular_values_are_those_of_the_count_matrix(tmp_path, name):
    SAVERS[name](tmp_path / name)
    how = {"lines": name.startswith("lines"), "counts": name.startswith("counts")}
    model = lsa_dask.fit(tmp_path / name, tmp_path / "model", k=4, preset="raw", tol=1e-6, **how)
    dense = np.array([[text.split().count(word) for word in WORDS] for text in TEXTS])
    np.testing.assert_allclose(model.singular_values, np.linalg.svd(dense, compute_uv=False)[:4], rtol=1e-5)
