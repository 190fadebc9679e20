"""The page in headless Chromium. `visit` fails a test on any request or console message."""

import csv
from itertools import combinations

import numpy as np
import pytest

import lsa_dask
from tests.report.support import BANKS, DEMO, SHOWN, embedded, square, stored


def test_choosing_axes_moves_the_points_and_the_density(visit, demo, sampled_page):
    tab, vectors = visit(sampled_page), stored(demo.documents(), "id")
    grids = embedded(sampled_page)["grids"]
    for across, up in [(0, 1), (13, 2), (2, 13)]:
        tab.choose(across=across, up=up)
        names, xs, ys = zip(*tab.drawn("dots", "m.datum.name, m.x, m.y"), strict=True)
        truth = np.array([vectors[name] for name in names])
        assert len(names) == 120
        assert np.corrcoef(xs, truth[:, across])[0, 1] > 0.9999
        assert np.corrcoef(ys, truth[:, up])[0, 1] < -0.9999
        cells = np.array(tab.drawn("density", "m.bounds.x1, m.bounds.x2, m.bounds.y1, m.bounds.y2"))
        assert len(cells) == np.count_nonzero(square(grids[f"{min(across, up)},{max(across, up)}"]))
        for x, y in zip(xs, ys, strict=True):
            assert ((cells - [x, x, y, y]) * [1, -1, 1, -1] <= 1).all(axis=1).any()
    assert "a random sample of 120 of the 300 documents" in str(tab.drawn("caption", "m.text"))


def test_colours_follow_the_chosen_column_or_analysis(visit, demo, sampled_page):
    tab = visit(sampled_page)
    rows = list(csv.DictReader(DEMO.read_text("utf-8").splitlines()))
    truths = {name: {row["id"]: row[name] for row in rows} for name in ("split", "label")}
    for name, result in (("cluster", demo.cluster()), ("topic", demo.topics())):
        frame = result.documents().compute(scheduler="sync")
        labels = {number: f"{number}: {label}" for number, label in result.labels.items()}
        truths[name] = {i: labels.get(n, "no topic") for i, n in zip(frame["id"], frame[name], strict=True)}
    for name, truth in truths.items():
        tab.choose(colour=name)
        key = {
            (fill, shape): label
            for fill, shape, label in tab.drawn("swatches", "m.fill, m.shape, m.datum.label")
        }
        shown = {i: key[fill, shape] for i, fill, shape in tab.drawn("dots", "m.datum.name, m.fill, m.shape")}
        assert shown == {i: truth[i] for i in shown}
        assert len(set(shown.values())) > 1


def test_finding_hovering_zooming_and_the_dimension_list(visit, demo, sampled_page):
    tab = visit(sampled_page)
    page, (name, snippet, x, y) = (
        tab.page,
        max(tab.drawn("dots", "m.datum.name, m.datum.text, m.x, m.y"), key=lambda m: m[2]),
    )

    def lit():
        return [name for name, opacity in tab.drawn("dots", "m.datum.name, m.opacity") if opacity > 0.5]

    tab.choose(find=name.upper())
    assert lit() == [name]
    assert [name] in tab.drawn("labels", "m.text")
    page.mouse.move(*tab.point(x, y))
    assert snippet in page.inner_text("#tooltip")

    tab.choose(show="terms", find="Planets")
    assert lit() in (["planet"], ["planets"])
    tab.choose(find="zzzz")
    assert "Found 0 documents and 0 terms. Only what is drawn" in page.inner_text("#status")

    tab.choose(find="", show="documents")
    page.mouse.move(*tab.point(x - 30, y - 30))
    page.mouse.down()
    page.mouse.move(*tab.point(x + 20, y + 20), steps=2)
    page.mouse.up()
    tab.settle()
    assert name in lit()
    assert len(lit()) < 60
    page.mouse.dblclick(*tab.point(5, 5))
    tab.settle()
    assert len(lit()) == 120

    (label, x, y), *_ = tab.drawn("swatches", "m.datum.label, m.x, m.y")
    page.mouse.click(*tab.point(x, y))
    tab.settle()
    assert {kept for kept, opacity in tab.drawn("dots", "m.datum.kept[0], m.opacity") if opacity > 0.5} == {
        label
    }

    page.click("#dimension-list button[value='4']")
    tab.settle()
    documents, terms = stored(demo.documents(), "id"), stored(demo.terms(), "term")
    assert page.inner_text("#negative-end b >> nth=0") == min(documents, key=lambda i: documents[i][4])
    assert max(terms, key=lambda t: terms[t][4]) in page.locator("#loadings text").all_text_contents()

    with page.expect_download() as saving:
        page.click("#map + .save button >> nth=0")
    assert saving.value.path().read_bytes().startswith(b"\x89PNG")


