"""`fit --from`."""

import shutil

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from scipy.linalg import subspace_angles

import lsa_dask
from tests.acceptance.support import assert_same, snapshot
from tests.production.support import assert_same_space, texts, write, write_day, written

EXACT = {"k": 8, "tol": 1e-6, "shard_size": "25kB"}


def test_only_new_and_changed_files_are_parsed(lake, tmp_path, parsed):
    old = lsa_dask.fit(lake, tmp_path / "old", **EXACT)
    before = snapshot(tmp_path / "old")
    shutil.rmtree(lake / "date=2025-01-01")
    write_day(lake, 3, seed=33)
    write_day(lake, 5, 20, prefix="new")
    parsed()
    new = lsa_dask.fit(lake, tmp_path / "new", from_=tmp_path / "old")
    assert parsed() == ["03", "05"]
    assert snapshot(tmp_path / "old") == before

    report = new.info()["refresh"]
    old_terms, new_terms = (set(written(model, "terms")[0]) for model in (old, new))
    assert report["from"] == old.id and report["aligned"]
    assert report["new_terms"] == len(new_terms - old_terms) > 0
    assert report["removed_terms"] == len(old_terms - new_terms) > 0
    shutil.rmtree(tmp_path / "old")
    new = lsa_dask.load(tmp_path / "new")
    assert_same_space(new, lsa_dask.fit(lake, tmp_path / "fresh", **EXACT))
    parsed()
    lsa_dask.fit(lake, tmp_path / "newer", from_=new)
    assert parsed() == []


@pytest.mark.parametrize(
    ("n_words", "side", "settings"),
    [
        (400, "terms", {}),
        (5000, "documents", {}),
        (400, "terms", {"center": True}),
        (5000, "documents", {"center": True, "scaling": "none", "k": 7}),
        (400, "terms", {"unit": "sentence"}),
        (400, "terms", {"window": 3}),
        (5000, "documents", {"preset": "sas", "min_df": 2, "resolution": "high"}),
    ],
    ids=str,
)
def test_a_chain_of_refreshes_equals_a_fresh_fit_in_the_first_frame(tmp_path, n_words, side, settings):
    lake, settings = tmp_path / "lake", EXACT | settings
    write_day(lake, 1, 600, n_words=n_words)
    first = model = lsa_dask.fit(lake, tmp_path / "1", **settings)
    for day in (2, 3, 4):
        write_day(lake, day, 20, n_words=n_words)
        model = lsa_dask.fit(lake, tmp_path / str(day), from_=model)
    convergence = model.info()["convergence"]
    assert convergence["side"] == side and convergence["passes"] > 1
    assert_same_space(model, lsa_dask.fit(lake, tmp_path / "fresh", **settings))
    before, after = written(first)[1], written(model)[1]
    assert np.linalg.norm(after[: len(before)] - before) < 0.15 * np.linalg.norm(before)

    model.transform(lake, tmp_path / "out")
    assert_same(np.stack(pq.read_table(tmp_path / "out/documents")["vector"].to_numpy()), after, 1e-5)
    if "unit" not in settings:
        assert_same(model.transform(texts(4, 20, n_words)), after[-20:], 1e-5)


def test_the_sas_preset_keeps_its_number_of_dimensions(lake, tmp_path):
    old = lsa_dask.fit(lake, tmp_path / "old", preset="sas", **EXACT)
    write_day(lake, 5, text=[" ".join(f"new{i}" for i in range(300))] * 10)
    fresh = lsa_dask.fit(lake, tmp_path / "fresh", preset="sas", **EXACT)
    new = lsa_dask.fit(lake, tmp_path / "new", from_=old)
    assert new.k == old.k != fresh.k
    n = min(new.k, fresh.k)
    np.testing.assert_allclose(new.singular_values[:n], fresh.singular_values[:n], rtol=2e-6)
    assert_same_space(lsa_dask.fit(lake, tmp_path / "free", from_=old, align=False), fresh)


def test_no_align_gives_the_principal_axes_and_drift_is_the_angle_between_the_spaces(lake, tmp_path):
    old = lsa_dask.fit(lake, tmp_path / "old", **EXACT)
    write_day(lake, 5)
    new = lsa_dask.fit(lake, tmp_path / "new", from_=old, align=False)
    assert_same(written(new)[1], written(lsa_dask.fit(lake, tmp_path / "fresh", **EXACT))[1])
    (old_terms, a), (terms, b) = written(old, "terms"), written(new, "terms")
    padded = np.zeros_like(b)
    padded[np.isin(terms, old_terms)] = a
    angles, report = subspace_angles(padded.astype(float), b.astype(float)), new.info()["refresh"]
    assert not report["aligned"]
    assert report["drift"] == pytest.approx(np.mean(np.sin(angles) ** 2), rel=0.01)
    assert report["largest_angle_degrees"] == pytest.approx(np.degrees(angles.max()), rel=0.01)


