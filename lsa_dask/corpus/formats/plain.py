"""Text files: one document each, or one on each line."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus import batch
from lsa_dask.corpus.batch import Origin, Reject, Rows
from lsa_dask.corpus.columns import Request, Roles, find
from lsa_dask.corpus.formats.framing import Frames, frame_rows
from lsa_dask.corpus.formats.records import Block, Records, survey_of
from lsa_dask.corpus.formats.stream import (
    SAMPLE,
    Head,
    bom_length,
    compression_of,
    decoded,
    encoding_of,
    take,
    unpacked,
)
from lsa_dask.corpus.listing import File
from lsa_dask.corpus.source import TEXT
from lsa_dask.corpus.spans import ROW_BYTES, Span
from lsa_dask.corpus.survey import Reading, Survey

_TYPES = {"id": pa.string(), "text": TEXT}
NOT_TEXT = "this is neither text nor a table that we read (Parquet, CSV, JSON, xlsx)"


def _roles(file: File, request: Request, id_: str | None) -> Roles:
    folders = list(file.hive)
    names = [*request.kept, *request.conditions]
    return Roles(["text"], id_, {name: found for name in names if (found := find(name, folders, file))})


def survey_document(file: File, size: int, request: Request) -> Survey:
    if size > batch.MAX_RECORD and request.settings.on_error != "skip":
        raise batch.too_long(file, "If it has a document on each line, add --lines; otherwise split it.")
    options = {"encoding": request.settings.encoding} if request.settings.encoding else {}
    reading = Reading("text", options, _roles(file, request, "id"), _TYPES)
    return Survey(reading, size + ROW_BYTES, [Span(0, size, size + ROW_BYTES)])


def read_documents(files: Sequence[File], reading: Reading) -> Iterator[tuple[Origin, Rows]]:
    """Files in the same partition folders, as one table: a table for each would cost more than reading it."""
    read, texts = [], []
    for file in files:
        try:
            texts.append(_document(file, reading.options.get("encoding")))
            read.append(file)
        except _UnreadableError as error:
            nothing = Rows(pa.table({}), np.arange(0), rejects=[Reject(0, error.args[0], "", error.args[1])])
            yield Origin(str(file), file.name, reading.roles, {}), nothing
    table = arrays.table(
        {"id": arrays.from_strings([f.name for f in read]), "text": arrays.from_bytes(texts)}
    )
    origin = Origin(str(files[0].location.parent), files[0].name, reading.roles, files[0].hive)
    yield origin._replace(places=list(map(str, read))), Rows(table, np.arange(len(table)))


class _UnreadableError(Exception):
    """A reason and a remedy."""


def _document(file: File, given: str | None) -> bytes:
    data, whole = b"", False
    if 0 <= file.size <= min(SAMPLE, batch.MAX_RECORD):
        data = file.location.read_bytes()
        whole = not compression_of(data)
    if not whole and file.size <= batch.MAX_RECORD:
        data, whole = take(unpacked(file), batch.MAX_RECORD + 1)
    if not whole:
        raise _UnreadableError(f"it is larger than the limit of {batch.MAX_RECORD >> 20} MiB", "Split it")
    is_binary = data.startswith((b"%PDF-", b"PK\x03\x04"))
    if is_binary or (encoding := encoding_of(data, given)) is None:
        raise _UnreadableError(NOT_TEXT, "Convert it, leave it out with a glob such as 'DIR/*.txt'")
    data = decoded(Head(data, True, {}), encoding).data
    try:
        data.isascii() or data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _UnreadableError(f"line {line} is not valid {encoding}", batch.RECODE) from None
    return data[bom_length(data) :]


def survey_lines(file: File, head: Head, request: Request, shard_bytes: int) -> Survey:
    start, skipped = bom_length(head.data), (request.settings.skip_rows or 0) + bool(request.settings.header)
    start += sum(map(len, head.data[start:].splitlines(keepends=True)[:skipped])) if skipped else 0
    options = head.options | {"start": start, "line": skipped}
    return survey_of(
        file, head, Reading("lines", options, _roles(file, request, None), {"text": TEXT}), shard_bytes
    )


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
