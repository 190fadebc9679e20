"""Finds where records begin and end in UTF-8 text.

Arrow's parsers cannot say where a record lies, and its CSV parser lets an unclosed quote swallow the rows
after it. With the boundaries known, a file can be cut anywhere and each fault has a line number.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lsa_dask.jit import inline, kernel

BLANK, MALFORMED = 0, -1
_NONE = 256  # equals no byte
_STRIDE = 32
_LF, _CR, _SPACE, _TAB = 10, 13, 32, 9
_QUOTE, _BACKSLASH, _COMMA = 34, 92, 44
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = 91, 93, 123, 125


class Frames(NamedTuple):
    """Whole records: their bytes with the terminator, their fields (or BLANK or MALFORMED), their first line
    counted from 0, and the next record's."""

    starts: np.ndarray
    stops: np.ndarray
    widths: np.ndarray
    lines: np.ndarray
    next_lines: np.ndarray

    def only(self, chosen: Any) -> "Frames":
        return Frames(*(column[chosen] for column in self))

    def record(self, data: bytes, i: int | np.integer) -> bytes:
        return data[self.starts[i] : self.stops[i]]

    def joined(self, data: bytes) -> bytes:
        """These records alone, in as few copies as there are gaps."""
        gaps = np.flatnonzero(self.starts[1:] != self.stops[:-1])
        runs = zip(
            self.starts[np.r_[0, gaps + 1]].tolist(), self.stops[np.r_[gaps, -1]].tolist(), strict=True
        )
        return b"".join(data[start:stop] for start, stop in runs)


def frame_rows(data: bytes, final: bool, options: dict[str, Any]) -> Frames:
    """Rows of a text table, or plain lines without a delimiter and a quote."""
    return _rows(data, final, options, np.ones(len(data) if options.get("padded") else 0, bool))


def unpadded(data: bytes, options: dict[str, Any]) -> bytes:
    """Well-formed rows without the spaces after their delimiters, which Arrow's parser cannot skip."""
    _rows(data, True, options, is_content := np.ones(len(data), bool))
    return np.frombuffer(data, np.uint8)[is_content].tobytes()


def _rows(data: bytes, final: bool, options: dict[str, Any], is_content: np.ndarray) -> Frames:
    marks = [ord(options[name]) if options.get(name) else _NONE for name in ("delimiter", "quote", "escape")]
    return _frames(_scan_rows, data, final, *marks, "sheet" not in options, is_content)


def frame_values(data: bytes, final: bool, in_array: bool) -> Frames:
    """The items of a JSON array, from after its bracket, or else JSON objects one after another."""
    return _frames(_scan_values, data, final, in_array)


def _frames(scan: Callable[..., int], data: bytes, final: bool, *args: Any) -> Frames:
    found, position, line = [], 0, 0
    while True:
        out = np.empty((1 << 14, len(Frames._fields)), np.int64)
        n = scan(np.frombuffer(data, np.uint8), out, position, line, final, *args)
        found.append(out[:n])
        if n < len(out):
            return Frames(*np.concatenate(found).T)
        position, line = int(out[-1, 1]), int(out[-1, 4])


@inline
def _next_mark(data: np.ndarray, i: int, one: int, other: int) -> int:
    """The next place that has either byte or may end a line. The inner loop becomes vector instructions."""
    a, b = np.uint8(one), np.uint8(other)
    while i + _STRIDE <= len(data):
        found = False
        for j in range(_STRIDE):
            byte = data[np.uint64(i + j)]
            found |= (byte <= np.uint8(_CR)) | (byte == a) | (byte == b)
        if found:
            break
        i += _STRIDE
    while i < len(data):
        byte = data[np.uint64(i)]
        if (byte <= _CR) | (byte == a) | (byte == b):
            break
        i += 1
    return i


@kernel("out", "is_content")
def _scan_rows(
    data: np.ndarray,
    out: np.ndarray,
    i: int,
    line: int,
    final: bool,
    delimiter: int,
    quote: int,
    escape: int,
    counts_quoted_lines: bool,
    is_content: np.ndarray,
) -> int:
    """Unless `is_content` is empty, spaces after a delimiter are skipped and marked in it."""
    size, n = len(data), 0
    while i < size and n < len(out):
        start, field, width, inner_lines, filled, malformed = i, i, 1, 0, False, False
        while i < size:
            byte = data[np.uint64(i)]
            if byte == _LF or byte == _CR:  # noqa: SIM109
                break
            i += 1
            if byte == delimiter:
                while i < len(is_content) and data[i] == _SPACE:
                    is_content[i] = False
                    i += 1
                width, field = width + 1, i
            elif byte == escape:
                i, filled = min(i + 1, size), True
            elif byte == quote and i - 1 == field:
                closed = False
                while not closed:
                    i = _next_mark(data, i, quote, escape)
                    if i == size:
                        break
                    byte = data[np.uint64(i)]
                    i += 1
                    if byte == quote:
                        closed = i == size or data[i] != quote
                        i += not closed
                    elif byte == escape:
                        i = min(i + 1, size)
                    elif byte == _LF or (byte == _CR and (i == size or data[i] != _LF)):
                        inner_lines += counts_quoted_lines
                filled = filled or i - field > 2
                if i == size and not final:
                    return n
                if not closed or not (i == size or data[i] == delimiter or data[i] == _LF or data[i] == _CR):
                    # Only the first line is lost: the next may well start a good record.
                    i, inner_lines, malformed = start, 0, True
                    while i < size and data[i] != _LF and data[i] != _CR:
                        i += 1
            elif byte > _SPACE:
                i, filled = _next_mark(data, i, delimiter, escape), True
        if not final and (i == size or (i == size - 1 and data[i] == _CR)):
            return n
        if i < size:
            i += 2 if data[i] == _CR and i + 1 < size and data[i + 1] == _LF else 1
        out[n, 0], out[n, 1], out[n, 2] = start, i, MALFORMED if malformed else width if filled else BLANK
        out[n, 3], out[n, 4] = line, line + inner_lines + 1
        line, n = line + inner_lines + 1, n + 1
    return n


@kernel("out")
def _scan_values(data: np.ndarray, out: np.ndarray, i: int, line: int, final: bool, in_array: bool) -> int:
    size, n = len(data), 0
    while i < size and n < len(out):
        while i < size and data[i] <= _SPACE:
            line += data[i] == _LF
            i += 1
        if i == size:
            break
        start, first_line, depth, ended = i, line, 0, False
        while i < size and not ended:
            byte = data[np.uint64(i)]
            i += 1
            if byte == _QUOTE:
                while i < size and data[np.uint64(i)] != _QUOTE and data[np.uint64(i)] != _LF:
                    i += 2 if data[np.uint64(i)] == _BACKSLASH else 1
                i = min(i + 1, size)
                line += data[i - 1] == _LF
            elif byte == _LF:
                line += 1
            elif byte == _OPEN_OBJECT or byte == _OPEN_LIST:  # noqa: SIM109
                depth += 1
            elif byte == _CLOSE_OBJECT or byte == _CLOSE_LIST:  # noqa: SIM109
                depth -= 1
                ended = depth < 0 or (depth == 0 and not in_array)
            elif byte == _COMMA:
                ended = depth == 0
        if not ended and not final:
            return n
        is_blank = ended and i - start == 1
        out[n, 0], out[n, 1], out[n, 2] = start, i, BLANK if is_blank else 1 if ended else MALFORMED
        out[n, 3], out[n, 4] = first_line, line
        n += 1
    return n