def test_in_place(lake, tmp_path, parsed):
    folder = tmp_path / "model"
    lsa_dask.fit(lake, folder, **EXACT)
    write_day(lake, 2, seed=22)
    with pytest.raises(lsa_dask.InputError, match="--overwrite"):
        lsa_dask.fit(lake, folder, from_=folder)
    parsed()
    new = lsa_dask.fit(lake, folder, from_=folder, overwrite=True)
    assert parsed() == ["02"]
    assert_same_space(new, lsa_dask.fit(lake, tmp_path / "fresh", **EXACT))
    after = snapshot(folder)
    assert set(map(str, after)) == {*new.info()["files"], "manifest.json", "_lsa-dask.model"}
    lsa_dask.fit(lake, folder, from_=folder, overwrite=True)
    assert snapshot(folder) == after


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"min_df": 3}, None),
        ({"scaling": "unit"}, "--scaling"),
        ({"normalize": "none"}, "--normalize"),
        ({"k": 9}, "9 dimensions"),
        ({"start_words": [f"w{i}" for i in range(40)]}, "drifted"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refresh_says_when_its_vectors_cannot_stand_in(lake, tmp_path, caplog, change, cause):
    new = lsa_dask.fit(lake, tmp_path / "new", from_=lsa_dask.fit(lake, tmp_path / "old", **EXACT), **change)
    assert_same_space(new, lsa_dask.fit(lake, tmp_path / "fresh", **EXACT | change))
    warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert new.info()["refresh"]["compatible"] == (cause is None)
    assert [cause in warning for warning in warnings] == ([True] if cause else [])
    assert new.info()["notes"] == warnings


@pytest.mark.parametrize(("n_words", "side"), [(1500, "terms"), (12000, "documents")])
def test_a_theme_in_new_words_just_above_the_last_dimension_is_found(tmp_path, n_words, side):
    """m copies of a document of w new words add the singular value √(mw), and change no other."""
    lake, k = tmp_path / "lake", 40
    write_day(lake, 1, 2500, n_words=n_words)
    old = lsa_dask.fit(lake, tmp_path / "old", k=k, preset="raw")
    m, w = min(
        ((m, w) for m in range(10, 100) for w in range(5, 100)),
        key=lambda pair: abs(np.prod(pair) ** 0.5 - 1.03 * old.singular_values[-1]),
    )
    write_day(lake, 9, text=[" ".join(f"new{i}" for i in range(w))] * m)
    new = lsa_dask.fit(lake, tmp_path / "new", from_=old)
    assert new.info()["convergence"]["side"] == side
    wanted = np.sort([*old.singular_values[:-1], (m * w) ** 0.5])[::-1]
    np.testing.assert_allclose(new.singular_values, wanted, rtol=1e-3)
    assert np.linalg.norm(new.transform(["new0"])) == pytest.approx(w**-0.5, rel=0.05)


def test_a_classifier_outlives_a_refresh(corpora, tmp_path):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    posts = pq.read_table(corpora / "newsgroups.parquet")
    train, test = (posts.filter(pc.field("split") == split) for split in ("train", "test"))
    train = train.take(np.random.default_rng(0).permutation(len(train)))
    n, lake = round(len(train) / 1.05), tmp_path / "lake"
    write(lake / "a.parquet", train["text"][:n].to_pylist(), id=range(n))
    old = lsa_dask.fit(lake, tmp_path / "old")
    classifier = LogisticRegression().fit(normalize(written(old)[1]), train["label"][:n].to_numpy())
    write(lake / "b.parquet", train["text"][n:].to_pylist(), id=range(n, len(train)))
    new, unaligned = (lsa_dask.fit(lake, tmp_path / str(a), from_=old, align=a) for a in (True, False))
    before, after, without = (
        classifier.score(normalize(model.transform(test["text"].to_pylist())), test["label"].to_numpy())
        for model in (old, new, unaligned)
    )
    print(f"accuracy {before:.4f}, aligned {after:.4f}, unaligned {without:.4f}; {new.info()['refresh']}")
    assert without < before - 0.05 and after > before - 0.01


def test_an_inherited_encoding_spares_unicode_and_unchanged_files(tmp_path, parsed):
    def save(day, encoding):
        (tmp_path / "lake" / day).mkdir(parents=True)
        (tmp_path / "lake" / day / "a.csv").write_text("text\ncafé crème\ncafé noir\nthé noir\n", encoding)

    save("a", "cp1252")
    old = lsa_dask.fit(tmp_path / "lake", tmp_path / "old", preset="raw", encoding="cp1252")
    save("b", "utf-8"), save("c", "cp1252"), save("d", "utf-16"), parsed()
    new = lsa_dask.fit(tmp_path / "lake", tmp_path / "new", from_=old)
    assert parsed() == ["b", "c", "d"]
    assert written(new, "terms")[0] == ["café", "crème", "noir", "thé"]
    assert old.transform(tmp_path / "lake", tmp_path / "out")["counts"]["unknown_tokens"] == 0
    shutil.rmtree(tmp_path / "lake/d")
    forced = lsa_dask.fit(tmp_path / "lake", tmp_path / "forced", from_=new, encoding="cp1252")
    assert len(written(forced, "terms")[0]) > 4


def test_later_versions_of_an_id_replace_earlier_ones(lake, tmp_path):
    old = lsa_dask.fit(lake, tmp_path / "old", on_duplicate="last", **EXACT)
    write(lake / "date=2025-01-05/part-0.parquet", texts(5, 50), id=range(1000, 1050))
    new = lsa_dask.fit(lake, tmp_path / "new", from_=old)
    assert new.info()["counts"]["documents"] == 600
    assert_same_space(new, lsa_dask.fit(lake, tmp_path / "fresh", on_duplicate="last", **EXACT))
    shutil.rmtree(lake / "date=2025-01-05")
    assert_same_space(lsa_dask.fit(lake, tmp_path / "back", from_=new), old)
