"""Cuts a stream of records into spans, in stretches side by side if the file can be read from the middle.

Only a scan from the top can be sure where a record starts, since a line may lie inside a quoted field. But a
scan from anywhere soon falls into step with that one. So each stretch guesses its first record from a short
run-up, and counts only if the stretch before it ends at that very byte. Otherwise it is scanned again.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from operator import methodcaller
from typing import Any

import numpy as np

from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.formats.framing import BLANK
from lsa_dask.corpus.formats.records import LARGEST_SPAN, Records, is_seekable
from lsa_dask.corpus.spans import ROW_BYTES, Span, Spool
from lsa_dask.runtime import Node, Stream, task

_SPANS_PER_STRETCH = 4
_RUN_UPS_PER_SPAN = 8


def cut(records: Records, file: File, options: dict[str, Any], shard_bytes: int, spool: Spool) -> Node:
    """A task that gives the file's spans. They do not depend on the number of threads."""
    cutter = _Cutter(records, file, options, min(max(1, shard_bytes // 4), LARGEST_SPAN), spool)
    stretches = [task(cutter.guessed, start, stop) for start, stop in cutter.stretches()]
    return task(cutter.joined, Stream(stretches))


@dataclass(frozen=True)
class _Cutter:
    """A stretch gives spans of about `size` bytes, and then an empty one where the next record starts."""

    records: Records
    file: File
    options: dict[str, Any]
    size: int
    spool: Spool

    def stretches(self) -> list[tuple[int, int | None]]:
        first = self.options["start"]
        nbytes = self.file.size - first if is_seekable(self.file, self.options) else 0
        n = max(1, round(nbytes / (_SPANS_PER_STRETCH * self.size)))
        starts = [first + i * nbytes // n for i in range(n)]
        return [*pairwise(starts), (starts[-1], None)]

    def guessed(self, start: int, stop: int | None) -> list[Span]:
        """From the record that seems to hold byte `start`, up to the one that holds `stop`."""
        if start > self.options["start"]:
            data = self.file.location.read_range(start - self.size // _RUN_UPS_PER_SPAN, start)
            if b"\n" not in data:  # JSON on one line would stay out of step with its strings
                data = data[max(0, data.find(b'{"')) :]
            start -= len(data) - int(self.records.frame(data, False, self.options).stops.max(initial=0))
        return self._scan(start, self.options["line"], stop)

    def joined(self, guesses: Iterable[list[Span]]) -> list[Span]:
        spans: list[Span] = []
        end = Span(self.options["start"], 0, 0, 0, self.options["line"])
        for (start, stop), found in zip(self.stretches(), guesses, strict=True):
            if found[0].start != end.start:
                # A record that outgrows a stretch would be scanned again for each one that it reaches.
                stop = None if start - end.start > _SPANS_PER_STRETCH * self.size else stop
                found = self._scan(end.start, end.line, stop)
            rows, lines = end.row - found[0].row, end.line - found[0].line
            *more, end = (span._replace(row=span.row + rows, line=span.line + lines) for span in found)
            spans += more
            if stop is None:
                break
        # Formats look at the last record, so the last span takes in the blank ones after it.
        filled = [span for span in spans if span.row < end.row]
        return [*filled[:-1], filled[-1]._replace(stop=end.start, is_last=True)] if filled else []

    def _scan(self, start: int, line: int, stop: int | None) -> list[Span]:
        spans, row, options = [], 0, self.options | {"start": start, "line": line}
        for data, frames in self.records.framed(self.file, options, self.size, stop):
            rows = np.cumsum(frames.widths != BLANK)
            lasts = np.flatnonzero(np.diff(frames.stops // self.size, append=-1)).tolist()
            at, rows_before, lines_before = 0, 0, 0
            for last in lasts:
                end, n = int(frames.stops[last]), int(rows[last]) - rows_before
                if last != lasts[-1] and not n:
                    continue
                nbytes = end - at + n * ROW_BYTES
                spans.append(Span(start + at, start + end, nbytes, row + rows_before, line + lines_before))
                if not is_seekable(self.file, options):
                    self.spool.put(spans[-1], methodcaller("write", memoryview(data)[at:end]))
                at, rows_before, lines_before = end, rows_before + n, int(frames.next_lines[last])
            start, row, line = start + at, row + rows_before, line + lines_before
        return [*spans, Span(start, start, 0, row, line)]
