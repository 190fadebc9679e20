"""Where sentences start, by sentencex.

`splitting` also runs this file as a program, which must start at once: it imports nothing of ours.
"""

import pickle
import re
import sys
from array import array
from itertools import accumulate, pairwise

from sentencex import segment

# sentencex takes quadratic time on a long paragraph full of quotes, so it sees this many characters at most.
WINDOW = 16_384
_BLANK_LINE = re.compile(r"\n[^\S\n]+\n")
_WIDE_SPACE_AND_STOP = re.compile(r"[^\S\0-\x7f]\.")


def find(bounds: pickle.PickleBuffer, data: pickle.PickleBuffer, code: str) -> tuple[bytes, bytes]:
    """How many pieces each UTF-8 text has, and at which of its bytes they start. Numbers are int64."""
    counts, starts, source = array("q"), array("q"), memoryview(data)
    for start, end in pairwise(memoryview(bounds).cast("B").cast("q")):
        text = str(source[start:end], "utf-8")
        cuts = _cuts(text, code)
        if not text.isascii():
            cuts = [0, *accumulate(len(text[a:b].encode()) for a, b in pairwise(cuts))]
        counts.append(len(cuts))
        starts.fromlist(cuts)
    return counts.tobytes(), starts.tobytes()


def _cuts(text: str, code: str) -> list[int]:
    """Where each sentence starts."""
    # Only two bare newlines end a paragraph for sentencex. This keeps every offset.
    text = _BLANK_LINE.sub(_bare, text)
    if not text.isascii():
        text = _WIDE_SPACE_AND_STOP.sub(" .", text)  # sentencex panics on these
    found, at = [0], 0
    while True:
        cuts = _window_cuts(text, at, code)
        if at + WINDOW >= len(text):
            return found + cuts
        # Cuts near the window's end were made without seeing what follows.
        cuts = [cut for cut in cuts if at < cut <= at + WINDOW * 3 // 4]
        found += cuts
        at = cuts[-1] if cuts else at + WINDOW // 2


def _window_cuts(text: str, at: int, code: str) -> list[int]:
    """Where each sentence of a window but the first starts."""
    cuts, joins = [], True
    for piece in segment(code, text[at : at + WINDOW]):
        at = text.index(piece, at)  # sentencex leaves out some paragraph breaks
        if not joins:
            cuts.append(at)
        at += len(piece)
        joins = len(piece) < 12 and _numbers_item(piece)
    return cuts


def _bare(blank_line: re.Match[str]) -> str:
    return "\n\n".ljust(len(blank_line[0]))


def _numbers_item(piece: str) -> bool:
    """The "2." before a list item is no sentence."""
    return "." in piece and piece.strip().removesuffix(".").isdigit()


if __name__ == "__main__":
    pickle.dump(find(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
