"""Ways to colour the drawn documents: by a column's values, or by the groups of an analysis."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from lsa_dask.report.text import plain

# All are dark enough for white paper. Past the first ten the shape changes too.
PALETTE = (
    *("#1f6fd0", "#e8710a", "#1a9850", "#d62750", "#8a4fd3", "#00a5b8", "#b8960c", "#e566b8", "#7a4b2a"),
    *("#16306e", "#7cb518", "#8c1447", "#5aa9f0", "#0b5d4b", "#f08a7a", "#b400c8", "#6b6f12", "#a08fe8"),
    *("#2fbf8f", "#a33a00"),
)
_SHAPES = ("circle", "triangle-up", "square")
_RAMP = ("#440154", "#414487", "#2a788e", "#22a884", "#7ac143", "#d9b310")
_GREY, _PALE = "#7d8794", "#b4bcc6"
MOST_GROUPS = 28
_FEW_NUMBERS = 10


class Colouring(NamedTuple):
    """`key` has each group's label, colour and shape; `groups` has each drawn document's place in it."""

    name: str
    key: list[dict[str, str]]
    groups: list[int]
    #: Whether each value has a colour of its own, and there are several.
    complete: bool = False


def colour_of(place: int) -> str:
    return PALETTE[place % len(PALETTE)] if place < MOST_GROUPS else _GREY


def uniform(n: int, noun: str) -> Colouring:
    return Colouring("nothing", [_entry(noun, PALETTE[0])], [0] * n)


def by_groups(name: str, values: Sequence[Any], labels: Mapping[Any, str], missing: str) -> Colouring:
    """The first of `labels` get colours, and other values share a grey."""
    places = {value: place for place, value in enumerate(list(labels)[:MOST_GROUPS])}
    key = [_entry(labels[value], colour_of(place), _SHAPES[place // 10]) for value, place in places.items()]
    complete = all(value is None or value in places for value in values)
    other = len(key)
    key += [] if complete else [_entry("all others", _GREY)]
    groups = [len(key) if value is None else places.get(value, other) for value in values]
    key += [_entry(missing, _PALE)] if None in values else []
    return Colouring(plain(name), key, groups, complete and len(places) > 1)


def by_column(name: str, values: Sequence[Any]) -> Colouring | None:
    """None for a column in which hardly any value repeats, such as one of titles."""
    values = [None if v != v else str(v) if isinstance(v, list | dict) else v for v in values]
    if any(isinstance(value, str) for value in values):  # as a date past the year 9999 is, among others
        values = [None if value is None else str(value) for value in values]
    sizes = Counter(value for value in values if value is not None)
    if len(sizes) > _FEW_NUMBERS and isinstance(next(iter(sizes)), float | Decimal | date):
        return _by_ranges(name, values)
    if len(sizes) > MOST_GROUPS and isinstance(next(iter(sizes)), int):
        return _by_ranges(name, values)
    if not sizes or len(sizes) > max(MOST_GROUPS, 0.8 * len(values)):
        return None
    shown = sorted(value for value, _ in sizes.most_common(MOST_GROUPS))
    return by_groups(name, values, {value: shown_as(value) or "(blank)" for value in shown}, "missing")


def shown_as(value: Any) -> str:
    if not isinstance(value, float):
        return plain(value, 80)
    # Large ones are prices, codes or times, whose last digits matter.
    return f"{round(value, 2):.15g}" if abs(value) >= 1e4 else f"{value:.6g}"


def _by_ranges(name: str, values: Sequence[Any]) -> Colouring:
    """Each range takes an equal share of the documents still left, so one common value uses up only one."""
    ordered = sorted(value for value in values if value is not None)
    starts: list[Any] = []
    at = 0
    while at < len(ordered):
        share = max(1, (len(ordered) - at) // (len(_RAMP) - len(starts)))
        starts.append(ordered[at])
        at = bisect_right(ordered, ordered[at + share - 1])
    labels = [f"from {shown_as(start)}" for start in starts]
    labels[-1] += f" to {shown_as(ordered[-1])}"
    key = [_entry(label, colour) for label, colour in zip(labels, _RAMP, strict=False)]
    groups = [len(key) if value is None else bisect_right(starts, value) - 1 for value in values]
    return Colouring(plain(name), key + [_entry("missing", _PALE)] * (len(ordered) < len(values)), groups)


def _entry(label: str, colour: str, shape: str = "circle") -> dict[str, str]:
    return {"label": label, "colour": colour, "shape": shape}
