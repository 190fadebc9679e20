"""Topics and clusters: their sizes and terms, and the clusters' hierarchy."""

from lsa_dask.analysis.clusters import Clusters
from lsa_dask.analysis.topics import Topics
from lsa_dask.report.colours import colour_of
from lsa_dask.report.figures.vega import MUTED, Spec, axis, figure, linear, mark, on
from lsa_dask.report.figures.vega import Expression as E
from lsa_dask.report.text import SNIPPET, plain

MOST_ROWS = 100
_ROW, _BARS, _TERMS, _TREE = 22, 150, 560, 250


def topics(found: Topics, noun: str) -> Spec:
    records = found.records[:MOST_ROWS]
    rows = [_row(each, each["topic"], place, place) for place, each in enumerate(records)]
    title = f"The first {MOST_ROWS} of {len(found):,} topics" if len(found) > MOST_ROWS else "Topic"
    return figure("Topics, their sizes and terms", 300, _ROW * len(rows), **_listing(rows, 0, title, noun))


def hierarchy(found: Clusters, noun: str) -> Spec:
    """Past `MOST_ROWS` clusters, the lowest merges are closed, and each is named for its largest cluster."""
    records, merges, n = found.records, found.manifest["hierarchy"], len(found)
    closed = max(0, n - MOST_ROWS)
    leaves = {each["cluster"]: each | {"more": 0} for each in records}
    for merge in merges[:closed]:
        largest = min(leaves.pop(merge["left"]), leaves.pop(merge["right"]), key=lambda leaf: leaf["cluster"])
        leaves[merge["node"]] = largest | {"size": merge["size"], "more": merge["clusters"] - 1}
    under = {node: [node] for node in leaves}
    for merge in merges[closed:]:
        under[merge["node"]] = under.pop(merge["left"]) + under.pop(merge["right"])
    rows, links, places = [], [], {}
    for place, node in enumerate(under.popitem()[1]):
        leaf = leaves[node]
        name = f"{leaf['cluster']} +{leaf['more']}" if leaf["more"] else leaf["cluster"]
        rows.append(_row(leaf, name, leaf["cluster"] - 1, place))
        places[node] = (0.0, rows[-1]["y"])
    for merge in merges[closed:]:
        (a, top), (b, bottom), height = places[merge["left"]], places[merge["right"]], merge["height"]
        places[merge["node"]] = (height, (top + bottom) / 2)
        corners = (a, top, height, top), (b, bottom, height, bottom), (height, top, height, bottom)
        links += [dict(zip(("x", "y", "x2", "y2"), ends, strict=True)) for ends in corners]
    title = "Cluster (+ smaller ones merged with it)" if closed else "Cluster"
    parts = _listing(rows, _TREE + 6 if links else 0, title, noun)
    if links:
        parts["data"].append({"name": "links", "values": links})
        parts["scales"].append(linear("x", [0, max(merges[-1]["height"], 1e-9)], [_TREE, 0]))
        parts["axes"] = [axis("x", "bottom", "Ward distance", grid=False, tickCount=4, titleX=_TREE / 2)]
        ends = {"x": on("x", "x"), "x2": on("x", "x2"), "y": {"field": "y"}, "y2": {"field": "y2"}}
        parts["marks"].append(mark("rule", "links", **ends, stroke=MUTED, strokeCap="square"))
    return figure("Clusters, their sizes, terms and hierarchy", 300, _ROW * len(rows), **parts)


def _row(record: Spec, name: object, colour: int, place: int) -> Spec:
    best = record["documents"][0] if record["documents"] else {}
    return {
        "number": str(name),
        "name": plain(", ".join(record["terms"]), SNIPPET) or "(no term stands out)",
        "text": plain(best.get("snippet"), SNIPPET),
        "size": record["size"],
        "colour": colour_of(colour),
        "y": _ROW * (place + 0.5),
    }


def _listing(rows: list[Spec], left: float, title: str, noun: str) -> Spec:
    """A line for each group: a bar for its size, its number and its terms."""
    y, words = {"field": "y"}, left + _BARS + 76
    number = 12 + 7 * max(len(row["number"]) for row in rows)
    heading = {"y": -12, "fontWeight": "bold"}
    return {
        "data": [{"name": "groups", "values": rows}],
        "scales": [linear("size", [0, max(1, *(row["size"] for row in rows))], [left, left + _BARS])],
        "marks": [
            mark("text", x=left, text=f"{noun.capitalize()}s", **heading),
            mark("text", x=words, text=f"{title} and terms", **heading),
            mark(
                "rect",
                "groups",
                x=left,
                x2=on("size", "size"),
                yc=y,
                height=_ROW - 7,
                fill={"field": "colour"},
            ),
            mark(
                "text",
                "groups",
                x=on("size", "size", offset=5),
                y=y,
                text=E("format(datum.size, ',')"),
                fill=MUTED,
            ),
            mark("text", "groups", x=words, y=y, text={"field": "number"}, fontWeight="bold", fontSize=13),
            mark(
                "text",
                "groups",
                x=words + number,
                y=y,
                text={"field": "name"},
                limit=_TERMS,
                fontSize=13,
                tooltip=E("{name: datum.name, text: datum.text}"),
            ),
        ],
    }
