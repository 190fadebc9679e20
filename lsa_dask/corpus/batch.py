"""Shapes the rows that a format yields into the one table that the pipeline sees."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.corpus.columns import Roles
from lsa_dask.corpus.schema import CELL, plain, text_type
from lsa_dask.corpus.source import TEXT
from lsa_dask.corpus.where import matches
from lsa_dask.errors import InputError

MAX_RECORD = 512 << 20
REJECTS = pa.schema([("file", pa.string()), ("line", pa.int64()), ("reason", pa.string()), ("record", TEXT)])
RECODE = "Correct it, name the file's --encoding"
_REJECT_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class Batch:
    """One partition's rows, the number that --where dropped, and those that --on-error skip set aside."""

    table: pa.Table
    filtered: int
    rejects: pa.Table
    origins: list[tuple[str, int]] = field(default_factory=list)  # runs of rows, by the place of their file

    def __sizeof__(self) -> int:
        return self.table.nbytes + self.rejects.nbytes


class Reject(NamedTuple):
    line: int
    reason: str
    record: str
    remedy: str = "Correct it"


@dataclass(frozen=True)
class Rows:
    """A stretch of one input. `numbers` go into generated ids; `lines` are where a user finds the rows."""

    table: pa.Table
    numbers: np.ndarray
    lines: np.ndarray | None = None
    rejects: list[Reject] = field(default_factory=list)

    def only(self, keep: np.ndarray) -> "Rows":
        lines = None if self.lines is None else self.lines[keep]
        return Rows(self.table.filter(arrays.to_arrow(keep)), self.numbers[keep], lines, self.rejects)

    def without(self, reasons: Mapping[int, str], remedy: str = "Correct it") -> "Rows":
        """Turns some rows into rejects."""
        if not reasons:
            return self
        places = self.numbers if self.lines is None else self.lines
        rejects = [Reject(int(places[i]), why, _show(self.table, i), remedy) for i, why in reasons.items()]
        keep = np.ones(len(self.numbers), bool)
        keep[list(reasons)] = False
        return replace(self.only(keep), rejects=self.rejects + rejects)


class Origin(NamedTuple):
    """Where rows came from. Generated ids start with `name`, or are bare row numbers without one."""

    place: str
    name: str | None
    roles: Roles
    hive: Mapping[str, str | None]
    encoding: str = "UTF-8"
    places: Sequence[str] = ()  # by row number, where each row is a file of its own


@dataclass(frozen=True)
class Shape:
    """What all partitions look like. `kept` maps each kept column to the name that the user knows it by."""

    schema: pa.Schema
    kept: dict[str, str]
    conditions: dict[str, list[str]]
    skip_errors: bool

    def batch(self, stretches: Iterable[tuple[Origin, Rows]]) -> Batch:
        tables, filtered, rejects, origins = [], 0, [], []
        for origin, rows in stretches:
            rows, dropped = self._select(origin, rows)
            filtered += dropped
            if rows.rejects and not self.skip_errors:
                line, reason, _, remedy = min(rows.rejects)
                unit = "row" if rows.lines is None else "line"
                raise InputError(
                    f"{origin.place}{f', {unit} {line}' if line or not origin.name else ''}: {reason}. "
                    f"{remedy}, or set such records aside with --on-error skip."
                )
            rejects += [
                (origin.name or origin.place, r.line, r.reason, r.record[:_REJECT_CHARACTERS])
                for r in sorted(rows.rejects)
            ]
            if len(rows.numbers):
                tables.append(self._table(origin, rows))
                each = [(origin.places[row], 1) for row in rows.numbers] if origin.places else []
                origins += each or [(origin.place, len(rows.numbers))]
        table = pa.concat_tables(tables) if tables else pa.Table.from_batches([], self.schema)
        if len(tables) > 64:
            table = table.combine_chunks()
        if not rejects:
            return Batch(table, filtered, pa.Table.from_batches([], REJECTS), origins)
        return Batch(table, filtered, pa.table(list(zip(*rejects, strict=True)), schema=REJECTS), origins)

    def _select(self, origin: Origin, rows: Rows) -> tuple[Rows, int]:
        if not len(rows.numbers):
            return rows, 0
        rows = replace(rows, table=_columns(rows.table, origin))
        before = len(rows.numbers)
        for name, wanted in self.conditions.items():
            if name in origin.roles.others:
                rows = rows.only(matches(rows.table[origin.roles.others[name]], name, wanted, origin.place))
            else:
                rows = rows.only(np.full(len(rows.numbers), "" in wanted))
        dropped = before - len(rows.numbers)
        for name in rows.table.column_names:
            reason = f"column {name!r} is not valid {origin.encoding}"
            invalid = _invalid(rows.table[name], name in origin.roles.text)
            rows = rows.without(
                dict.fromkeys(invalid, reason), "Correct it" if rows.lines is None else RECODE
            )
        if self.schema.field("text").type == CELL:
            rows = _with_valid_counts(rows, *origin.roles.text)
        if origin.roles.id and len(absent := _absent(rows.table[origin.roles.id])):
            reason = f"the id in column {origin.roles.id!r} is missing"
            rows = rows.without(dict.fromkeys(absent, reason), "Fill it in, number the rows with --id none")
        return rows, dropped

    def _table(self, origin: Origin, rows: Rows) -> pa.Table:
        roles, table = origin.roles, rows.table
        columns = [
            table[roles.id] if roles.id else _generated_ids(origin.name, rows.numbers),
            _text([table[name] for name in roles.text], self.schema.field("text").type, origin.place),
        ]
        for name in self.kept.values():
            column = roles.others.get(name, name)
            columns.append(table[column] if column in table.column_names else pa.nulls(len(table)))
        for i, wanted in enumerate(self.schema):
            try:
                columns[i] = columns[i] if columns[i].type == wanted.type else columns[i].cast(wanted.type)
            except pa.ArrowException as error:
                raise InputError(
                    f"Column {wanted.name!r} of {origin.place} does not fit {wanted.type}, the type that it "
                    f"has in the other inputs ({error}). Give it one type in all inputs."
                ) from None
        return pa.Table.from_arrays(columns, schema=self.schema)


