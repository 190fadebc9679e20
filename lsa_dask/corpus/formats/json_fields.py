"""Finds the layout of a JSON file, and its fields and their types, from its first records."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask.corpus import batch
from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import TEXT_NAMES, Request, choose, fold, listed
from lsa_dask.corpus.formats import json_wrapper
from lsa_dask.corpus.formats.framing import BLANK, Frames
from lsa_dask.corpus.formats.json_records import FORMAT, PYTHON_TYPES, frame, loaded
from lsa_dask.corpus.formats.records import Block, survey_of
from lsa_dask.corpus.formats.stream import SAMPLE, Head, bom_length, decoded, head_of
from lsa_dask.corpus.rows import Reject
from lsa_dask.corpus.source import whole_characters
from lsa_dask.corpus.survey import EMPTY, Reading, Survey, types_in
from lsa_dask.errors import InputError


def survey(file: File, head: Head, request: Request, shard_bytes: int, by_line: bool) -> Survey:
    options = head.options | _layout(head.data, by_line)
    data, frames = _framed(head, options)
    if not by_line and options["layout"] != "array" and _is_one_object(data, frames, head, request):
        options |= json_wrapper.find(head.data, options["start"], request.settings.text) or {}
        data, frames = _framed(head, options)
    if not len(frames.starts):
        if head.whole:
            return EMPTY
        if len(head.data) > batch.MAX_RECORD:
            raise batch.too_long(file)
        more = head_of(file, min(16 * len(head.data), batch.MAX_RECORD + 1))
        return survey(file, decoded(more, options["encoding"]), request, shard_bytes, by_line)
    block = Block(data, frames, frames.lines, options["line"] + 1 + frames.lines, False)
    if "records" in options:
        block = json_wrapper.within_array(block)[0]
    rejects: list[Reject] = []
    records = [record for _, record in loaded(block, options, rejects)]
    if not records:
        raise InputError(f"{file}, line {rejects[0].line}: {rejects[0].reason}. Correct it.")
    options["bare"] = not any(isinstance(record, dict) for record in records)
    if options["bare"] and _are_rows(records):
        raise InputError(f"{file} holds a table's rows as arrays. Save each row as an object, or save CSV.")
    columns = _columns([{"text": r} for r in records] if options["bare"] else records)
    if not head.whole and not options["bare"] and (later := _later(file, options, request, columns)):
        columns = _columns(records := records + later)
    is_alone = len(records) == 1 and not by_line and options["layout"] != "array"
    if is_alone and (inner := _wrapped(records[0], request)):
        raise InputError(
            f"{file} is one JSON object, with further values under {listed(inner)}. Save the documents as "
            "an array of objects or as JSON Lines, or name its own text with --text."
        )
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
    has_gaps = any(len(columns[name]) < len(records) for name in roles.text)
    notes = [f"{file.name}: some records lack the field {listed(roles.text)}."] if has_gaps else []
    reading = Reading(format_, options, roles, types, schema.names, notes)
    return survey_of(file, head, reading, shard_bytes)


def _later(file: File, options: dict[str, Any], request: Request, seen: Iterable[str]) -> list[Any]:
    """Records from further on that have fields which the user named and the first records lack."""
    settings = request.settings
    named = {*settings.text, *request.kept, *request.conditions, *{settings.id or "none"} - {"none"}}
    missing = set(map(fold, named)) - set(map(fold, [*seen, *file.hive]))
    found: list[Any] = []
    if not missing:
        return []
    # Only records with such a key are parsed, unless its letters may be escaped.
    keys = "|".join(re.escape(name.rpartition(".")[2]).replace("_", "[ _-]+") for name in missing)
    hint = re.compile(rf'(?i)[".] *({keys}) *"\s*:'.encode() if keys.isascii() else b"[{]")
    for data, frames in FORMAT.framed(file, options, SAMPLE):
        rows = np.unique(
            np.searchsorted(frames.stops, [m.start() for m in hint.finditer(data)], side="right")
        )
        frames = frames.only(rows[rows < len(frames.stops)])
        records = [r for _, r in loaded(Block(data, frames, frames.lines, frames.lines, False), options, [])]
        if names := missing & set(map(fold, _columns(records))):
            missing, found = missing - names, found + records
        if not missing:
            break
    return found


def _framed(head: Head, options: dict[str, Any]) -> tuple[bytes, Frames]:
    data = head.data[options["start"] :]
    frames = frame(data, head.whole, options)
    return data, frames.only(frames.widths != BLANK)


def _is_one_object(data: bytes, frames: Frames, head: Head, request: Request) -> bool:
    """Whether the file is a single value that is not known to be a document."""
    if not head.whole or len(frames.starts) != 1:
        return not len(frames.starts)
    try:
        return bool(_wrapped(json.loads(data), request))
    except (ValueError, RecursionError):
        return False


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


def _wrapped(record: Any, request: Request) -> list[str]:
    """A file that is one object usually holds its records inside, or a table by column."""
    fields = {fold(name): value for name, value in record.items()} if isinstance(record, dict) else {}
    strings = {name for name, value in fields.items() if isinstance(value, str)}
    inner = [name for name, value in fields.items() if isinstance(value, list | dict) and len(value) > 1]
    inner += [name for name in json_wrapper.USUAL_KEYS if _is_one_record(fields.get(name))]
    has_records = any(isinstance(fields[name], list) and isinstance(fields[name][0], dict) for name in inner)
    named = {fold(name) for name in request.settings.text} or {"text"}
    is_document = strings & named or any("." in name and name.partition(".")[0] in fields for name in named)
    return inner if not is_document and (has_records or not any(map(TEXT_NAMES.fullmatch, strings))) else []


def _is_one_record(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)


def _are_rows(records: list[Any]) -> bool:
    """Arrays of one length, under a header or with numbers among them, are no lists of tokens."""
    if not all(isinstance(record, list) and len(record) == len(records[0]) for record in records):
        return False
    is_header = len(records) > 1 and "text" in (str(name).lower() for name in records[0])
    return is_header or not all(isinstance(item, str) for item in records[0])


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
    return next((kind for kind, accepted in PYTHON_TYPES.items() if kinds <= accepted), pa.string())
