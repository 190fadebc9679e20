"""Reading a model as any user can, and making corpora."""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measure import measure

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "data_samples"
LETTERS, BANKS, DEMO = (SAMPLES / f"{name}.csv" for name in ("letters", "banks", "demo"))


class Written:
    """The files of a model or a transform, read with Arrow alone."""

    def __init__(self, folder, model=None):
        self.folder, self.model = Path(folder), model
        self.manifest = json.loads((self.folder / "manifest.json").read_text(encoding="utf-8"))
        self.documents = pq.read_table(self.folder / "documents", partitioning=None)

    @property
    def terms(self):
        return pq.read_table(self.folder / "terms").sort_by("term")

    @property
    def vocabulary(self):
        return self.terms["term"].to_pylist()

    @property
    def spectrum(self):
        return pq.read_table(self.folder / "spectrum.parquet")

    @property
    def values(self):
        return self.spectrum["singular_value"].to_numpy()

    @property
    def ids(self):
        return self.documents["id"].to_pylist()

    @property
    def document_vectors(self):
        return vectors(self.documents)

    @property
    def term_vectors(self):
        return vectors(self.terms)


def vectors(table):
    return table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def assert_same(found, wanted, share=2e-3):
    """Equal, to a share of the largest entry."""
    np.testing.assert_allclose(found, wanted, rtol=0, atol=share * np.abs(wanted).max(initial=0))


def assert_same_model(found, wanted, least=3):
    """The same terms and values and, for components well apart, the same vectors and signs."""
    assert found.vocabulary == wanted.vocabulary
    np.testing.assert_allclose(found.values, wanted.values, rtol=2e-6)
    steps = -np.diff([np.inf, *wanted.values])
    apart = np.flatnonzero(np.minimum(steps[:-1], steps[1:]) > 0.03 * wanted.values[:-1])
    assert len(apart) >= least
    assert_same(found.document_vectors[:, apart], wanted.document_vectors[:, apart])
    assert_same(found.term_vectors[:, apart], wanted.term_vectors[:, apart])


def themed_corpus(seed, n_documents=90, n_terms=60, n_themes=4):
    """Texts of uneven length on themes of uneven size, with a few blank ones. Also their themes' names."""
    rng = np.random.default_rng(seed)
    words = [f"w{i:03}" for i in range(n_terms)]
    tastes = rng.dirichlet(np.full(n_terms, 0.15), n_themes)
    sizes = 0.6 ** np.arange(n_themes)
    themes = rng.choice(n_themes, n_documents, p=sizes / sizes.sum())
    lengths = rng.integers(3, 40, n_documents)
    lengths[3::17] = 0
    texts = [" ".join(rng.choice(words, n, p=tastes[t])) for t, n in zip(themes, lengths, strict=True)]
    return texts, [f"theme{t}" for t in themes]


def write_corpus(folder, texts, cuts=(), **columns):
    """Parquet files, with a new one at each row in `cuts`."""
    table = pa.table({"id": range(len(texts)), "text": pa.array(texts, pa.string())} | columns)
    folder.mkdir(parents=True, exist_ok=True)
    for number, (start, stop) in enumerate(itertools.pairwise([0, *cuts, len(texts)])):
        pq.write_table(table[start:stop], folder / f"part-{number:03}.parquet")
    return folder


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def measured_fit(*arguments):
    return measure([sys.executable, "-m", "lsa_dask", "fit", *map(str, arguments)])
