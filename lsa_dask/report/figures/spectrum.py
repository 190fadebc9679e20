"""How much each dimension holds, and the terms at its two ends."""

from typing import Any

import numpy as np

from lsa_dask.pipeline.factor import at_resolution
from lsa_dask.report.figures.vega import (
    MUTED,
    NEGATIVE,
    POSITIVE,
    RULE,
    Spec,
    axis,
    derived,
    figure,
    linear,
    mark,
    numbered,
    on,
    panel,
    where,
)
from lsa_dask.report.figures.vega import Expression as E
from lsa_dask.report.survey import Survey

_WIDTH, _HEIGHT, _GAP = 450, 250, 90
_BAR = 21


def resolutions(manifest: dict[str, Any]) -> list[Spec]:
    """Each resolution's dimensions and their share of the variance, out of all that were computed."""
    sigma, shares = _computed(manifest)
    sizes = {name: at_resolution(sigma, name) for name in ("low", "medium", "high")}
    return [{"name": name, "n": n, "share": float(shares[n - 1])} for name, n in sizes.items()]


def spectrum(manifest: dict[str, Any]) -> Spec:
    sigma, shares = _computed(manifest)
    rows = [
        {"n": n, "value": value, "share": share, "kept": n <= manifest["k"]}
        for n, (value, share) in enumerate(zip(sigma.tolist(), shares.tolist(), strict=True), 1)
    ]
    marked = [each | {"y": -12 - 14 * i} for i, each in enumerate(resolutions(manifest))]
    return figure(
        "Singular values and cumulative variance",
        2 * _WIDTH + _GAP,
        _HEIGHT,
        data=[{"name": "spectrum", "values": rows}, {"name": "resolutions", "values": marked}],
        marks=[
            _curve(0, len(rows), "value", sigma[0], "Singular value", ",~f"),
            _curve(_WIDTH + _GAP, len(rows), "share", min(1, shares[-1]), "Cumulative variance", "~%"),
        ],
    )


def _computed(manifest: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, kept or not, and their cumulative shares of the variance."""
    sigma = np.array(manifest["spectrum"]["computed"])
    return sigma, np.cumsum(sigma**2) / manifest["spectrum"]["total_variance"]


def _curve(left: float, n: int, field: str, top: float, title: str, format: str) -> Spec:
    x, y = on("x", "n"), on("y", field)
    ticks = {"values": list(range(1, n + 1))} if n <= 12 else {}
    text = "'singular value ' + format(datum.value, '.4g') + '; ' + format(datum.share, '.1%') + ' so far'"
    return panel(
        left,
        _WIDTH,
        _HEIGHT,
        scales=[linear("x", [0.5, n + 0.5], [0, _WIDTH]), linear("y", [0, float(top)], [_HEIGHT, 0], nice=5)],
        axes=[
            axis("x", "bottom", "Dimension", grid=False, format="d", **ticks),
            axis("y", "left", title, format=format, tickCount=5),
        ],
        marks=[
            mark("rule", "resolutions", x=x, y=E("datum.y - 6"), y2=_HEIGHT, stroke=RULE, strokeDash=[4, 3]),
            mark(
                "text",
                "resolutions",
                x=x,
                y={"field": "y"},
                dx=-5,
                align="right",
                fill=MUTED,
                text=E("datum.name + ': ' + datum.n"),
            ),
            mark("line", "spectrum", x=x, y=y, stroke=RULE, strokeWidth=1.5),
            mark(
                "symbol",
                "spectrum",
                x=x,
                y=y,
                size=60 if n <= 30 else 22,
                fill=E(f"datum.kept ? '{POSITIVE}' : '{RULE}'"),
                tooltip=E(f"{{name: 'Dimension ' + datum.n, text: {text}}}"),
            ),
        ],
    )


def loadings(terms: Survey, dimensions: list[int]) -> Spec:
    """It opens on the first of `dimensions`; the signal `dimension` turns to another."""
    rows = [
        {"dimension": j, "name": name, "value": round(value, 6)}
        for j in dimensions
        for value, name, _ in [*terms.pole(j, 1), *reversed(terms.pole(j, -1))]
    ]
    y, zero = E(f"{_BAR} * (datum.row - 0.5)"), {"scale": "x", "value": 0}
    return figure(
        "The strongest terms of a dimension",
        240,
        _BAR,
        padding={"left": 120, "right": 16, "top": 6, "bottom": 46},
        autosize={"type": "none"},
        signals=[
            {"name": "dimension", "value": dimensions[0]},
            {"name": "height", "update": f"{_BAR} * length(data('bars'))"},
        ],
        data=[
            {"name": "poles", "values": rows},
            derived("bars", "poles", where("datum.dimension == dimension"), numbered("row")),
        ],
        scales=[linear("x", {"data": "bars", "field": "value"}, "width", zero=True, nice=True)],
        axes=[axis("x", "bottom", {"signal": "'Coordinate on dimension ' + (dimension + 1)"}, tickCount=4)],
        marks=[
            mark(
                "rect",
                "bars",
                x=zero,
                x2=on("x", "value"),
                yc=y,
                height=_BAR - 6,
                fill=E(f"datum.value > 0 ? '{POSITIVE}' : '{NEGATIVE}'"),
                tooltip=E("{name: datum.name, text: format(datum.value, '.3g')}"),
            ),
            mark("rule", x=zero, y=0, y2=E("height"), stroke=RULE),
            mark("text", "bars", x=-8, y=y, text={"field": "name"}, align="right", limit=110, fontSize=13),
        ],
    )
