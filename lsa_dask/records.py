"""Rows of users' columns as Python values."""

from typing import Any

import pyarrow as pa


def records_of(table: pa.Table) -> list[dict[str, Any]]:
    """As `to_pylist`, but a date that Python cannot hold, such as one past the year 9999, becomes text."""
    try:
        return table.to_pylist()
    except OverflowError:
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        return [{name: _value(column, row) for name, column in columns.items()} for row in range(len(table))]


def _value(column: pa.Array, row: int) -> Any:
    try:
        return column[row].as_py()
    except OverflowError:
        return column.slice(row, 1).to_string(skip_new_lines=True)[1:-1]
