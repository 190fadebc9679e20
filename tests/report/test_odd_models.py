"""Models, columns and places that the sample corpora do not have."""

import datetime
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import lsa_dask
from lsa_dask.report import colours, survey
from tests.report.support import BANKS, embedded, signals


def page_of(folder, source, **settings):
    lsa_dask.fit(source, folder / "model", **settings).report(folder / "page.html")
    return (folder / "page.html").read_text("utf-8")


def test_a_dimension_is_not_named_for_terms_that_hardly_count(tmp_path):
    page = page_of(tmp_path, ["love " * 100 + "omg", "fine " * 50], k=2, preset="raw")
    assert '<span class="positive">love</span>' in page


def test_a_picture_of_no_size_is_refused(banks):
    with pytest.raises(lsa_dask.InputError, match="scale must be a number from"):
        banks.plot_spectrum().to_png(0)


def test_word_lists_are_named_without_their_folders(tmp_path):
    (words := tmp_path / "private-folder" / "dull.txt").parent.mkdir()
    words.write_text("the\n")
    page = page_of(tmp_path, BANKS, k=2, stop_words=words)
    assert ("<dd>dull.txt</dd>" in page, "private-folder" in page) == (True, False)


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({"window": 2}, "ppmi for co-occurrences; for documents, log", "nothing was reduced"),
        ({"center": True}, "measured from the mean document", "co-occurrences; for"),
        ({"k": 2}, "Fit with a larger <code>-k", "from the mean document"),
    ],
)
def test_the_page_explains_the_model_that_it_shows(tmp_path, settings, said, unsaid):
    page = page_of(tmp_path, BANKS, **settings)
    assert (said in page, unsaid in page) == (True, False)


def test_two_documents_are_not_told_to_ask_for_more_dimensions(tmp_path):
    page = page_of(tmp_path, ["cats purr loudly", "dogs bark"], preset="raw")
    assert ("With 2 dimensions computed" in page, "Fit with a larger <code>" in page) == (True, False)


def test_a_column_that_is_mostly_one_number_still_gets_six_ranges():
    found = colours.by_column("votes", [0] * 900 + list(range(1, 101)))
    assert Counter(found.groups) == {0: 900, 1: 20, 2: 20, 3: 20, 4: 20, 5: 20}


def test_large_numbers_keep_their_digits():
    found = colours.by_column("x", [0.1 + 0.2, 12345.67, 20240101.0, 20240102.0])
    assert [entry["label"] for entry in found.key] == ["0.3", "12345.67", "20240101", "20240102"]


def test_kept_columns_of_any_type_and_huge_ids(tmp_path):
    ids = [2**64 - 1 - i for i in range(4)]
    kept = {
        "unknown": pa.nulls(4, pa.string()),
        "tags": [["a"], ["a", "b"]] * 2,
        "day": [datetime.date(2020, 1, 2), None] * 2,
    }
    table = pa.table({"id": pa.array(ids, pa.uint64()), "text": ["a b", "b c", "c d", "d d"], **kept})
    page_of(tmp_path, table, preset="raw", text="text", keep=list(kept))
    spec = embedded(tmp_path / "page.html")["figures"]["map"]
    keys = {each["name"]: [entry["label"] for entry in each["key"]] for each in signals(spec)["colourings"]}
    assert (keys["day"], len(keys["tags"]), "unknown" in keys) == (["2020-01-02", "missing"], 2, False)
    assert {row["name"] for row in spec["data"][0]["values"] if not row["term"]} == set(map(str, ids))


def test_dates_past_the_year_9999_and_columns_named_like_analyses(tmp_path):
    days = pa.array([0, 0, 3_000_000, None], pa.int32()).cast(pa.date32())
    kept = {"day": days, "cluster": list("xxyy"), "topic": list("pqpq")}
    table = pa.table({"text": ["a b", "b c", "c d", "d d"], **kept})
    page_of(tmp_path, table, preset="raw", keep=list(kept))
    colourings = signals(embedded(tmp_path / "page.html")["figures"]["map"])["colourings"]
    keys = {each["name"]: [entry["label"] for entry in each["key"]] for each in colourings}
    assert len(keys) == len(colourings)
    assert set(keys["day"]) == {"1970-01-01", "10183-09-21", "missing"}
    assert keys["cluster"] == ["x", "y"]
    assert keys["cluster (computed)"][0].startswith("1: ")


def test_a_model_and_its_page_on_s3(banks, s3, tmp_path):
    options, url = s3.storage_options, f"{s3.url}/page.html"
    s3.fs.put(f"{banks.path}/", f"{s3.name}/model", recursive=True)
    model = lsa_dask.load(f"{s3.url}/model", options)
    s3.fs.pipe(f"{s3.name}/page.html", b"mine")
    with pytest.raises(lsa_dask.InputError, match="did not draw it"):
        model.report(url)
    with pytest.raises(lsa_dask.InputError, match="is inside"):
        model.report(f"{s3.url}/model/page.html")
    model.report(url, overwrite=True)
    (tmp_path / "remote.html").write_bytes(page := s3.fs.cat_file(f"{s3.name}/page.html"))
    banks.report(tmp_path / "local.html")
    assert embedded(tmp_path / "remote.html") == embedded(tmp_path / "local.html")
    assert options["secret"].encode() not in page


@pytest.mark.parametrize("n_rows", [0, 5, 64, 1000, 1024])
def test_the_leading_rows_are_those_of_a_full_sort_ties_included(n_rows):
    values = np.random.default_rng(n_rows).normal(size=(n_rows, 6)).round(1).astype(np.float32)
    values[:, 0], values[:, 1] = 1, np.sort(values[:, 1])
    _, _, found = survey._extremes(values, 4)
    sides = [sign * column for column in values.T for sign in (1, -1)]
    assert found == [sorted((-v, row) for row, v in enumerate(side.tolist()) if v > 0)[:4] for side in sides]
