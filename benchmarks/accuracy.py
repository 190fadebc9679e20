"""What each kind of job is judged by, besides time and memory."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import tables
from benchmarks.call import COMPARED


class Measure(NamedTuple):
    name: str
    # From what a job printed and what it wrote.
    read: Callable[[Any, Path], list[float]]
    # Against the reference's values. Without it, the values speak for themselves.
    compare: Callable[[Sequence[float], Sequence[float]], float] | None = None


def worst_error(values: Sequence[float], reference: Sequence[float]) -> float:
    if len(values) != len(reference):
        return math.inf
    return float(max(abs(value - true) / true for value, true in zip(values, reference, strict=True)))


def worst_gap(values: Sequence[float], reference: Sequence[float]) -> float:
    return float(np.abs(np.subtract(values, reference)).max()) if len(values) == len(reference) else math.inf


def _vectors(told: Any, output: Path) -> list[float]:
    if "vectors" in told:
        return np.ravel(told["vectors"]).tolist()
    rows: list[np.ndarray] = []
    for part in tables.parts(output / "documents"):
        if len(rows) < COMPARED:
            rows += list(tables.vectors(tables.read(part, "vector")[:COMPARED]))
    return np.ravel(rows[:COMPARED]).tolist()


def _scores(told: Any, output: Path) -> list[float]:
    if isinstance(told, list):
        return [hit["score"] for hit in told]
    if "scores" in told:
        return told["scores"]
    return tables.read(output if output.exists() else f"{output}.parquet", "score")["score"].to_pylist()


def _page(told: Any, output: Path) -> list[float]:
    """Seconds until every figure is drawn and the controls answer, if a browser is at hand."""
    try:
        from benchmarks import chromium
    except ImportError:
        return []
    return [chromium.seconds_to_open(output.with_suffix(".html"), path)] if (path := chromium.find()) else []


SIGMA = Measure("σ error", lambda told, _: told["spectrum"]["singular_values"], worst_error)
VECTORS = Measure("vector gap", _vectors, worst_gap)
SCORES = Measure("score gap", _scores, worst_gap)
INERTIA = Measure("inertia", lambda told, _: [told["inertia"]])
HELD_OUT = Measure("held-out accuracy", lambda told, _: [told["accuracy"]])
OPENING = Measure("seconds to open", _page)
NOTHING = Measure("", lambda told, _: [])
