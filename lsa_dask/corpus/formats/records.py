"""Reads any format whose records follow each other in a stream of text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lsa_dask.corpus import batch
from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.formats.framing import BLANK, Frames
from lsa_dask.corpus.formats.stream import Head, extended, read_chunks, take, to_utf8, unpacked
from lsa_dask.corpus.rows import Reject, Rows
from lsa_dask.corpus.spans import Span, Spool
from lsa_dask.corpus.survey import Reading, Survey

LARGEST_SPAN = 8 << 20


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

    def framed(
        self, file: File, options: dict[str, Any], size: int, stop: int | None = None
    ) -> Iterator[tuple[bytes, Frames]]:
        """The records up to `stop`, about `size` bytes at a time. A block's unfinished one comes again."""
        if is_seekable(file, options):
            chunks = read_chunks(file, options["start"], stop)
        else:
            chunks = _from(self.stream(file, options), options["start"])
        line, data, ended = options["line"], b"", False
        while not ended:
            # Doubling keeps the search for the end of a huge record linear.
            data, ended = extended(data, chunks, min(max(size, 2 * len(data)), batch.MAX_RECORD + 1))
            frames = self.frame(data, ended and stop is None, options)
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
        # All of a file is read from the top, which a web server allows even if it serves no ranges.
        if span.start > options["start"] or not span.is_last:
            if is_seekable(file, options):
                return file.location.read_range(span.start, span.stop)
            if (data := spool.get(span)) is not None:
                return data.to_pybytes()
        size = span.stop - span.start
        return take(_from(self.stream(file, options), span.start), size)[0][:size]


def survey_of(file: File, head: Head, reading: Reading, shard_bytes: int) -> Survey:
    """A small file is one span; any other has to be cut."""
    start, line = reading.options["start"], reading.options["line"]
    size = len(head.data) if head.whole else max(file.size, len(head.data))
    if head.whole and not head.data[start:].strip():
        return Survey(reading, 0, [])
    is_known = head.whole or is_seekable(file, reading.options)
    if is_known and size <= min(shard_bytes // 2, LARGEST_SPAN):
        return Survey(reading, size - start, [Span(start, size, size - start, 0, line, True)])
    return Survey(reading, size * (3 if "compression" in reading.options and not is_known else 1), None)


def is_seekable(file: File, options: dict[str, Any]) -> bool:
    # An archive seeks by unpacking all that comes before.
    is_packed = "compression" in options or file.location.is_in_archive
    return file.size >= 0 and options.get("encoding") == "utf-8" and not is_packed


def _from(chunks: Iterator[bytes], start: int) -> Iterator[bytes]:
    for chunk in chunks:
        if start < len(chunk):
            yield chunk[start:]
        start = max(0, start - len(chunk))
