"""JSON Lines, JSON arrays, and JSON objects one after another."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from lsa_dask import arrays
from lsa_dask.corpus import batch
from lsa_dask.corpus.columns import fold
from lsa_dask.corpus.formats import json_wrapper
from lsa_dask.corpus.formats.framing import MALFORMED, Frames, frame_rows, frame_values
from lsa_dask.corpus.formats.records import Block, Records
from lsa_dask.corpus.rows import Reject, Rows
from lsa_dask.corpus.source import whole_characters
from lsa_dask.corpus.survey import Reading

PYTHON_TYPES: dict[pa.DataType, set[type]] = {
    pa.int64(): {int},
    pa.float64(): {int, float},
    pa.bool_(): {bool},
}


def frame(data: bytes, final: bool, options: dict[str, Any]) -> Frames:
    if options["layout"] == "lines":
        return frame_rows(data, final, {})
    if "records" in options:
        return json_wrapper.frame(data, final)
    return frame_values(data, final, options["layout"] == "array")


def parse(block: Block, reading: Reading) -> Rows:
    rejects: list[Reject] = []
    if "records" in reading.options and block.is_last:
        block, rejects = json_wrapper.without_tail(block, reading)
    if reading.options["layout"] == "array" and block.is_last and block.data.rstrip().endswith(b","):
        line = int(block.lines[-1]) if len(block.lines) else 0
        rejects.append(Reject(line, "the file ends before its array does", "", "Restore it"))
    table = _by_arrow(block, reading)
    if table is not None:
        return Rows(table, block.numbers, block.lines, rejects)

    kept, rows = [], []
    for i, record in loaded(block, reading.options, rejects):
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
        if len(table) == len(frames.starts) and not _hides_text(block, table, reading):
            return table
    return None


def _hides_text(block: Block, table: pa.Table, reading: Reading) -> bool:
    """Arrow gives a null for a text under another spelling, as it does for no text."""
    for name in reading.roles.text:
        if table[name].null_count:
            textless = block.only(~arrays.present(table[name].combine_chunks()))
            if any(_respelt(record, name) for _, record in loaded(textless, reading.options, [])):
                return True
    return False


def _respelt(record: dict[str, Any], name: str) -> str | None:
    return None if name in record else next((key for key in record if fold(key) == fold(name)), None)


def loaded(block: Block, options: dict[str, Any], rejects: list[Reject]) -> Iterator[tuple[int, Any]]:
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
    for name in reading.roles.text:
        if other := _respelt(record, name):
            raise ValueError(f"the field {name!r} of earlier records is spelt {other!r} here")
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
    if type(value) in PYTHON_TYPES.get(kind, ()) and (type(value) is float or abs(value) < 2**63):
        return float(value) if kind == pa.float64() else value
    raise ValueError(f"field {name!r} holds {json.dumps(value)[:40]}, where earlier records hold {kind}")


FORMAT = Records(frame, parse)
