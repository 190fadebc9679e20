"""JSON Lines, JSON arrays, and JSON objects one after another."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from lsa_dask.corpus import batch
from lsa_dask.corpus.batch import Reject, Rows
from lsa_dask.corpus.columns import Request, choose, fold, listed
from lsa_dask.corpus.formats.framing import BLANK, MALFORMED, Frames, frame_rows, frame_values
from lsa_dask.corpus.formats.records import Block, Records, survey_of
from lsa_dask.corpus.formats.stream import Head, bom_length, decoded, head_of
from lsa_dask.corpus.listing import File
from lsa_dask.corpus.source import whole_characters
from lsa_dask.corpus.survey import EMPTY, Reading, Survey, types_in
from lsa_dask.errors import InputError

_PYTHON_TYPES = {pa.int64(): {int}, pa.float64(): {int, float}, pa.bool_(): {bool}}


def survey(file: File, head: Head, request: Request, shard_bytes: int, by_line: bool) -> Survey:
    options = head.options | _layout(head.data, by_line)
    data = head.data[options["start"] :]
    frames = frame(data, head.whole, options)
    frames = frames.only(frames.widths != BLANK)
    if not len(frames.starts):
        if head.whole:
            return EMPTY
        if len(head.data) > batch.MAX_RECORD:
            raise batch.too_long(file)
        more = head_of(file, min(16 * len(head.data), batch.MAX_RECORD + 1))
        return survey(file, decoded(more, options["encoding"]), request, shard_bytes, by_line)
    block = Block(data, frames, frames.lines, options["line"] + 1 + frames.lines, False)
    rejects: list[Reject] = []
    records = [record for _, record in _records(block, options, rejects)]
    if not records:
        raise InputError(f"{file}, line {rejects[0].line}: {rejects[0].reason}. Correct it.")
    options["bare"] = not any(isinstance(record, dict) for record in records)
    columns = _columns([{"text": r} for r in records] if options["bare"] else records)
    if len(records) == 1 and not by_line and options["layout"] != "array":
        _refuse_wrapper(file, records[0], request)
    schema = pa.schema([(name, _type(values, head.whole)) for name, values in columns.items()])
    roles = choose(
        schema,
        replace(request, optional=request.optional + request.settings.text * options["bare"]),
        file,
        file.hive,
    )
    for name in roles.columns:
        if len(spellings := [other for other in columns if fold(other) == fold(name)]) > 1 and (
            sum(len(columns[other]) for other in spellings) <= len(records)
        ):
            raise InputError(
                f"The records of {file} spell one field as {listed(spellings)}. Use one spelling."
            )
    format_ = "jsonl" if options["layout"] == "lines" else "json"
    # Objects have no fixed fields, so they are kept as JSON text.
    types = types_in(schema, [*roles.columns, *file.hive])
    types = {name: pa.string() if "struct" in str(kind) else kind for name, kind in types.items()}
    reading = Reading(format_, options, roles, types, schema.names)
    return survey_of(file, head, reading, shard_bytes)


def _layout(data: bytes, by_line: bool) -> dict[str, Any]:
    start = bom_length(data)
    array = re.compile(rb"\s*\[(?=\s*[{\]])" if by_line else rb"\s*\[").match(data, start)
    if array:
        return {"layout": "array", "start": array.end(), "line": array[0].count(b"\n")}
    # An object that is printed over several lines leaves its first one open.
    is_spread = re.compile(rb"\s*\{[ \t]*[\r\n]" if by_line else rb"\s*\{(?![^\r\n]*\}\s*[\r\n])").match(
        data, start
    )
    return {"layout": "objects" if is_spread else "lines", "start": start, "line": 0}


def _refuse_wrapper(file: File, record: Any, request: Request) -> None:
    """A file that is one object usually holds its records inside, or a table by column."""
    fields = record.items() if isinstance(record, dict) else ()
    texts = {fold(name) for name in request.settings.text} or {"text"}
    if any(isinstance(value, str) and fold(name) in texts for name, value in fields):
        return
    if inner := [name for name, value in fields if isinstance(value, list | dict) and len(value) > 1]:
        raise InputError(
            f"{file} is one JSON object, with further values under {listed(inner)}. Save the documents as "
            "an array of objects or as JSON Lines, or name its own text with --text."
        )


def _columns(records: list[Any], prefix: str = "") -> dict[str, list[Any]]:
    """Each field's values, those of nested objects under dotted names."""
    columns = defaultdict(list)
    for record in records:
        for name, value in record.items() if isinstance(record, dict) else ():
            columns[whole_characters(prefix + name) if not name.isascii() else prefix + name].append(value)
    nested = [
        _columns(values, f"{name}.") for name, values in columns.items() if dict in set(map(type, values))
    ]
    return {name: values for level in [*nested, columns][::-1] for name, values in level.items()}


