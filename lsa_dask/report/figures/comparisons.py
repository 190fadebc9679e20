"""Two views side by side: principal and discriminant axes, and similarity before and after."""

import numpy as np

from lsa_dask.analysis.discriminant import Discriminant
from lsa_dask.analysis.retrieval.pairwise import Similarity
from lsa_dask.report.contents import Contents
from lsa_dask.report.figures import points
from lsa_dask.report.figures.vega import INK, MUTED, NEGATIVE, Spec, axis, figure, linear, mark, on, panel
from lsa_dask.report.figures.vega import Expression as E
from lsa_dask.report.text import counted, name_of, plain, tail

_SIDE, _GAP = 370, 70
_HEAT = 400


def discriminant(contents: Contents, found: Discriminant) -> Spec:
    """Colours are the true labels if the model has kept them, and otherwise the predictions."""
    options, documents = found.manifest["options"], contents.documents
    kept = not options["labels"] and options["label"] in contents.columns
    colouring = (contents.by_column(options["label"]) if kept else None) or contents.by_prediction(found)
    projected = np.array(contents.scored(found)["discriminant"].to_pylist())
    planes = [_plane(vectors) for vectors in (documents.vectors, projected)]
    rows = [
        {"name": name_of(record, contents.sentences), "text": plain(record.get("snippet")), "group": group}
        | dict(zip(("x0", "y0", "x1", "y1"), place, strict=True))
        for record, group, place in zip(
            documents.records, colouring.groups, np.hstack(planes).round(5).tolist(), strict=True
        )
    ]
    size = 90 if len(rows) <= 100 else 40 if len(rows) <= 1000 else 14
    return figure(
        "The discriminant projection beside the first principal dimensions",
        2 * _SIDE + _GAP,
        _SIDE,
        signals=[{"name": "key", "value": colouring.key}, {"name": "heading", "value": colouring.name}],
        data=[
            {"name": "points", "values": points.shuffled(rows)},
            {"name": "legend", "values": [entry | {"row": i} for i, entry in enumerate(colouring.key, 1)]},
        ],
        marks=[
            _projection(0, "Principal dimensions", "Dimension", documents.vectors.shape[1], size),
            _projection(1, "Discriminant projection", "Discriminant", projected.shape[1], size),
            mark("text", x=0, y=_SIDE + 58, text=f"Points: {points.declared(contents)}.", fill=MUTED),
            *points.legend(E("heading")),
        ],
    )


def _plane(vectors: np.ndarray) -> np.ndarray:
    second = vectors[:, 1] if vectors.shape[1] > 1 else points.spread(len(vectors))
    return np.column_stack([vectors[:, 0], second]).astype(float)


def _projection(i: int, title: str, noun: str, dimensions: int, size: int) -> Spec:
    up = {"labels": False, "ticks": False, "grid": False, "title": "Heights only keep the points apart"}
    return panel(
        i * (_SIDE + _GAP),
        _SIDE,
        _SIDE,
        title={"text": title},
        scales=[
            linear(name, {"data": "points", "field": f"{name}{i}"}, ends, padding=12)
            for name, ends in (("x", [0, _SIDE]), ("y", [_SIDE, 0]))
        ],
        axes=[
            axis("x", "bottom", f"{noun} 1"),
            axis("y", "left", f"{noun} 2") | (up if dimensions < 2 else {}),
        ],
        marks=[
            mark(
                "symbol",
                "points",
                x=on("x", f"x{i}"),
                y=on("y", f"y{i}"),
                size=size,
                opacity=0.8,
                fill=E("key[datum.group].colour"),
                shape=E("key[datum.group].shape"),
                tooltip=E("{name: datum.name, text: key[datum.group].label + ': ' + datum.text}"),
            )
        ],
    )


def similarity(contents: Contents, found: Similarity) -> Spec:
    """Documents of one group of the default colouring stand together, so that groups show as blocks."""
    records, groups = contents.documents.records, contents.colouring(None).groups
    group_of = {record["id"]: group for record, group in zip(records[::-1], groups[::-1], strict=True)}
    first = {group: i for i, group in reversed(list(enumerate(groups)))}
    order = sorted(range(len(found.ids)), key=lambda i: first[group_of[found.ids[i]]])
    names, n = [tail(name_of({"id": found.ids[i]}, False), 16) for i in order], len(order)
    cells = [
        {"i": i, "j": j, "cosines": [round(float(m[a, b]), 3) for m in (found.before, found.after)]}
        for i, a in enumerate(order)
        for j, b in enumerate(order)
    ]
    side = min(_HEAT, 64 * n)
    titles = "Before: weighted terms", f"After: {counted(contents.model.k, 'dimension')}"
    return figure(
        "Document similarity before and after the reduction",
        2 * side + 120,
        side,
        signals=[{"name": "names", "value": names}],
        data=[
            {"name": "cells", "values": cells},
            {"name": "rows", "values": [{"i": i, "name": name} for i, name in enumerate(names)]},
        ],
        scales=[
            linear("cosine", [-1, 0, 1], [NEGATIVE, "#f7f8fa", "#14509e"], interpolate="lab", clamp=True)
        ],
        legends=[
            {"fill": "cosine", "title": "Cosine", "gradientLength": min(side - 20, 200), "tickCount": 5}
        ],
        marks=[_heat_map(i, title, side, side / n) for i, title in enumerate(titles)],
    )


def _heat_map(which: int, title: str, side: float, step: float) -> Spec:
    cosine, middle = f"datum.cosines[{which}]", E(f"(datum.i + 0.5) * {step}")
    name = {"text": {"field": "name"}, "align": "right", "fontSize": min(12, step + 0.5), "limit": 108}
    digits = mark(
        "text",
        "cells",
        {"interactive": False},
        x=E(f"(datum.j + 0.5) * {step}"),
        y=middle,
        align="center",
        fontSize=11,
        text=E(f"abs({cosine}) < 0.005 ? '0' : format({cosine}, '.2f')"),
        fill=E(f"{cosine} > 0.62 ? 'white' : '{INK}'"),
    )
    return panel(
        which * (side + 120),
        side,
        side,
        title={"text": title},
        marks=[
            mark(
                "rect",
                "cells",
                x=E(f"datum.j * {step}"),
                y=E(f"datum.i * {step}"),
                width=step,
                height=step,
                fill=E(f"scale('cosine', {cosine})"),
                stroke="white",
                strokeWidth=step / 40,
                tooltip=E(f"{{name: names[datum.i] + ' and ' + names[datum.j], text: 'cosine ' + {cosine}}}"),
            ),
            *[digits] * (step >= 32),
            mark("text", "rows", x=-6, y=middle, **name),
            mark("text", "rows", x=middle, y=side + 6, angle=-90 if step < 20 else -45, **name),
        ],
    )
