"""The map: documents, terms or both on two dimensions. The page changes it through its signals."""

import zlib
from collections.abc import Sequence
from typing import Any

from lsa_dask.report.colours import Colouring
from lsa_dask.report.contents import Contents
from lsa_dask.report.figures import points
from lsa_dask.report.figures.layers import ALL_LABELLED, TERM_COLOUR, marks
from lsa_dask.report.figures.vega import (
    Spec,
    axis,
    derived,
    figure,
    formula,
    linear,
    numbered,
    where,
)
from lsa_dask.report.text import counted

VIEWS = ("documents", "terms", "both")
_NAMED_HITS, _TERMS_AMONG_DOCUMENTS = 12, 30


def scatter(
    contents: Contents,
    views: Sequence[str],
    colourings: Sequence[Colouring],
    x: int = 0,
    y: int = 1,
    grid: bytes | None = None,
) -> Spec:
    """It opens on the first of `views` and `colourings`, and has the data for the others."""
    flat, rows, extents, captions = contents.model.k == 1, [], {}, ["", ""]
    if views != ["terms"]:
        rows += points.of_documents(contents, colourings)
        extents[0], captions[0] = points.extent(contents.documents), f"Points: {points.declared(contents)}."
    if views != ["documents"]:
        rows += points.of_terms(contents)
        extents[1], captions[1] = points.extent(contents.terms), _declared_terms(contents)
    ratios = contents.model.manifest["spectrum"]["variance_ratios"]
    given = {
        "across": x,
        "up": y,
        "show": views[0],
        "colour": 0,
        "found": None,
        "sample": True,
        "flat": flat,
        "levels": list(zlib.decompress(grid)) if grid else [],
        "extents": [extents.get(0) or extents[1], extents.get(1) or extents[0]],
        "colourings": [{"name": each.name, "key": each.key} for each in colourings],
        "captions": captions,
        "noun": f"{contents.noun}s",
        "sampled": contents.sampled,
        "titles": [f"Dimension {j} ({ratio:.1%} of the variance)" for j, ratio in enumerate(ratios, 1)],
    }
    key = [
        {"colouring": i, "group": group, **entry}
        for i, colouring in enumerate(colourings)
        for group, entry in enumerate(colouring.key)
    ]
    key.append({"colouring": -1, "group": -1, "label": "terms", "colour": TERM_COLOUR, "shape": "cross"})
    up = axis("y", "left", {"signal": "titles[up]"}, titleX=-50)
    return figure(
        f"Scatter plot of {' and '.join(VIEWS[:2]) if 'both' in views else views[0]}",
        760,
        580,
        autosize="none",
        padding={"left": 68, "top": 48, "right": points.LEGEND_WIDTH, "bottom": 48},
        signals=[{"name": name, "value": value} for name, value in given.items()] + _signals(),
        data=[{"name": "points", "values": rows}, {"name": "key", "values": key}, *_data()],
        scales=[
            linear("x", {"signal": "xs"}, "width"),
            linear("y", {"signal": "ys"}, "height"),
            linear(
                "shade",
                {"signal": "[1, deepest]"},
                {"signal": "sample ? ['#e6e9ee', '#98a2b0'] : ['#dde2e9', '#252d38']"},
            ),
        ],
        axes=[axis("x", "bottom", {"signal": "titles[across]"}), *[up] * (not flat)],
        marks=marks(),
    )


def _declared_terms(contents: Contents) -> str:
    drawn, everything = len(contents.terms.records), counted(contents.n_terms, "term")
    if drawn == contents.n_terms:
        return f"Crosses: all {everything}"
    return f"Crosses: {drawn:,} of the {everything} (the commonest, and those that lead a dimension)"


