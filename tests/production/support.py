"""A small lake of themed days, and comparisons that hold whatever the frame."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import lsa_dask
from lsa_dask.runtime import Progress
from tests.acceptance.support import vectors


def texts(seed, n, n_words=400, prefix="w"):
    """Two sentences each, on eight themes of uneven size. Every seed has the same themes."""
    tastes = np.random.default_rng(n_words).dirichlet(np.full(n_words, 0.08), 8)
    rng, sizes = np.random.default_rng(seed), 0.8 ** np.arange(8)
    words = np.array([f"{prefix}{i}" for i in range(n_words)])
    drawn = (rng.choice(words, (2, 15), p=tastes[t]) for t in rng.choice(8, n, p=sizes / sizes.sum()))
    return [" ".join(" ".join(sentence).capitalize() + "." for sentence in pair) for pair in drawn]


def write(path, text, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({**columns, "text": pa.array(text, pa.string())}), path)
    return path


def write_day(lake, day, n=150, seed=None, text=None, **how):
    """Ids are 1000 × day and up."""
    text = texts(day if seed is None else seed, n, **how) if text is None else text
    ids = pa.array(range(1000 * day, 1000 * day + len(text)), pa.int64())
    return write(lake / f"date=2025-01-{day:02}" / "part-0.parquet", text, id=ids).parent


def written(model, folder="documents"):
    """The files' vectors, ordered by id or term, from any store."""
    location = model.stored.folder
    files = [location / name for name in sorted(model.info()["files"]) if name.startswith(f"{folder}/")]
    table = pa.concat_tables(pq.read_table(pa.BufferReader(file.read_bytes())) for file in files)
    table = table.sort_by(table.column_names[0])
    return table[0].to_pylist(), vectors(table)


def assert_same_space(found, wanted, tol=1e-6, share=5e-3):
    """The same rows and terms, singular values within `tol`, and vectors equal after one rotation."""
    np.testing.assert_allclose(found.singular_values, wanted.singular_values, rtol=2 * tol)
    rotation = None
    for folder in ("documents", "terms"):
        (names, a), (wanted_names, b) = written(found, folder), written(wanted, folder)
        assert names == wanted_names
        if rotation is None:
            left, _, right = np.linalg.svd(a.T @ b)
            rotation = left @ right
        assert np.linalg.norm(a @ rotation - b) <= share * np.linalg.norm(b)


class At(Progress):
    """Calls `action` once: as a stage begins or, given `after`, when it has done that much."""

    def __init__(self, stage, action, after=None):
        self.stage, self.action, self.after, self.fired = stage, action, after, False

    def begin(self, stage):
        self._stage = stage
        if self.after is None:
            self._fire()

    def update(self, done, total, detail=""):
        if self.after is not None and done >= self.after:
            self._fire()

    def _fire(self):
        if self._stage == self.stage and not self.fired:
            self.fired = True
            self.action()


def interrupt():
    raise KeyboardInterrupt


def fit_until(stage, *arguments, after=None, **settings):
    try:
        lsa_dask.fit(*arguments, progress=At(stage, interrupt, after), **settings)
    except KeyboardInterrupt:
        return
    raise AssertionError(f"The fit finished without reaching {stage}.")
