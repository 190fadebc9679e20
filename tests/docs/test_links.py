import os
import re

import pytest

from tests.acceptance.support import ROOT
from tests.docs.pages import PAGES, prose


def links(page):
    """Each relative link's file, from the root, and its anchor."""
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose(page)):
        yield os.path.normpath(os.path.join(os.path.dirname(page), file)) if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert (ROOT / file).exists(), file
        assert not anchor or anchor in anchors(file), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(PAGES) - {file for file, _ in links("README.md")} == {"README.md"}


def test_nothing_installs_the_project_by_its_name():
    """It is not on PyPI, where that name could be anyone's."""
    files = [ROOT / page for page in PAGES] + [*ROOT.glob("lsa_dask/**/*.py"), *ROOT.glob("*/*.yaml")]
    by_name = re.compile(r"""install ['"]?lsa.dask(?!(\[[\w,]+\])? @)""")
    assert [file for file in files if by_name.search(file.read_text(encoding="utf-8"))] == []
