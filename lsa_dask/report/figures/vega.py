"""The look that all figures share, and shorthand for Vega's grammar."""

from typing import Any

Spec = dict[str, Any]

INK, MUTED, RULE, GRID = "#1c2430", "#566170", "#aab3bf", "#e9ecf0"
POSITIVE, NEGATIVE = "#1f6fd0", "#d9600a"
_FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
_CONFIG = {
    "axis": {
        "labelFont": _FONT,
        "labelFontSize": 11,
        "labelColor": MUTED,
        "labelOverlap": True,
        "titleFont": _FONT,
        "titleFontSize": 12,
        "titleColor": INK,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "domain": False,
        "tickColor": RULE,
        "gridColor": GRID,
    },
    "legend": {
        "labelFont": _FONT,
        "labelFontSize": 11,
        "labelColor": MUTED,
        "titleFont": _FONT,
        "titleFontSize": 12,
        "titleColor": INK,
        "titleFontWeight": "normal",
    },
    "title": {"font": _FONT, "fontSize": 13, "color": INK, "anchor": "start", "frame": "group", "offset": 10},
    "text": {"font": _FONT, "fontSize": 12, "fill": INK, "baseline": "middle"},
    "mark": {"aria": False},
}


class Expression(str):
    """Vega code, which we wrote. Any other string is a value."""


def figure(description: str, width: float, height: float, **parts: Any) -> Spec:
    return {
        "$schema": "https://vega.github.io/schema/vega/v6.json",
        "description": description,
        "width": width,
        "height": height,
        "padding": 8,
        "background": "white",
        "config": _CONFIG,
        **parts,
    }


def mark(kind: str, data: str | None = None, extra: Spec | None = None, /, **channels: Any) -> Spec:
    source = {"from": {"data": data}} if data else {}
    update = {name: _channel(value) for name, value in channels.items()}
    return {"type": kind, **source, "encode": {"update": update}, **(extra or {})}


def panel(x: float, width: float, height: float, **parts: Any) -> Spec:
    """One of several plots side by side."""
    size = [{"name": "width", "value": width}, {"name": "height", "value": height}]
    return mark("group", None, {"signals": size, **parts}, x=x, width=width, height=height)


def on(scale: str, field: str, **options: Any) -> Spec:
    return {"scale": scale, "field": field, **options}


def linear(name: str, domain: Any, range: Any, **options: Any) -> Spec:
    return {"name": name, "type": "linear", "domain": domain, "range": range, "zero": False, **options}


def axis(scale: str, orient: str, title: Any = None, **options: Any) -> Spec:
    return {"scale": scale, "orient": orient, "title": title, "grid": True, "tickCount": 6, **options}


def derived(name: str, source: str, *transforms: Spec) -> Spec:
    return {"name": name, "source": source, "transform": list(transforms)}


def formula(name: str, expr: str) -> Spec:
    return {"type": "formula", "as": name, "expr": expr}


def where(expr: str) -> Spec:
    return {"type": "filter", "expr": expr}


def numbered(name: str, **options: Any) -> Spec:
    return {"type": "window", "ops": ["row_number"], "as": [name], **options}


def _channel(value: Any) -> Spec:
    if isinstance(value, Expression):
        return {"signal": str(value)}
    return value if isinstance(value, dict) else {"value": value}
