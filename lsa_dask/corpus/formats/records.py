"""Cuts and reads any format whose records follow each other in a stream of text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any

import numpy as np

from lsa_dask.corpus import batch
from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.formats.framing import BLANK, Frames
from lsa_dask.corpus.formats.stream import Head, to_utf8, unpacked
from lsa_dask.corpus.rows import Reject, Rows
from lsa_dask.corpus.spans import ROW_BYTES, Span, Spool
from lsa_dask.corpus.survey import Reading, Survey

_LARGEST_BLOCK = 8 << 20


def _text(file: File, options: dict[str, Any]) -> Iterator[bytes]:
    return to_utf8(unpacked(file), options["encoding"])


@dataclass(frozen=True)
class Block:
    """A span's text, and its records that are not blank, with their row and line numbers from 1."""

    data: bytes
    frames: Frames
    numbers: np.ndarray
    lines: np.ndarray
    is_last: bool

    def only(self, chosen: np.ndarray) -> "Block":
        frames = self.frames.only(chosen)
        return replace(self, frames=frames, numbers=self.numbers[chosen], lines=self.lines[chosen])

    def reject(self, i: int | np.integer, reason: str, remedy: str = "Correct it") -> Reject:
        record = self.frames.record(self.data, i).decode(errors="backslashreplace").rstrip("\r\n")
        return Reject(int(self.lines[i]), reason, record, remedy)


@dataclass(frozen=True)
class Records:
    """A format. Its options hold `start` and `line`: the bytes and lines above the first record."""

    frame: Callable[[bytes, bool, dict[str, Any]], Frames]
    parse: Callable[[Block, Reading], Rows]
    stream: Callable[[File, dict[str, Any]], Iterator[bytes]] = _text

    def framed(self, file: File, options: dict[str, Any], size: int) -> Iterator[tuple[bytes, Frames]]:
        """All records, about `size` bytes at a time. What follows a block's last one comes again."""
        chunks = _from(self.stream(file, options), options["start"])
        line, data, final = options["line"], b"", False
        while not final:
            # Doubling keeps the search for the end of a huge record linear.
            data, final = _extended(data, chunks, min(max(size, 2 * len(data)), batch.MAX_RECORD + 1))
            frames = self.frame(data, final, options)
            end = int(frames.stops[-1]) if len(frames.stops) else 0
            sizes, lines = (
                np.append(frames.stops - frames.starts, len(data) - end),
                np.append(0, frames.next_lines),
            )
            if sizes.max() > batch.MAX_RECORD:
                remedy = "Look for an unclosed quote there, or split the record into several documents."
                raise batch.too_long(f"{file}, line {line + 1 + lines[sizes.argmax()]}", remedy)
            yield data, frames
            line, data = line + lines[-1], data[end:]

    def cut(self, file: File, reading: Reading, shard_bytes: int, spool: Spool) -> list[Span]:
        options, spans = reading.options, []
        size = min(max(1, shard_bytes // 4), _LARGEST_BLOCK)
        start, row, line = options["start"], 0, options["line"]
        for data, frames in self.framed(file, options, size):
            rows = np.cumsum(frames.widths != BLANK)
            lasts = np.flatnonzero(np.diff(frames.stops // size, append=-1)).tolist()
            at, rows_before, lines_before = 0, 0, 0
            for last in lasts:
                stop, n = int(frames.stops[last]), int(rows[last]) - rows_before
                if last != lasts[-1] and not n:
                    continue
                nbytes = stop - at + n * ROW_BYTES
                spans.append(Span(start + at, start + stop, nbytes, row + rows_before, line + lines_before))
                if not _is_seekable(options):
                    spool.put(spans[-1], methodcaller("write", memoryview(data)[at:stop]))
                at, rows_before, lines_before = stop, rows_before + n, int(frames.next_lines[last])
            start, row, line = start + at, row + rows_before, line + lines_before
        return [*spans[:-1], spans[-1]._replace(is_last=True)] if spans else []

    def read(self, file: File, reading: Reading, spans: list[Span], spool: Spool) -> Iterator[Rows]:
        for span in spans:
            data = self._bytes(file, reading.options, span, spool)
            frames = self.frame(data, True, reading.options)
            frames = frames.only(frames.widths != BLANK)
            numbers = span.row + 1 + np.arange(len(frames.starts))
            yield self.parse(
                Block(data, frames, numbers, span.line + 1 + frames.lines, span.is_last), reading
            )

    def _bytes(self, file: File, options: dict[str, Any], span: Span, spool: Spool) -> bytes:
        if _is_seekable(options):
            return b"".join(unpacked(file, span.start, span.stop))
        is_whole_file = span.start == options["start"] and span.is_last
        if not is_whole_file and (data := spool.get(span)) is not None:
            return data.to_pybytes()
        size = span.stop - span.start
        return _extended(b"", _from(self.stream(file, options), span.start), size)[0][:size]


def survey_of(file: File, head: Head, reading: Reading, shard_bytes: int) -> Survey:
    """A small file is one span; any other has to be cut."""
    start, line = reading.options["start"], reading.options["line"]
    size = len(head.data) if head.whole else max(file.size, len(head.data))
    if head.whole and not head.data[start:].strip():
        return Survey(reading, 0, [])
    is_known = head.whole or (_is_seekable(reading.options) and file.size >= 0)
    if is_known and size <= min(shard_bytes // 2, _LARGEST_BLOCK):
        return Survey(reading, size - start, [Span(start, size, size - start, 0, line, True)])
    return Survey(reading, size * (3 if "compression" in reading.options and not is_known else 1), None)


def _is_seekable(options: dict[str, Any]) -> bool:
    return options.get("encoding") == "utf-8" and "compression" not in options


def _from(chunks: Iterator[bytes], start: int) -> Iterator[bytes]:
    for chunk in chunks:
        if start < len(chunk):
            yield chunk[start:]
        start = max(0, start - len(chunk))


def _extended(data: bytes, chunks: Iterator[bytes], size: int) -> tuple[bytes, bool]:
    """`data` and at least one more chunk, up to `size` bytes or just over, and whether the stream ended."""
    taken, length = [data], len(data)
    for chunk in chunks:
        taken.append(chunk)
        if (length := length + len(chunk)) >= size:
            return b"".join(taken), False
    return b"".join(taken), True
