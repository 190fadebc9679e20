"""CSV and TSV. Every column is read as strings, so that 007 stays 007."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from lsa_dask.corpus.formats.framing import BLANK, MALFORMED, Frames, frame_rows, unpadded
from lsa_dask.corpus.formats.records import Block, Records
from lsa_dask.corpus.rows import Rows
from lsa_dask.corpus.survey import Reading

# Arrow wants a delimiter even where there is one column.
NO_DELIMITER = "\x1f"
# Starts a spreadsheet's row of sums, which is no document if it is the last and has no text.
TOTAL = re.compile(rb'(?i)"?(grand )?totals?:?"?([,;|\t]|$)')


def frame(data: bytes, final: bool, options: dict[str, Any]) -> Frames:
    frames = frame_rows(data, final, options)
    if header := options.get("header_text", "").encode():
        # Files that were joined end to end repeat their header, perhaps after a byte-order mark.
        extra = frames.stops - frames.starts - len(header)
        for i in np.flatnonzero((extra >= 0) & (extra <= 5) & (frames.widths > 1)):
            if frames.record(data, i).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n") == header:
                frames.widths[i] = BLANK
    return frames


def split_fields(data: bytes, width: int, wanted: list[int], options: dict[str, Any]) -> pa.Table:
    """Some columns of well-formed rows. Their UTF-8 is not checked."""
    if options.get("padded"):
        data = unpadded(data, options)
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width)))
        ),
        csv.ParseOptions(
            delimiter=options["delimiter"],
            quote_char=options["quote"] or False,
            escape_char=options.get("escape") or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        csv.ConvertOptions(
            check_utf8=False, default_column_type=pa.string(), include_columns=list(map(str, wanted))
        ),
    )


def parse(block: Block, reading: Reading) -> Rows:
    width, widths = len(reading.names), block.frames.widths
    rejects = [block.reject(i, *_fault(int(widths[i]), width)) for i in np.flatnonzero(widths != width)]
    block = block.only(widths == width)
    if not len(block.numbers):
        return Rows(pa.table({}), block.numbers, block.lines, rejects)
    wanted = [reading.names.index(name) for name in reading.types]
    table = split_fields(block.frames.joined(block.data), width, wanted, reading.options)
    rows = Rows(table.rename_columns(list(reading.types)), block.numbers, block.lines, rejects)
    ends_in_total = block.is_last and TOTAL.match(block.frames.record(block.data, -1))
    if ends_in_total and not any(rows.table[name][-1].as_buffer().size for name in reading.roles.text):
        return rows.only(np.arange(len(table)) < len(table) - 1)
    return rows


def _fault(found: int, width: int) -> tuple[str, str]:
    if found == MALFORMED:
        return (
            "a quoted field is not closed, or goes on after its closing quote",
            "Correct it, add --quote none if quotes are ordinary characters in this file",
        )
    return (
        f"the row has {found} {'field' if found == 1 else 'fields'} where the table has {width}",
        "Correct it, check --delimiter and " + ("--quote" if width > 1 else "--text"),
    )


FORMAT = Records(frame, parse)