def _columns(table: pa.Table, origin: Origin) -> pa.Table:
    """Nested fields and partition folders become plain columns."""
    columns = {}
    for name in dict.fromkeys([*origin.roles.columns, *origin.hive]):
        level = table
        while name not in level.column_names and any(map(pa.types.is_struct, level.schema.types)):
            level = level.flatten()
        if name in level.column_names:
            column = level[name]
            if pa.types.is_dictionary(column.type):
                column = column.cast(column.type.value_type)
            columns[name] = column.cast(TEXT) if pa.types.is_string_view(column.type) else column
        else:
            value = origin.hive.get(name)
            one = pa.nulls(1, TEXT) if value is None else arrays.from_strings([value])
            columns[name] = pa.repeat(one[0], len(table))
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _invalid(column: pa.ChunkedArray, is_text: bool, first: int = 0) -> list[int]:
    """Parquet does not check its strings. Halving finds the rows that fail."""
    try:
        column.validate(full=True)
        if is_text and "binary" in str(column.type):
            column.cast(text_type(column.type) or column.type)
        return []
    except pa.ArrowInvalid:
        if (half := len(column) // 2) == 0:
            return [first]
        return _invalid(column[:half], is_text, first) + _invalid(column[half:], is_text, first + half)


def _absent(ids: pa.ChunkedArray) -> list[int]:
    if plain(ids.type) == pa.string():
        lengths = pc.binary_length(ids)
        if not ids.null_count and pc.min(lengths).as_py():
            return []
        return np.flatnonzero(lengths.fill_null(0).to_numpy() == 0).tolist()
    if not ids.null_count and not pa.types.is_floating(ids.type):
        return []
    return np.flatnonzero(ids.is_null(nan_is_null=True).to_numpy()).tolist()


def _with_valid_counts(rows: Rows, term: str, count: str) -> Rows:
    column = rows.table[count]
    if plain(column.type) == pa.string():
        column = pc.utf8_trim_whitespace(column)
        # 1,234 and 1.234,5 are left out: they mean different numbers in different countries.
        is_number = pc.match_substring_regex(column, r"^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        column = pc.if_else(is_number, column, None)
    try:
        column = column.cast(pa.float64(), safe=False)
    except pa.ArrowException:
        column = pa.chunked_array([pa.nulls(len(column), pa.float64())])
    values = column.to_numpy()
    good = np.isfinite(values) & (values >= 0)
    reason = f"the count in column {count!r} is not a plain number of 0 or more, such as 3 or 0.5"
    rows = rows.without(dict.fromkeys(np.flatnonzero(~good).tolist(), reason))
    table = rows.table.set_column(rows.table.column_names.index(count), count, pa.array(values[good]))
    termless = np.intersect1d(_absent(table[term]), np.flatnonzero(values[good])).astype(int).tolist()
    return replace(rows, table=table).without(dict.fromkeys(termless, "the term is missing"))


def _generated_ids(name: str | None, numbers: np.ndarray) -> pa.Array:
    if name is None:
        return arrays.to_arrow(numbers)
    return pc.binary_replace_slice(arrays.to_arrow(numbers).cast(pa.string()), 0, 0, name + ":")


def _text(columns: list[pa.ChunkedArray], kind: pa.DataType, place: str) -> pa.ChunkedArray:
    if kind == pa.null():
        return pa.chunked_array([pa.nulls(len(columns[0]))])
    if kind == CELL:
        return pc.make_struct(columns[0].cast(pa.string()), columns[1], field_names=["term", "count"])
    text = columns[0].cast(kind)
    for column in columns[1:]:
        more = column.cast(kind)
        # A blank line keeps a title from running into the first sentence.
        text = pc.coalesce(
            pc.binary_join_element_wise(text, more, arrays.from_strings(["\n\n"])[0]), text, more
        )
    if kind == TEXT and text.nbytes > MAX_RECORD and pc.max(pc.binary_length(text)).as_py() > MAX_RECORD:
        raise too_long(place)
    return text


def too_long(place: object, remedy: str = "Split it into several documents.") -> InputError:
    return InputError(f"{place}: a record is larger than the limit of {MAX_RECORD >> 20} MiB. {remedy}")


def _show(table: pa.Table, row: int) -> str:
    def value(column: pa.ChunkedArray) -> Any:
        try:
            return column[row].as_py()
        except UnicodeDecodeError as error:
            return error.object

    return repr({name: value(table[name]) for name in table.column_names})
