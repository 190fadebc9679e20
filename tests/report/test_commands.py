"""The command, the plots and the notebook summary."""

import os
import re
from html import escape
from xml.etree import ElementTree

import pytest

from lsa_dask import InputError
from lsa_dask.report import bundle
from tests.report.support import SAMPLES, SHOWN, embedded


def texts(figure):
    return {
        "".join(node.itertext()) for node in ElementTree.fromstring(figure.to_svg()).findall(".//{*}text")
    }


def test_given_results_replace_the_defaults(cli, demo, tmp_path):
    demo.cluster(3, "three"), demo.cluster(5, "five"), demo.topics(4, "topics")
    written = cli(
        "report", demo.path, "-o", "page.html", "--with", "three", "five", "--with", "topics", "--json"
    ).json
    figures = embedded(tmp_path / "page.html")["figures"]
    sizes = {
        name: len(figures[name]["data"][0]["values"]) for name in ("clusters-0", "clusters-1", "topics-0")
    }
    assert sizes == {"clusters-0": 3, "clusters-1": 5, "topics-0": 4}
    assert written["bytes"] == (tmp_path / "page.html").stat().st_size
    assert figures["spectrum"] == demo.plot_spectrum().spec
    assert figures["topics-0"] == demo.plot_topics("topics").spec
    assert str(SAMPLES) not in (tmp_path / "page.html").read_text("utf-8")


def test_only_our_own_files_are_replaced_unasked(cli, banks, tmp_path):
    page, picture, figure = tmp_path / "index.html", tmp_path / "photo.png", banks.plot_spectrum()
    page.write_text("mine"), picture.write_text("mine")
    status, _, err = cli("report", banks.path, "-o", page)
    assert (status, page.read_text()) == (2, "mine")
    assert "--overwrite" in err
    assert cli("report", banks.path, "-o", page, "--overwrite").status == 0
    assert cli("report", banks.path, "-o", page).out.endswith(f"{page}\n")
    with pytest.raises(InputError, match="did not draw it"):
        figure.save(picture)
    assert picture.read_text() == "mine"
    figure.save(picture, overwrite=True), figure.save(picture)
    figure.save(tmp_path / "a.svg"), figure.save(tmp_path / "a.svg")
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_bad_requests_are_explained(cli, banks, demo, tmp_path):
    demo.topics(2, "theirs")
    for arguments, cause in [
        (["-o", f"{banks.path}/report.html", "--overwrite"], "is inside"),
        (["-o", tmp_path], "is a folder"),
        (["-o", "report.pdf"], "one HTML file"),
        (["-o", "r.html", "--with", "theirs"], "was made from the model"),
        (["-o", "r.html", "--with", "\x1b[2Jnowhere"], r"\x1b[2Jnowhere does not exist"),
        (["-o", "r.html", "--sample", "0"], "--sample must be"),
    ]:
        status, _, err = cli("report", banks.path, *arguments)
        assert (status, cause in err, "\x1b" in err) == (2, True, False), err
    for call, cause in [
        (lambda: banks.plot_documents(1, 3), "no dimension 3"),
        (lambda: banks.plot_documents(2, 2), "both dimension 2"),
        (lambda: banks.plot_documents(color="lable"), "Choose from 'label'"),
        (lambda: demo.plot_clusters("theirs"), "not one of `topics`"),
        (lambda: demo.plot_similarity(), "2 to 60 documents"),
        (lambda: banks.plot_spectrum().save("a.jpg"), "PNG or SVG"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_every_plot_is_drawn_without_a_browser(banks):
    for figure, expected in [
        (banks.plot_spectrum(), {"Singular value", "high: 2"}),
        (banks.plot_dimension(2), {"Coordinate on dimension 2", "river"}),
        (banks.plot_documents(2, 1), {"money-1", "parade"}),
        (banks.plot_terms(), {"loan", "mud"}),
        (banks.plot_both(color="cluster"), {"money-1", "loan", "cluster"}),
        (banks.plot_topics(), {"Topic and terms"}),
        (banks.plot_clusters(banks.cluster(3)), {"Ward distance"}),
        (banks.plot_discriminant(banks.discriminant("label")), {"Discriminant 2", "river"}),
        (banks.plot_similarity(), {"After: 2 dimensions", "1.00"}),
    ]:
        assert expected <= texts(figure), figure


def test_users_text_stays_text_in_pictures_and_notebooks(awkward):
    assert {text for text in SHOWN if len(text) < 32} <= texts(awkward.plot_documents(color=SHOWN[1]))
    summary = awkward._repr_html_()
    assert set(re.findall(r"</?(\w+)", summary)) == {"div", "p", "b", "table", "tr", "th", "td"}
    assert escape("</script><script>") in summary
    assert "\x1b" not in summary


def test_vega_is_bundled_once_and_needs_no_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    script = bundle.vega()
    assert "vegaEmbed" in script
    monkeypatch.setattr(bundle, "_bundled", lambda: "afresh")
    assert bundle.vega() == script
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert bundle.vega() == "afresh"


@pytest.mark.parametrize("fault", ["empty", "cut", "foreign"])
def test_a_damaged_or_foreign_bundle_is_not_embedded(tmp_path, monkeypatch, fault):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(bundle, "_bundled", lambda: "the first script")
    bundle.vega()
    [file] = (tmp_path / "lsa-dask").iterdir()
    if fault == "foreign":
        monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    else:
        file.write_bytes(file.read_bytes()[: 0 if fault == "empty" else -6])
    monkeypatch.setattr(bundle, "_bundled", lambda: "afresh")
    assert bundle.vega() == "afresh"


def test_no_cache_is_kept_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", "cache")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)  # as for a user who has no home
    monkeypatch.setattr(bundle, "_bundled", lambda: "afresh")
    assert bundle.vega() == "afresh"
    assert not list(tmp_path.iterdir())
