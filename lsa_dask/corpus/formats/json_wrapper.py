"""An array of records inside one JSON object, as in {"count": 2, "data": [...], "next": null}."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lsa_dask.corpus.columns import TEXT_NAMES, fold
from lsa_dask.corpus.formats.framing import MALFORMED, Frames, frame_values
from lsa_dask.corpus.formats.records import Block
from lsa_dask.corpus.rows import Reject
from lsa_dask.corpus.survey import Reading

# Beside an array of such a name, a "message" or "description" is about the file and is no document.
USUAL_KEYS = ("data", "records", "rows", "items", "results", "documents", "docs", "value")
_KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*')
_RECORDS = re.compile(r"\[(?=\s*\{)")


def find(data: bytes, start: int, wanted: Sequence[str]) -> dict[str, Any] | None:
    """The layout of the first array of objects in the object at `start`, unless that object is a document."""
    text, at = data[start:].decode(errors="surrogateescape"), 0
    before: dict[str, Any] = {}
    try:
        while member := _KEY.match(text, at):
            key = json.loads(member[1])
            if array := _RECORDS.match(text, member.end()):
                if _own_text(before, key, wanted):
                    return None
                above = text[: array.end()].encode(errors="surrogateescape")
                line = above.count(b"\n")
                return {"layout": "array", "start": start + len(above), "line": line, "records": key}
            before[key], at = json.JSONDecoder().raw_decode(text, member.end())
    except (ValueError, RecursionError):  # the reader of plain records says what is wrong
        pass
    return None


def frame(data: bytes, final: bool) -> Frames:
    """What follows the array goes with its last item, so that no cut comes between them."""
    frames = frame_values(data, final, True)
    if (last := _closing(data, frames)) is None:
        return frames
    frames = frames.only(slice(last + final))
    if final:
        frames.stops[-1] = len(data)
    return frames


def within_array(block: Block) -> tuple[Block, str | None]:
    """The block up to the array's end and, if it reaches that, what follows."""
    frames = frame_values(block.data, True, True)
    if (last := _closing(block.data, frames)) is None:
        return block, None
    stop = int(frames.stops[last])
    within = block.frames._replace(stops=np.minimum(block.frames.stops, stop))
    return replace(block, data=block.data[:stop], frames=within), block.data[stop:].decode(errors="replace")


def without_tail(block: Block, reading: Reading) -> tuple[Block, list[Reject]]:
    """The last block's records, and a reject if what follows them is broken or holds documents too."""
    block, tail = within_array(block)
    if tail is None:
        return block, []
    key = reading.options["records"]
    line = int(block.lines[-1]) if len(block.lines) else 0
    try:
        after = json.loads('{"": null' + tail)
    except (ValueError, RecursionError):
        return block, [Reject(line, f"what follows the array {key!r} is not valid JSON", tail)]
    fields = {name.partition(".")[0] for name in reading.roles.text}
    rivals = (name for name, value in after.items() if _has_records(value, fields))
    if other := _own_text(after, key, ()) or next(rivals, None):
        reason = f"the file has text under both {key!r} and {other!r}"
        return block, [Reject(line, reason, tail, "Save the documents as one array")]
    return block, []


def _closing(data: bytes, frames: Frames) -> int | None:
    """The item that ends in the array's bracket, and not in a comma."""
    closes = (np.frombuffer(data, np.uint8)[frames.stops - 1] != ord(",")) & (frames.widths != MALFORMED)
    return int(closes.argmax()) if closes.any() else None


def _own_text(members: dict[str, Any], key: str, wanted: Sequence[str]) -> str | None:
    """The member that would make the outer object a document, with comments or the like in its array."""
    names = {fold(name.partition(".")[0]) for name in wanted} or {"text"}
    for name, value in members.items():
        is_likely = isinstance(value, str) and TEXT_NAMES.fullmatch(fold(name))
        if fold(name) in names or (is_likely and fold(key) not in USUAL_KEYS):
            return name
    return None


def _has_records(value: Any, fields: set[str]) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and fields & set(item) for item in value)
