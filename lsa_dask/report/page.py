"""Puts the facts, the figures and Vega into one HTML file."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from lsa_dask.report import bundle, density, facts
from lsa_dask.report.contents import MOST_COLUMNS, Contents
from lsa_dask.report.figures import comparisons, groups, scatter, spectrum
from lsa_dask.report.files import MARK
from lsa_dask.report.summary import templates
from lsa_dask.report.text import SNIPPET, name_of, plain
from lsa_dask.version import __version__

_TELLING = 0.02  # of the largest coordinate on a dimension


def render(contents: Contents) -> str:
    with ThreadPoolExecutor(1) as pool:
        library = pool.submit(bundle.vega)
        values = _values(contents)
    assets = files("lsa_dask.report") / "assets"
    own = {name: Markup((assets / f"page.{name}").read_text("utf-8")) for name in ("css", "js")}
    template: jinja2.Template = templates().get_template("page.html")
    return template.render(**values, **own, vega=Markup(library.result()), mark=MARK, version=__version__)


def _values(contents: Contents) -> dict[str, Any]:
    model, manifest, k = contents.model, contents.model.manifest, contents.model.k
    colourings, grids = contents.colourings(), contents.grids(density.all_pairs(k))
    labelled = max(contents.n_documents, contents.n_terms) <= scatter.ALL_LABELLED // 2
    views = ["both", "documents", "terms"] if labelled else list(scatter.VIEWS)
    figures = {
        "spectrum": spectrum.spectrum(manifest),
        "loadings": spectrum.loadings(contents.terms, list(range(k))),
        "map": scatter.scatter(contents, views, colourings, grid=grids.get(density.pair_of(0, 1, k))),
    }
    for i, topics in enumerate(contents.topics):
        figures[f"topics-{i}"] = groups.topics(topics, contents.noun)
    for i, clusters in enumerate(contents.clusters):
        figures[f"clusters-{i}"] = groups.hierarchy(clusters, contents.noun)
    for i, discriminant in enumerate(contents.discriminants):
        figures[f"discriminant-{i}"] = comparisons.discriminant(contents, discriminant)
    if contents.similarity:
        figures["similarity"] = comparisons.similarity(contents, contents.similarity)
    data = {
        "figures": figures,
        "grids": {f"{i},{j}": base64.b64encode(grid).decode() for (i, j), grid in grids.items()},
        "poles": [[contents.documents.pole(j, sign) for sign in (1, -1)] for j in range(k)],
        "columns": [plain(name) for name in contents.columns[:MOST_COLUMNS]],
        "partial": [contents.sampled, len(contents.terms.records) < contents.n_terms],
    }
    return {
        "contents": contents,
        "manifest": manifest,
        "title": plain(model.folder.name),
        "facts": facts,
        "resolutions": spectrum.resolutions(manifest),
        "dimensions": [
            [ratio, *_telling_terms(contents, j)]
            for j, ratio in enumerate(manifest["spectrum"]["variance_ratios"])
        ],
        "view": views[0],
        "colourings": [colouring.name for colouring in colourings],
        "dense_dimensions": density.MOST_DIMENSIONS,
        "most_rows": groups.MOST_ROWS,
        "describe": lambda each: (name_of(each, contents.sentences), plain(each.get("snippet"), SNIPPET)),
        "data": _inert_json(data),
    }


def _telling_terms(contents: Contents, dimension: int) -> list[list[str]]:
    """A few for each end. Where one word holds an end alone, those after it are as good as random."""
    ends = [contents.terms.pole(dimension, sign)[:4] for sign in (1, -1)]
    least = _TELLING * max((abs(end[0][0]) for end in ends if end), default=0)
    return [[name for value, name, _ in end if abs(value) >= least] for end in ends]


def _inert_json(value: Any) -> Markup:
    """Without "<", nothing in it can end the script element or open a comment."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Markup(text.replace("<", r"\u003c"))