def _signals() -> list[Spec]:
    def whole(dimension: str, factor: str) -> str:
        ends = [
            f"{pick}(documents ? extents[0].{end}[{dimension}] : 0, "
            f"terms ? {factor} * extents[1].{end}[{dimension}] : 0)"
            for pick, end in (("min", "low"), ("max", "high"))
        ]
        return f"zoomLinear([{', '.join(ends)}], null, 1.16)"

    def reach(kind: int) -> str:
        return f"max(extents[{kind}].reach[across], flat ? 0 : extents[{kind}].reach[up])"

    computed = {
        "documents": "show != 'terms'",
        "terms": "show != 'documents'",
        # A term's vector sums over all its documents, so in a large corpus it dwarfs theirs.
        "ratio": f"{reach(0)} / {reach(1)}",
        "stretch": "show == 'both' && (ratio < 0.5 || ratio > 2) ? toNumber(format(ratio, '.2g')) : 1",
        "xs": f"zoom ? zoom[0] : {whole('across', 'stretch')}",
        "ys": f"zoom ? zoom[1] : {whole('up', '(flat ? 1 : stretch)')}",
        "bins": "documents ? sqrt(length(levels)) : 0",
        "deepest": "bins ? max(2, extent(levels)[1]) : 2",
    }
    changes = [{"signal": name} for name in ("across", "up", "show")]
    here = "[clamp(x(), 0, width), clamp(y(), 0, height)]"
    dragged = "box && abs(box[0] - corner[0]) > 8 && abs(box[1] - corner[1]) > 8"
    ranges = ", ".join(
        f"extent([invert('{s}', corner[{i}]), invert('{s}', box[{i}])])" for i, s in enumerate("xy")
    )
    handled: dict[str, list[tuple[Any, str]]] = {
        "corner": [("mousedown", here)],
        "box": [("[mousedown, window:mouseup] > window:mousemove!", here), ("mousedown", "null")],
        "zoom": [
            ("window:mouseup", f"dragging && {dragged} ? [{ranges}] : zoom"),
            ("dblclick", "null"),
            (changes, "null"),
        ],
        "dragging": [("mousedown", "true"), ("window:mouseup", "false")],
        "picked": [
            ("@swatches:click, @entries:click", "picked === datum.group ? null : datum.group"),
            ([{"signal": "colour"}, {"signal": "show"}], "null"),
        ],
    }
    return [
        *(
            {"name": name, "value": None, "on": [{"events": e, "update": u} for e, u in handlers]}
            for name, handlers in handled.items()
        ),
        *({"name": name, "update": update} for name, update in computed.items()),
    ]


def _data() -> list[Spec]:
    def coordinate(dimension: str, factor: str) -> str:
        return f"datum.v[{dimension}] * extents[datum.term].step[{dimension}] * (datum.term ? {factor} : 1)"

    def edge(dimension: str, step: str) -> str:
        return f"lerp([extents[0].low[{dimension}], extents[0].high[{dimension}]], ({step}) / bins)"

    count: Spec = {"type": "joinaggregate", "groupby": ["term"], "as": ["peers", "hits"]}
    count |= {"ops": ["count", "sum"], "fields": [None, "hit"]}
    few = f"datum.peers <= {ALL_LABELLED}"
    by_priority = {"field": ["hit", "distance"], "order": ["descending"] * 2}
    return [
        derived(
            "drawn",
            "points",
            formula("hit", "found && found[datum.term][datum.name + '.'] ? 1 : 0"),
            where("datum.term ? terms : documents && (sample || datum.hit)"),
            formula("x", coordinate("across", "stretch")),
            formula("y", coordinate("up", "(flat ? 1 : stretch)")),
            where("inrange(datum.x, xs) && inrange(datum.y, ys)"),
            formula("group", "datum.term ? -1 : datum.groups[colour]"),
            formula("faded", "(found && !datum.hit) || (picked !== null && picked !== datum.group) ? 1 : 0"),
            count,
        ),
        derived(
            "named",
            "drawn",
            where(f"{few} || (datum.term ? datum.hit || !found : datum.hit && datum.hits <= {_NAMED_HITS})"),
            formula("distance", "hypot(datum.x / span(xs), flat ? 0 : datum.y / span(ys))"),
            numbered("rank", groupby=["term"], sort=by_priority),
            where(f"{few} || datum.rank <= (documents ? {_TERMS_AMONG_DOCUMENTS} : {ALL_LABELLED})"),
        ),
        derived(
            "claims",
            "named",
            # The layout avoids only the centres of points. Blank labels at their corners guard the rest.
            formula("corners", "[[0, 0], [-4, -4], [-4, 4], [4, -4], [4, 4]]"),
            {"type": "flatten", "fields": ["corners"], "as": ["corner"]},
            formula("order", "datum.corner[0] ? 1e6 : datum.rank + 100 * datum.term - 1000 * datum.hit"),
        ),
        {
            "name": "cells",
            "transform": [
                {"type": "sequence", "start": 0, "stop": {"signal": "bins * bins"}, "as": "n"},
                formula("level", "levels[datum.n]"),
                where("datum.level > 0"),
                formula("i", "across < up ? floor(datum.n / bins) : datum.n % bins"),
                formula("j", "across < up ? datum.n % bins : floor(datum.n / bins)"),
                *(formula("x", edge("across", "datum.i")), formula("x2", edge("across", "datum.i + 1"))),
                formula("y", f"flat ? ys[0] : {edge('up', 'datum.j')}"),
                formula("y2", f"flat ? ys[1] : {edge('up', 'datum.j + 1')}"),
            ],
        },
        {
            "name": "shades",
            "transform": [
                {"type": "sequence", "start": 1, "stop": {"signal": "bins ? deepest + 1 : 1"}, "as": "level"}
            ],
        },
        derived(
            "legend",
            "key",
            where("datum.group < 0 ? terms : documents && datum.colouring == colour"),
            numbered("row"),
        ),
    ]
