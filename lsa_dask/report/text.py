"""Users' values as text for a reader."""

import re
from collections.abc import Mapping
from typing import Any

SNIPPET = 240
NAME = 120
# What a browser would hide or obey, and what XML forbids.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(value: Any, limit: int = NAME) -> str:
    """One line of at most `limit` characters, in which controls show as escapes such as \\x1b."""
    text = "" if value is None else value.hex() if isinstance(value, bytes) else str(value)
    text = _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), " ".join(text.split()))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def tail(text: str, limit: int) -> str:
    """Long ids, such as paths, differ at their ends."""
    return text if len(text) <= limit else "…" + text[1 - limit :]


def name_of(record: Mapping[str, Any], sentences: bool) -> str:
    name = tail(plain(record["id"], 4096), NAME)
    return f"{name} #{record['sentence']}" if sentences else name


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + "s" * (n != 1)
