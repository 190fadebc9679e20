"""What the page holds, against the stored vectors and NumPy."""

import datetime

import numpy as np
import pytest

import lsa_dask
from lsa_dask.report import colours
from tests.report.support import BANKS, DEMO, coordinates, embedded, signals, square, stored


def test_the_density_counts_every_document_on_every_pair(demo, sampled_page):
    vectors = np.array(list(stored(demo.documents(), "id").values()))
    ranges = np.stack([vectors.min(axis=0, initial=0), vectors.max(axis=0, initial=0)], axis=1)
    grids = embedded(sampled_page)["grids"]
    assert len(grids) == 14 * 13 // 2
    misplaced = 0
    for name, packed in grids.items():
        pair, levels = list(map(int, name.split(","))), square(packed)
        counts = np.histogram2d(*vectors[:, pair].T, len(levels), ranges[pair])[0]
        misplaced += np.count_nonzero(levels != np.ceil(np.log2(counts + 1)))
    assert misplaced <= 2 * 13  # rounding may put one coordinate over an edge


def test_the_strongest_documents_are_those_of_the_corpus_and_not_of_the_sample(demo, sampled_page):
    vectors = stored(demo.documents(), "id")
    for j, (positive, negative) in enumerate(embedded(sampled_page)["poles"]):
        ranked = sorted(vectors, key=lambda name: -vectors[name][j])
        assert [name for _, name, _ in positive] == ranked[:4]
        assert [name for _, name, _ in negative] == [n for n in ranked[::-1][:4] if vectors[n][j] < -1e-5]


@pytest.mark.parametrize("written", [{"scaling": "unit", "wide": True}, {"scaling": "none"}])
def test_how_vectors_were_written_and_sharded_changes_nothing(demo, tmp_path, written):
    other = lsa_dask.fit(DEMO, tmp_path / "other", 14, tol=1e-6, **written)
    spec = other.plot_both(color="nothing", sample=50).spec
    assert coordinates(spec).keys() == coordinates(demo.plot_documents(sample=50).spec).keys()
    for term, truth in enumerate([stored(demo.documents(), "id"), stored(demo.terms(), "term")]):
        for name, vector in coordinates(spec, term).items():
            np.testing.assert_allclose(vector[:3], truth[name][:3], atol=5e-3)


def test_a_refreshed_model_is_drawn_on_its_principal_axes(tmp_path):
    old = lsa_dask.fit(DEMO, tmp_path / "old", 6, where="split=train", tol=1e-6)
    new = lsa_dask.fit(DEMO, tmp_path / "new", from_=old, where="split=test")
    assert new.stored.frame.rotation is not None
    spec = new.plot_both(color="nothing").spec
    for term in (0, 1):
        vectors = np.array(list(coordinates(spec, term).values()))
        np.testing.assert_allclose(vectors.T @ vectors, np.diag(new.singular_values**2), atol=0.01)


def test_a_cluster_and_a_tight_budget_give_the_same_page(demo, sampled_page, client, tmp_path, monkeypatch):
    monkeypatch.setattr("lsa_dask.report.density._GROUP_ROWS", 100)
    expected = embedded(sampled_page)
    for settings in ({"scheduler": client.scheduler.address}, {"memory": "420MB", "workers": 1}):
        demo.report(tmp_path / "page.html", sample=120, **settings)
        found = embedded(tmp_path / "page.html")
        assert (found["grids"], found["poles"]) == (expected["grids"], expected["poles"])
        assert found["figures"]["loadings"] == expected["figures"]["loadings"]


def test_a_large_vocabulary_shows_the_commonest_and_the_leading_terms(demo, monkeypatch):
    monkeypatch.setattr("lsa_dask.report.contents.POINTS", 30)
    spec, terms = demo.plot_terms().spec, demo.terms().compute(scheduler="sync")
    expected = set(terms.sort_values(["df", "term"], ascending=[False, True])["term"][:30])
    for column in np.stack(terms["vector"]).T:
        for scores in (column, -column):
            expected |= {
                terms["term"].iloc[i] for i in np.argsort(-scores, kind="stable")[:10] if scores[i] > 0
            }
    assert coordinates(spec, 1).keys() == expected
    assert f"{len(expected)} of the {len(terms)} terms" in signals(spec)["captions"][1]


def test_resolutions_are_marked_where_fit_would_cut(tmp_path):
    models = {r: lsa_dask.fit(BANKS, tmp_path / r, resolution=r) for r in ("low", "medium", "high")}
    marked = models["low"].plot_spectrum().spec["data"][1]["values"]
    assert {each["name"]: each["n"] for each in marked} == {name: model.k for name, model in models.items()}


def test_the_reduction_brings_together_documents_that_share_no_term(banks):
    spec = banks.plot_similarity().spec
    names = signals(spec)["names"]
    cells = {(names[cell["i"]], names[cell["j"]]): cell["cosines"] for cell in spec["data"][0]["values"]}
    before, after = cells["money-1", "money-2"]
    assert before == 0
    assert after > 0.9


def test_many_clusters_are_closed_into_rows_that_still_count_everyone(demo):
    rows = demo.plot_clusters(demo.cluster(130)).spec["data"][0]["values"]
    assert (len(rows), sum(row["size"] for row in rows)) == (100, 300)


@pytest.mark.parametrize("value", [float, int, lambda n: datetime.date.fromordinal(730_000 + n)])
def test_measurements_are_coloured_by_ranges(value):
    found = colours.by_column("x", [*map(value, range(60)), None])
    assert found.groups == [*(n // 10 for n in range(60)), 6]
    assert found.key[-1]["label"] == "missing"


def test_rare_classes_share_a_colour_and_unique_values_get_none():
    found = colours.by_column("x", [f"c{n:02}" for n in range(40) for _ in range(50 - n)] + [float("nan")])
    assert [entry["label"] for entry in found.key[-3:]] == ["c27", "all others", "missing"]
    assert len({(entry["colour"], entry["shape"]) for entry in found.key}) == len(found.key)
    assert colours.by_column("title", [f"t{n}" for n in range(100)]) is None
