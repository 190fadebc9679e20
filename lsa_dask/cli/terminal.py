"""Everything that the commands print goes through here, so that users' text stays text."""

import json
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TextIO

# Controls, line separators, direction overrides, and the surrogates that stand for bad bytes in a file name.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str, stream: TextIO | None = None) -> str:
    """One line, with an escape such as \\x1b for whatever the stream would act on or cannot encode."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    text = _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def width(text: str) -> int:
    """The columns that a terminal gives this text."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def cell(value: Any) -> str:
    """A value as a reader wants it. Pass ids as strings, or they gain thousands separators."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        return f"{float(value):,.0f}" if abs(float(value)) >= 1e4 else f"{float(value):.4g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    if isinstance(value, dict):
        return ", ".join(f"{name} {cell(item)}" for name, item in value.items())
    return "" if value is None else str(value)


def table(rows: Iterable[Sequence[Any]], header: Sequence[str] = (), align: str = "") -> list[str]:
    """Lines of aligned columns. `align` has < or > for each; by default, numbers go to the right."""
    values = list(rows)
    cells = [[inert(cell(value)) for value in row] for row in ([header] if header else []) + values]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    numeric = [all(isinstance(v, Real | None) for v in column) for column in zip(*values, strict=True)]
    sides = (align or "".join(">" if right else "<" for right in numeric)).ljust(len(widths), "<")

    def pad(text: str, room: int, side: str) -> str:
        gap = " " * (room - width(text))
        return gap + text if side == ">" else text + gap

    return ["  ".join(map(pad, row, widths, sides)).rstrip() for row in cells]


def show(lines: Iterable[str]) -> None:
    """Print a result to stdout."""
    try:
        print("\n".join(map(inert, lines)), flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Later flushes must not fail either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def show_json(value: Any) -> None:
    show(json.dumps(value, indent=2).split("\n"))


def tell(message: str) -> None:
    """Print to stderr. Further lines are indented, so that a file's name cannot pose as a new message."""
    lines = (inert(line, sys.stderr) for line in message.rstrip("\n").split("\n"))
    if sys.stderr:
        with suppress(OSError):  # a job does not fail because nobody reads its log
            print("\n  ".join(lines), file=sys.stderr, flush=True)
