"""Every weight, normalisation, scaling, resolution and preset against dense NumPy."""

import numpy as np
import pyarrow as pa
import pytest

from tests.acceptance.oracle import GLOBAL_WEIGHTS, LOCAL_WEIGHTS, PRESETS, Oracle
from tests.acceptance.support import assert_same, themed_corpus

CHOICES = {
    "preset": list(PRESETS),
    "local_weight": list(LOCAL_WEIGHTS),
    "global_weight": list(GLOBAL_WEIGHTS),
    "normalize": ["none", "l2", "pivoted"],
    "scaling": ["sigma", "none", "unit"],
    "resolution": ["low", "medium", "high"],
    "center": [False, True],
    "min_df": [1, 2, 5],
}


def check(fit, texts, labels, new_texts, k, shard_size=None, **settings):
    """Hold a fit and a transform to the oracle. Returns how many components could be compared singly."""
    oracle = Oracle(texts, k, labels, **settings)
    table = pa.table({"text": texts, "label": labels})
    found = fit(table, k=k, label="label", tol=1e-6, shard_size=shard_size, **settings)

    terms, spectrum = found.terms, oracle.spectrum
    assert found.vocabulary == oracle.terms
    assert terms["df"].to_pylist() == (oracle.counts > 0).sum(axis=0).tolist()
    assert terms["count"].to_pylist() == oracle.counts.sum(axis=0).tolist()
    assert found.documents["n_terms"].to_pylist() == (oracle.counts > 0).sum(axis=1).tolist()
    np.testing.assert_allclose(terms["weight"], oracle.weights, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(found.values, spectrum.values, rtol=1e-6)
    np.testing.assert_allclose(found.spectrum["variance_ratio"], spectrum.variance_ratios, rtol=1e-5)
    assert not found.document_vectors[~oracle.counts.any(axis=1)].any()
    if spectrum.gap_after_last < 0.01:
        return 0

    # A sign is firm when the largest loading has no close rival of the other sign.
    firm = np.abs(oracle.axes.max(axis=0) + oracle.axes.min(axis=0)) > 1e-2
    apart = firm & (spectrum.gaps > 0.02)
    for written, expect in [
        (found.document_vectors, lambda scaling: oracle.document_vectors(texts, scaling)),
        (found.term_vectors, oracle.term_vectors),
        (found.model.transform(new_texts), lambda scaling: oracle.document_vectors(new_texts, scaling)),
    ]:
        # A vector of almost no length has no direction to speak of.
        lengths = np.linalg.norm(expect("sigma"), axis=1)
        long = lengths > 0.02 * lengths.max()
        ours, theirs = written[long].astype(float), expect(None)[long]
        assert_same(ours[:, apart], theirs[:, apart], 5e-3)
        assert_same(ours @ ours.T, theirs @ theirs.T, 5e-3)
    return apart.sum()


@pytest.mark.parametrize(("name", "value"), [(name, v) for name, values in CHOICES.items() for v in values])
def test_each_choice(fit, name, value):
    texts, labels = themed_corpus(0, n_documents=110)
    assert check(fit, texts[:90], labels[:90], [*texts[90:], "unseen w001"], 4, **{name: value}) >= 2


def test_max_df_applies_before_the_weights(fit):
    texts, labels = themed_corpus(0)
    assert len(Oracle(texts, 4, max_df=20).terms) < len(Oracle(texts, 4).terms)
    assert check(fit, texts, labels, texts[:5], 4, max_df=20) >= 2


@pytest.mark.parametrize("seed", range(30))
def test_random_corpora_and_settings(fit, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(20, 150))
    texts, labels = themed_corpus(seed, n + 10, int(rng.integers(8, 250)), int(rng.integers(2, 7)))
    settings = {name: rng.choice(values).item() for name, values in CHOICES.items() if rng.random() < 0.7}
    shard_size = [None, 700, 3000][rng.integers(3)]
    check(fit, texts[:n], labels[:n], texts[n:], int(rng.integers(1, 30)), shard_size, **settings)


def test_max_terms_keeps_the_commonest(fit):
    texts = [" ".join(f"w{i:03}" for i in range(n)) for n in range(1, 12)]
    found = fit(texts, k=2, max_terms=4, global_weight="idf")
    assert found.vocabulary == ["w000", "w001", "w002", "w003"]
    assert found.manifest["counts"]["dropped_terms"]["max_terms"] == 6
