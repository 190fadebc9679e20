"""The marks of the map, over the signals and data that `scatter` defines."""

from collections.abc import Sequence

from lsa_dask.report.figures import points
from lsa_dask.report.figures.vega import (
    INK,
    MUTED,
    RULE,
    Spec,
    mark,
    on,
)
from lsa_dask.report.figures.vega import Expression as E

#: With no more than this many documents or terms in view, all of them are labelled.
ALL_LABELLED = 60
_ANCHORS = ("right", "left", "top", "bottom", "top-right", "bottom-right", "top-left", "bottom-left")
_NEAR, _FAR = (7, 16), (26, 38, 52, 66, 82, 98, 116, 136, 158, 182, 210, 240)
TERM_COLOUR = "#39424e"
_BOX = {"x": "corner[0]", "y": "corner[1]", "x2": "box[0]", "y2": "box[1]"}


def marks() -> list[Spec]:
    return [*_density(), *_frame(), *_points(), *_labels(), *_legend()]


def _density() -> list[Spec]:
    step, shade = "180 / deepest", on("shade", "level")
    return [
        mark(
            "rect",
            "cells",
            {"name": "density", "clip": True, "interactive": False},
            **{end: E(f"round(scale('{end[0]}', datum.{end}))") for end in ("x", "x2", "y", "y2")},
            fill=shade,
        ),
        mark(
            "rect",
            "shades",
            x=E(f"width + 20 + (datum.level - 1) * {step}"),
            width=E(f"{step} + 0.5"),
            y=E("height + 16"),
            height=10,
            fill=shade,
        ),
        mark(
            "text",
            x=E("width + 20"),
            y=E("height + 6"),
            text=E("bins ? noun + ' in a cell (log scale)' : ''"),
        ),
        mark(
            "text", x=E("width + 20"), y=E("height + 36"), text=E("bins ? '1' : ''"), fill=MUTED, fontSize=11
        ),
        mark(
            "text",
            x=E("width + 200"),
            y=E("height + 36"),
            align="right",
            fill=MUTED,
            fontSize=11,
            text=E("bins ? format(pow(2, deepest - 1), ',') + ' or more' : ''"),
        ),
    ]


def _frame() -> list[Spec]:
    density = "bins ? ' Grey: the density of all of them.' : sampled ? ' No density for this pair.' : ''"
    first = f"(sample ? captions[0] + ({density}) : bins ? 'Grey: the density of all ' + noun + '.' : '')"
    second = "captions[1] + (stretch == 1 ? '.' : ', at ' + stretch + ' times their coordinates.')"
    lines = f"show == 'both' ? [{first}, {second}] : documents ? ['', {first}] : ['', {second}]"
    x, y = "scale('x', 0)", "scale('y', 0)"
    return [
        mark("rule", x=E(x), y=0, y2=E("height"), stroke=RULE, opacity=E("inrange(0, xs) ? 1 : 0")),
        mark("rule", y=E(y), x=0, x2=E("width"), stroke=RULE, opacity=E("!flat && inrange(0, ys) ? 1 : 0")),
        mark("text", None, {"name": "caption"}, x=0, y=-34, text=E(lines), lineHeight=16, fill=MUTED),
        mark(
            "text",
            x=-14,
            y=E("height / 2"),
            angle=-90,
            align="center",
            fill=MUTED,
            text=E("flat ? 'Heights only keep the points apart' : ''"),
        ),
    ]


def _points() -> list[Spec]:
    entry = "colourings[colour].key[datum.group]"
    size = "datum.peers <= 100 ? 100 : datum.peers <= 1000 ? 50 : 20"
    return [
        mark(
            "symbol",
            "drawn",
            {"name": "dots"},
            x=on("x", "x"),
            y=on("y", "y"),
            size=E(f"datum.hit ? (datum.hits > 50 ? 50 : 130) : ({size}) * (datum.term ? 0.7 : 1)"),
            shape=E(f"datum.term ? 'cross' : {entry}.shape"),
            fill=E(f"datum.term ? '{TERM_COLOUR}' : {entry}.colour"),
            stroke=E(f"datum.hit ? '{INK}' : datum.peers <= 1000 ? 'white' : null"),
            strokeWidth=E("datum.hit && datum.hits <= 50 ? 1.5 : 0.6"),
            opacity=E("datum.faded ? (datum.peers <= 1000 ? 0.25 : 0.1) : datum.hit ? 1 : 0.8"),
            zindex=E("datum.hit ? 3 + datum.term : picked === datum.group ? 2 : 1 - datum.term"),
            tooltip=E("datum"),
        ),
        mark(
            "rect",
            None,
            {"interactive": False},
            **{end: E(f"dragging && box ? {point} : 0") for end, point in _BOX.items()},
            fill=INK,
            fillOpacity=0.1,
        ),
    ]


def _labels() -> list[Spec]:
    """Places are found for a slightly larger, unseen text, which leaves a gap between the real ones."""

    def tries(offsets: Sequence[int]) -> list[int]:
        return [offset for offset in offsets for _ in _ANCHORS]

    crowded = f"length(data('drawn')) > {2 * ALL_LABELLED} && !found"
    layout = {
        "type": "label",
        "size": {"signal": "[width, height]"},
        "sort": {"field": "datum.order"},
        "offset": {"signal": f"{crowded} ? {tries(_NEAR)} : {tries(_NEAR + _FAR)}"},
        "anchor": {
            "signal": f"slice({list(_ANCHORS) * len(_NEAR + _FAR)}, 0, {crowded} ? {len(tries(_NEAR))} : 999)"
        },
        "as": ["lx", "ly", "placed", "side", "level"],
    }
    point, passive = "datum.datum", {"interactive": False}
    px, py = f"scale('x', {point}.x)", f"scale('y', {point}.y)"
    shown = "datum.placed && datum.text"
    text = {
        "x": {"field": "lx"},
        "y": {"field": "ly"},
        "align": {"field": "side"},
        "baseline": {"field": "level"},
        "text": E(f"{shown} ? datum.text : ''"),
        "fontStyle": E(f"{point}.term && documents ? 'italic' : 'normal'"),
        "fontWeight": {"field": "fontWeight"},
        "opacity": E(f"{point}.faded ? 0.35 : 1"),
    }
    colour = f"{point}.term || {point}.hit ? '{INK}' : colourings[colour].key[{point}.group].colour"
    return [
        mark(
            "text",
            "claims",
            {"name": "layout", "transform": [layout], **passive},
            x=E("scale('x', datum.x) + datum.corner[0]"),
            y=E("scale('y', datum.y) + datum.corner[1]"),
            text=E("datum.corner[0] ? '' : datum.label"),
            fontWeight=E("datum.hit || !datum.term ? 'bold' : 'normal'"),
            fontSize=13,
            opacity=0,
        ),
        mark(
            "rule",
            "layout",
            passive,
            x=E(px),
            y=E(py),
            x2={"field": "lx"},
            y2={"field": "ly"},
            stroke=MUTED,
            strokeWidth=0.5,
            opacity=E(f"{shown} && hypot(datum.lx - {px}, datum.ly - {py}) > 10 ? 0.7 : 0"),
        ),
        mark(
            "text", "layout", passive, **text, fill="white", stroke="white", strokeWidth=3, strokeJoin="round"
        ),
        mark("text", "layout", {"name": "labels", **passive}, **text, fill=E(colour)),
    ]


def _legend() -> list[Spec]:
    title = E("documents && colourings[colour].name != 'nothing' ? colourings[colour].name : ''")
    return points.legend(title, E("picked === null || picked === datum.group ? 1 : 0.3"))