def test_every_point_of_a_small_corpus_has_a_label_clear_of_the_others(visit, banks, tmp_path):
    banks.report(tmp_path / "banks.html")
    tab = visit(tmp_path / "banks.html")
    boxes = tab.drawn("labels", "m.text, m.bounds.x1, m.bounds.x2, m.bounds.y1, m.bounds.y2")
    boxes = [box for box in boxes if box[0]]
    assert sorted(box[0] for box in boxes) == sorted(
        [*stored(banks.documents(), "id"), *stored(banks.terms(), "term")]
    )
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[1] or b[2] <= a[1] or a[4] <= b[3] + 1 or b[4] <= a[3] + 1, (a, b)
    assert tab.page.locator("#similarity canvas").count() == 1


def test_users_text_stays_text(visit, awkward, tmp_path):
    awkward.report(tmp_path / "page.html", with_=awkward.discriminant(SHOWN[0]))
    tab = visit(tmp_path / "page.html")
    page = tab.page
    assert page.inner_text("h1") == "<i>{{7*7}}"
    assert page.locator("#colour option").all_text_contents()[:2] == SHOWN[:2]
    tab.choose(show="documents", colour=1)
    assert sorted(text for (text,) in tab.drawn("entries", "m.text")) == sorted(SHOWN)
    for text in SHOWN:
        tab.choose(find=text)
        ((x, y),) = [(x, y) for x, y, hit in tab.drawn("dots", "m.x, m.y, m.datum.hit") if hit]
        page.mouse.move(*tab.point(x, y))
        assert page.text_content("#tooltip b") == text
        assert f"{SHOWN[1]}: {text}" in page.text_content("#tooltip")
        assert text in page.text_content("#about")
    assert page.title() == "<i>{{7*7}} · LSA report"
    assert page.locator("img, i, br").count() == 0
    assert page.locator("script").count() == 3


@pytest.mark.parametrize(
    ("source", "settings", "sample", "points", "phrase"),
    [
        (DEMO, {"k": 1}, 100, 100, "With 1 dimension computed"),
        (DEMO, {"k": 6, "window": 3}, None, 300, "terms × terms within 3 tokens"),
        (BANKS, {"k": 3, "center": True, "snippet": 0}, None, 9, "centred"),
        (
            ["Cats purr. Dogs bark.", "Cats bark. Dogs purr. Oh."],
            {"unit": "sentence"},
            None,
            4,
            "5 sentences",
        ),
        (["just one text"], {"preset": "raw"}, None, 1, "1 document"),
    ],
    ids=["k=1", "window", "centred", "sentences", "one document"],
)
def test_unusual_models_give_a_whole_page(visit, tmp_path, source, settings, sample, points, phrase):
    lsa_dask.fit(source, tmp_path / "model", **settings).report(tmp_path / "page.html", sample=sample)
    tab = visit(tmp_path / "page.html")
    tab.choose(show=0)
    places = np.array(tab.drawn("dots", "m.x, m.y"), float)
    assert places.shape == (points, 2)
    assert np.isfinite(places).all()
    assert bool(tab.drawn("density", "m.x")) == bool(sample)
    assert phrase in " ".join(tab.page.inner_text("body").split())
    assert not {"NaN", "undefined", "null"} & set(tab.page.inner_text("body").split())
    assert tab.page.locator(".plot:empty").count() == 0
