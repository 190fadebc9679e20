"""Split texts into sentences, with exact character offsets."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
from sentencex import get_sentence_boundaries

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.text.languages import CODES, language_name

# sentencex takes quadratic time on a long paragraph full of quotes, so it sees this many characters at most.
WINDOW = 16_384
_BATCH = 1024  # texts held as Python strings at a time
_BLANK_LINE = re.compile(r"\n[^\S\n]+\n")


def sentences(texts: pa.Array | pa.ChunkedArray, language: str) -> pa.Table:
    """A row for each sentence: its text's row, its number from 0, and `text[start:end]` without outer space.

    A text with no sentence gets one empty row.
    """
    if pa.types.is_nested(texts.type):
        raise InputError("--unit sentence needs text, and this column holds lists. Drop --unit sentence.")
    texts, code = arrays.whole(texts), CODES.get(language_name(language), ["en"])[0]
    batches = [_split(texts[at : at + _BATCH], at, code) for at in range(0, len(texts) or 1, _BATCH)]
    return pa.Table.from_batches(batches).combine_chunks()


def _split(texts: pa.Array, first_row: int, code: str) -> pa.RecordBatch:
    found: list[str] = []
    sizes, starts = [], []
    for text in texts.to_pylist():
        before = len(found)
        for start, end in pairwise([0, *_cuts(text, code), len(text)] if text else []):
            if piece := text[start:end].lstrip():
                starts.append(end - len(piece))
                found.append(piece.rstrip())
        if len(found) == before:
            starts.append(0)
            found.append("")
        sizes.append(len(found) - before)
    repeats, begins = np.array(sizes, np.int64), np.array(starts, np.int64)
    columns = {
        "row": np.arange(first_row, first_row + len(texts)).repeat(repeats),
        "sentence": np.arange(len(found)) - arrays.offsets_of(repeats)[:-1].repeat(repeats),
        "start": begins,
        "end": begins + np.fromiter(map(len, found), np.int64, len(found)),
    }
    values = [*map(arrays.to_arrow, columns.values()), arrays.from_strings(found)]
    return pa.RecordBatch.from_arrays(values, [*columns, "text"])


def _cuts(text: str, code: str) -> Iterator[int]:
    """Where each sentence but the first starts."""
    # Only two bare newlines end a paragraph for sentencex. This keeps every offset.
    text = _BLANK_LINE.sub(lambda match: "\n\n".ljust(len(match[0])), text)
    at = 0
    while True:
        found = get_sentence_boundaries(code, text[at : at + WINDOW])
        cuts = [
            at + piece["start_index"] for last, piece in pairwise(found) if not _numbers_item(last["text"])
        ]
        if at + WINDOW >= len(text):
            yield from cuts
            return
        # Cuts near the window's end were made without seeing what follows.
        cuts = [cut for cut in cuts if at < cut <= at + WINDOW * 3 // 4]
        yield from cuts
        at = cuts[-1] if cuts else at + WINDOW // 2


def _numbers_item(piece: str) -> bool:
    """The "2." before a list item is no sentence."""
    return len(piece) < 12 and piece.strip().removesuffix(".").isdigit() and "." in piece
