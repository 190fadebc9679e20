"""The manual's pages, and the fenced blocks in them."""

import re
from typing import NamedTuple

from tests.acceptance.support import ROOT

PAGES = ["README.md", "data_samples/README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    line: int
    language: str
    code: str


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    text = read(page)
    return [Block(text.count("\n", 0, found.start(2)), *found.groups()) for found in FENCE.finditer(text)]


def prose(page):
    return FENCE.sub("", read(page))
