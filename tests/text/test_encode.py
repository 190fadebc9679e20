"""Texts in memory, against a model whose terms lie in several partitions."""

import pickle
import random

import numpy as np
import pyarrow as pa
import pytest

import lsa_dask
from lsa_dask.hashing import hashes
from lsa_dask.matrix.keys import Keys
from lsa_dask.pipeline import encode


@pytest.mark.parametrize("fits_in_memory", [True, False])
def test_vectors_are_those_of_the_fit(tmp_path, monkeypatch, fits_in_memory):
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(30_000)}" for _ in range(200)) for _ in range(300)]
    model = lsa_dask.fit(texts, tmp_path / "model", k=40, min_df=1, workers=2, scaling="unit")
    assert len(model.stored.term_files) > 1
    if not fits_in_memory:
        monkeypatch.setattr(encode, "default_memory", lambda: 0)
    expected = model.vectors().compute()
    np.testing.assert_allclose(model.transform(texts[:1]), expected[:1], atol=1e-5)
    monkeypatch.setattr(encode, "_BATCH_BYTES", 100_000)
    np.testing.assert_allclose(model.transform(texts), expected, atol=1e-5)
    copy = pickle.loads(pickle.dumps(model._encoder))
    np.testing.assert_allclose(copy.transform(pa.array(texts[:2])), expected[:2], atol=1e-5)


@pytest.mark.parametrize("size", [1, 2, 50, 20_000])
def test_keys_are_found_as_in_a_dict(size):
    def keys(numbers):
        strings = pa.array(map(str, numbers), pa.large_string())
        return Keys(hashes(strings), strings).take(hashes(strings).argsort())

    known, wanted = keys(range(size)), keys(range(0, 2 * size, 3))
    places = {key: place for place, key in enumerate(known.strings.to_pylist())}
    expected = [(i, places[key]) for i, key in enumerate(wanted.strings.to_pylist()) if key in places]
    assert list(zip(*known.find(wanted), strict=True)) == expected
