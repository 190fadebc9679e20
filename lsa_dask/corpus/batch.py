"""Shapes the rows that a format yields into the one table that the pipeline sees."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.corpus.rows import Origin, Rows
from lsa_dask.corpus.schema import CELL, TEXT, plain, text_type, without_views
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
    origins: list[int] = field(default_factory=list)  # the rows from each of the partition's sources

    def __sizeof__(self) -> int:
        return self.table.nbytes + self.rejects.nbytes


@dataclass(frozen=True)
class Shape:
    """What all partitions look like. `kept` maps each kept column to the name that the user knows it by."""

    schema: pa.Schema
    kept: dict[str, str]
    conditions: dict[str, list[str]]
    skip_errors: bool

    def batch(self, stretches: Iterable[tuple[Origin, Rows]], n_sources: int = 1) -> Batch:
        tables, filtered, rejects, counts = [], 0, [], np.zeros(n_sources, np.int64)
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
                if origin.source is None:
                    counts[rows.numbers] = 1
                else:
                    counts[origin.source] += len(rows.numbers)
        origins = counts.tolist()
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
            invalid = invalid_rows(rows.table[name], name in origin.roles.text)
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
            column = level[name].cast(without_views(level[name].type))
            is_encoded = pa.types.is_dictionary(column.type)
            columns[name] = column.cast(column.type.value_type) if is_encoded else column
        else:
            value = origin.hive.get(name)
            one = pa.nulls(1, TEXT) if value is None else arrays.from_strings([value])
            columns[name] = pa.repeat(one[0], len(table))
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def invalid_rows(column: pa.Array | pa.ChunkedArray, is_text: bool, first: int = 0) -> list[int]:
    """Parquet does not check its strings. Halving finds the rows that fail."""
    try:
        column.validate(full=True)
        if is_text and "binary" in str(column.type):
            column.cast(text_type(column.type) or column.type)
        return []
    except pa.ArrowInvalid:
        if (half := len(column) // 2) == 0:
            return [first]
        return invalid_rows(column[:half], is_text, first) + invalid_rows(
            column[half:], is_text, first + half
        )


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
    column = arrays.combined(column)
    values = arrays.to_numpy(column, np.float64)
    good = arrays.present(column) & np.isfinite(values) & (values >= 0)
    reason = f"the count in column {count!r} is not a plain number of 0 or more, such as 3 or 0.5"
    rows, values = rows.without(dict.fromkeys(np.flatnonzero(~good).tolist(), reason)), values[good]
    table = rows.table.set_column(rows.table.column_names.index(count), count, arrays.to_arrow(values))
    termless = [row for row in _absent(table[term]) if values[row]]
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
