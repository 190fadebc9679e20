"""Text files with a document on each line."""

from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import Request, folder_roles
from lsa_dask.corpus.formats.framing import Frames, frame_rows
from lsa_dask.corpus.formats.records import Block, Records, survey_of
from lsa_dask.corpus.formats.stream import Head, bom_length
from lsa_dask.corpus.rows import Rows
from lsa_dask.corpus.schema import TEXT
from lsa_dask.corpus.survey import Reading, Survey


def survey(file: File, head: Head, request: Request, shard_bytes: int) -> Survey:
    start, skipped = bom_length(head.data), (request.settings.skip_rows or 0) + bool(request.settings.header)
    start += sum(map(len, head.data[start:].splitlines(keepends=True)[:skipped])) if skipped else 0
    options = head.options | {"start": start, "line": skipped}
    reading = Reading("lines", options, folder_roles(request, None, file.hive, file), {"text": TEXT})
    return survey_of(file, head, reading, shard_bytes)


def _frame_lines(data: bytes, final: bool, options: dict[str, Any]) -> Frames:
    return frame_rows(data, final, {})


def _parse_lines(block: Block, reading: Reading) -> Rows:
    if not len(block.lines):
        return Rows(pa.table({}), block.lines, block.lines)
    frames, data = block.frames, np.frombuffer(block.data, np.uint8)
    stops = frames.stops - (data[frames.stops - 1] == ord("\n"))
    stops -= data[stops - 1] == ord("\r")
    offsets = np.column_stack([frames.starts, stops]).ravel()
    texts = arrays.take(arrays.pack(offsets, data), np.arange(0, len(offsets), 2))
    return Rows(arrays.table({"text": texts}), block.lines, block.lines)


FORMAT = Records(_frame_lines, _parse_lines)
