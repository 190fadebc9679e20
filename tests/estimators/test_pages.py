import re
from pathlib import Path

import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import truncated_svd

ROOT = Path(__file__).resolve().parents[2]


def test_the_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    page, names = Path("docs/scikit-learn.md").read_text(encoding="utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["search"].best_score_ > 0.6
    assert names["vectors"].shape == names["lazy"].compute().shape == (300, 20)


def test_the_benchmark_compares_like_with_like(texts, tmp_path, capsys):
    sp.save_npz(tmp_path / "matrix.npz", TfidfVectorizer().fit_transform(texts))
    truncated_svd.main([str(tmp_path / "matrix.npz"), "-k", "5", "--repeats", "1"])
    [ours] = [line for line in capsys.readouterr().out.splitlines() if "lsa-dask" in line]
    assert float(ours.split()[-1]) <= 1e-3
