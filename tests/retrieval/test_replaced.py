"""A loaded model whose folder is overwritten."""

import pytest

import lsa_dask

OLD = ["cats chase mice", "dogs chase cats", "stocks fell", "stocks rose", "mice fell"]
NEW = ["cats sleep", "dogs sleep", "dogs bark", "cats bark"]


def test_it_answers_as_before_or_says_that_it_was_replaced(tmp_path):
    warm = lsa_dask.fit(OLD, tmp_path / "model", k=2)
    hits, cold = warm.search("cats"), lsa_dask.load(tmp_path / "model")
    clusters = cold.cluster(2)
    with pytest.raises(lsa_dask.InputError, match="does not exist"):
        warm.transform(tmp_path / "model" / "absent.csv", tmp_path / "out")
    lsa_dask.fit(NEW, tmp_path / "model", k=2, overwrite=True)
    assert warm.search("cats") == hits
    for ask in (
        lambda: warm.similar(doc=0),
        lambda: cold.search("cats"),
        lambda: cold.transform(["cats"]),
        lambda: cold.topics(2),
        lambda: cold.cluster(2),
        lambda: clusters.predict(["cats"]),
        lambda: cold.plot_terms(),
        lambda: cold.report(tmp_path / "report.html"),
    ):
        with pytest.raises(lsa_dask.InputError, match="replaced since it was loaded"):
            ask()
