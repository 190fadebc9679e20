"""Files for `transform` and `--from`, after a fit that was told its files' layout."""

import pytest

from lsa_dask.errors import InputError
from lsa_dask.settings import Settings, inherit, resolve

GROUPS = ("preset", "input", "terms", "space", "output")
TEXTS = ["apple pear", "kiwi plum", "fig lime"]
FITS = {
    "Title\nid;text\n1;apple pear\n2;kiwi plum\n3;fig lime\n": {
        "delimiter": ";",
        "skip_rows": 1,
        "header": True,
    },
    "Title\nid,text\n1,apple pear\n2,kiwi plum\n3,fig lime\n": {"skip_rows": 1},
    "n:verbatim\n1:apple pear\n2:kiwi plum\n3:fig lime\n": {"delimiter": ":", "header": True},
    "id,body\n1,apple pear\n2,kiwi plum\n3,fig lime\n": {"header": True, "text": "body"},
    "apple pear\nkiwi plum\nfig lime\n": {"header": False, "text": "0", "delimiter": "|"},
}
POSITIONAL = {"header": False, "text": "1", "id": "0"}


@pytest.fixture(params=["transform", "refresh"])
def later(request, read):
    def later(path, fitted, **given):
        stored = Settings(**fitted).of(*GROUPS)
        settings = inherit(stored, given) if request.param == "transform" else resolve(given, None, stored)
        return read(path, **vars(settings), optional=[*settings.text, *filter(None, [settings.id])])

    return later


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
@pytest.mark.parametrize("content", FITS)
def test_a_file_like_the_fits_is_read_like_it(later, write, content, name):
    assert later(write(name, content), FITS[content]).texts == TEXTS


@pytest.mark.parametrize("fitted", [fitted for fitted in FITS.values() if fitted.get("header", True)])
def test_files_of_another_layout_lose_nothing(later, write, fitted):
    table = write("t.csv", "id,text\n1,apple pear\n2,kiwi plum\n3,fig lime\n")
    lines = write("t.txt", "\n".join(TEXTS))
    assert later(table, fitted).texts == TEXTS
    assert later(lines, fitted, lines=True).texts == TEXTS
    assert later(lines, fitted).texts == ["\n".join(TEXTS)]


def test_skipped_lines_carry_over_from_lines_and_a_flag_always_holds(later, write):
    lines = write("t.txt", "\n".join(TEXTS))
    assert later(lines, {"lines": True, "skip_rows": 1}).texts == TEXTS[1:]
    assert later(lines, {"skip_rows": 1}, lines=True, skip_rows=1).texts == TEXTS[1:]


def test_a_header_after_a_fit_without_one_is_no_document(later, write):
    rows = "1,apple pear\n2,kiwi plum\n3,fig lime\n"
    assert later(write("a.csv", rows), POSITIONAL).texts == TEXTS
    path = write("b.csv", "id,text\n" + rows)
    with pytest.raises(InputError, match="fitted with --no-header"):
        later(path, POSITIONAL)
    assert later(path, POSITIONAL, header=True).texts == TEXTS
    assert later(path, POSITIONAL, header=False).texts == ["text", *TEXTS]