def _type(values: list[Any], seen_all: bool) -> pa.DataType:
    """Values of several kinds become strings, which lose nothing."""
    values = [value for value in values if value is not None and value == value]
    kinds = set(map(type, values))
    if not kinds:
        return pa.null() if seen_all else pa.string()
    if kinds == {dict}:
        return pa.struct([])
    if kinds == {list}:
        inner = _type([item for value in values for item in value], False)
        return pa.list_(inner)
    numbers = [abs(value) for value in values if type(value) is int]
    if max(numbers, default=0) >= (2**63 if kinds == {int} else 2**53):
        return pa.string()
    return next((kind for kind, accepted in _PYTHON_TYPES.items() if kinds <= accepted), pa.string())


def frame(data: bytes, final: bool, options: dict[str, Any]) -> Frames:
    if options["layout"] == "lines":
        return frame_rows(data, final, {})
    return frame_values(data, final, options["layout"] == "array")


def parse(block: Block, reading: Reading) -> Rows:
    rejects = []
    if reading.options["layout"] == "array" and block.is_last and block.data.rstrip().endswith(b","):
        line = int(block.lines[-1]) if len(block.lines) else 0
        rejects.append(Reject(line, "the file ends before its array does", "", "Restore it"))
    table = _by_arrow(block, reading)
    if table is not None:
        return Rows(table, block.numbers, block.lines, rejects)

    kept, rows = [], []
    for i, record in _records(block, reading.options, rejects):
        try:
            rows.append(_row({"text": record} if reading.options["bare"] else record, reading))
            kept.append(i)
        except ValueError as error:
            rejects.append(block.reject(i, str(error)))
    schema = pa.schema(reading.types)
    return Rows(pa.Table.from_pylist(rows, schema), block.numbers[kept], block.lines[kept], rejects)


def _by_arrow(block: Block, reading: Reading) -> pa.Table | None:
    """None if any record needs a closer look: Arrow neither says which nor converts between kinds."""
    frames, data = block.frames, np.frombuffer(block.data, np.uint8)
    is_flat = not any("." in name for name in reading.types)
    if not (is_flat and len(frames.starts) and (data[frames.starts] == ord("{")).all()):
        return None
    if (frames.widths == MALFORMED).any():
        return None
    if reading.options["layout"] == "array":
        data = data.copy()
        data[frames.stops - 1] = ord("\n")
    with suppress(pa.ArrowException):
        table = arrow_json.read_json(
            pa.BufferReader(pa.py_buffer(data[frames.starts[0] : frames.stops[-1]])),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(pa.schema(reading.types), True, "ignore"),
        )
        if len(table) == len(frames.starts):
            return table
    return None


def _records(block: Block, options: dict[str, Any], rejects: list[Reject]) -> Iterator[tuple[int, Any]]:
    ends = block.frames.stops - (options["layout"] == "array")
    for i, (start, stop) in enumerate(zip(block.frames.starts.tolist(), ends.tolist(), strict=True)):
        try:
            if block.frames.widths[i] == MALFORMED:
                rejects.append(block.reject(i, "the file ends inside this record or its array", "Restore it"))
                continue
            record = json.loads(block.data[start:stop].decode().removeprefix("\ufeff"))
        except UnicodeDecodeError:
            rejects.append(block.reject(i, f"the record is not valid {options['encoding']}", batch.RECODE))
        except (ValueError, RecursionError) as error:
            rejects.append(block.reject(i, f"the record is not valid JSON ({getattr(error, 'msg', error)})"))
        else:
            yield i, record


def _row(record: Any, reading: Reading) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise ValueError("the record is not a JSON object")
    return {name: _value(_field(record, name), kind, name) for name, kind in reading.types.items()}


def _field(record: Any, name: str) -> Any:
    if not isinstance(record, dict):
        return None
    if name in record or "." not in name:
        return record.get(name)
    outer = next((key for key in record if name.startswith(f"{key}.")), None)
    return None if outer is None else _field(record[outer], name[len(outer) + 1 :])


def _value(value: Any, kind: pa.DataType, name: str) -> Any:
    if value is None or value != value:
        return None
    if kind == pa.string():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text if text.isascii() else whole_characters(text)
    if pa.types.is_list(kind) and isinstance(value, list):
        return [_value(item, kind.value_type, name) for item in value]
    if type(value) in _PYTHON_TYPES.get(kind, ()) and (type(value) is float or abs(value) < 2**63):
        return float(value) if kind == pa.float64() else value
    raise ValueError(f"field {name!r} holds {json.dumps(value)[:40]}, where earlier records hold {kind}")


FORMAT = Records(frame, parse)
