"""Imports point one way, down the table of layers in docs/architecture.md."""

import ast
import graphlib
import re

from tests.acceptance.support import ROOT

PACKAGE = ROOT / "lsa_dask"


def ranks():
    section = (
        (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## Layers")[1].split("\n## ")[0]
    )
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return {name: rank for rank, row in enumerate(rows) for name in re.findall(r"`(\w+)/?`", row)}


def imports():
    """The layers that each imports from, inside functions too."""
    found = {}
    for file in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*__.py")):
        layer = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = found.setdefault(layer, set())
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = (prefix + alias.name for alias in node.names)
                used |= {name.split(".")[1] for name in names if name.startswith("lsa_dask.")} - {layer}
    return found


def test_no_layer_imports_from_a_later_one():
    # Modules that the table leaves out are held to the strictest rule, that of its first row.
    rank, found = ranks(), imports()
    assert {layer for layer in found if (PACKAGE / layer).is_dir()} <= set(rank)
    assert [(a, b) for a in found for b in found[a] if rank.get(b, 0) > rank.get(a, 0)] == []
    graphlib.TopologicalSorter(found).prepare()  # no cycle within a row
