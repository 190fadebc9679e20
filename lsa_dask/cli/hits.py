"""What the commands `search` and `similar` share."""

import argparse
import math
import shutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

from lsa_dask.cli.calls import answer, call
from lsa_dask.cli.terminal import cell, inert, table, width

_KEPT_COLUMNS = 40  # the most that one kept value takes of a line
_LEAST_SNIPPET = 30


def add_ranking_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", default=10, metavar="N", help="the number of results (default: 10)")
    parser.add_argument(
        "--mode", metavar="blend|lsa", help="blend the cosine with shared words (default), or use it alone"
    )
    parser.add_argument(
        "--in", dest="in_", action="append", metavar="OUT", help="add the documents that `transform` wrote"
    )


def run_ranking(
    args: argparse.Namespace, job: Callable[..., Any], /, *positional: Any, **keywords: Any
) -> Any:
    """A command asks once, so keeping what it reads would only cost memory."""
    return call(args, job, *positional, n=args.n, in_=args.in_, cache=False, **keywords)


def show_hits(args: argparse.Namespace, hits: Sequence[dict[str, Any]]) -> None:
    answer(args, _plain(list(hits)), _lines)


def _lines(hits: list[dict[str, Any]]) -> list[str]:
    if not hits:
        return ["Nothing was found."]
    hidden = ("snippet", "start", "end") if "sentence" in hits[0] else ("snippet",)
    names = [name for name in dict.fromkeys(name for hit in hits for name in hit) if name not in hidden]
    rows = [[rank, *(_shown(name, hit.get(name)) for name in names)] for rank, hit in enumerate(hits, 1)]
    header, align = ["#", *names], "><>"
    if any(hit.get("snippet") for hit in hits):
        room = math.inf
        if sys.stdout and sys.stdout.isatty():
            used = max(map(width, table(rows, header, align))) + 2
            room = max(_LEAST_SNIPPET, shutil.get_terminal_size().columns - used)
        header.append("snippet")
        for row, hit in zip(rows, hits, strict=True):
            row.append(_clipped(hit.get("snippet") or "", room))
    return table(rows, header, align)


def _shown(name: str, value: Any) -> str:
    if name == "score":
        return f"{value:.4f}"
    if name in ("id", "term", "folder"):
        return str(value)
    # A kept number may be a year or a code, so it is neither rounded nor grouped.
    return _clipped(str(value) if type(value) in (int, float) else cell(value), _KEPT_COLUMNS)


def _clipped(text: str, room: float) -> str:
    text = inert(" ".join(text.split()))
    if width(text) <= room:
        return text
    text = text[: int(room)]
    while width(text) > room - 3:
        text = text[:-1]
    return f"{text}..."


def _plain(value: Any) -> Any:
    """A value that JSON can hold: kept columns may have dates, decimals, bytes and NaN."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.hex()
    return value if isinstance(value, str | int | None) else str(value)
