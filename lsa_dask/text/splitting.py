"""Split texts into sentences, with exact character offsets."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sentencex import segment

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.text.languages import CODES, language_name

# sentencex takes quadratic time on a long paragraph full of quotes, so it sees this many characters at most.
WINDOW = 16_384
_BATCH = 1024  # texts held as Python strings at a time
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_BLANK_LINE = re.compile(r"\n[^\S\n]+\n")
_WIDE_SPACE_AND_STOP = re.compile(r"[^\S\0-\x7f]\.")


def sentences(texts: pa.Array | pa.ChunkedArray, language: str) -> pa.Table:
    """A row for each sentence: its text's row, its number from 0, and `text[start:end]` without outer space.

    A text with no sentence gets one empty row.
    """
    if pa.types.is_nested(texts.type):
        raise InputError("--unit sentence needs text, and this column holds lists. Drop --unit sentence.")
    texts, code = arrays.whole(texts), CODES.get(language_name(language), ["en"])[0]
    if texts.null_count:
        texts = texts.fill_null(arrays.from_bytes([b""])[0])
    batches = [_split(texts[at : at + _BATCH], at, code) for at in range(0, len(texts) or 1, _BATCH)]
    return pa.Table.from_batches(batches).combine_chunks()


def _split(texts: pa.Array, first_row: int, code: str) -> pa.RecordBatch:
    """Only the cuts are found under the GIL."""
    cuts, sizes = [], []
    for text in texts.to_pylist():
        found = _cuts(text, code)
        cuts += found
        sizes.append(len(found))
    firsts = arrays.offsets_of(np.array(sizes, np.int64))[:-1]
    rows, starts = np.arange(len(texts)).repeat(sizes), np.array(cuts, np.int64)
    pieces = _cut(texts, rows, starts)
    trimmed = pc.utf8_ltrim(pieces, _SPACES)
    starts += _lengths(pieces) - _lengths(trimmed)
    trimmed = pc.utf8_rtrim(trimmed, _SPACES)
    lengths = _lengths(trimmed)
    wanted = lengths > 0
    blank = firsts[np.bincount(rows[wanted], minlength=len(texts)) == 0]
    wanted[blank], starts[blank] = True, 0
    rows, starts = rows[wanted], starts[wanted]
    columns = {
        "row": first_row + rows,
        "sentence": np.arange(len(rows)) - rows.searchsorted(rows),
        "start": starts,
        "end": starts + lengths[wanted],
    }
    values = [*map(arrays.to_arrow, columns.values()), trimmed.filter(arrays.to_arrow(wanted))]
    return pa.RecordBatch.from_arrays(values, [*columns, "text"])


def _cut(texts: pa.Array, rows: np.ndarray, starts: np.ndarray) -> pa.Array:
    """The pieces of the texts that start at these characters of these rows, without copying."""
    bounds, data = arrays.unpack(texts)
    data = data[bounds[0] : bounds[-1]]
    places = arrays.offsets_of(_lengths(texts))[rows] + starts
    later_bytes = (data & 0xC0 == 0x80).nonzero()[0]
    later_bytes -= np.arange(len(later_bytes))  # now the number of characters that begin before each
    return arrays.pack(np.append(places + later_bytes.searchsorted(places, "right"), len(data)), data)


def _lengths(strings: pa.Array) -> np.ndarray:
    return arrays.to_numpy(pc.utf8_length(strings), np.int64)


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
