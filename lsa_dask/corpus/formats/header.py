"""Finds the row of column names in the start of a text table, and from it the columns' roles."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import TEXT_NAMES, Request, choose, fold, listed
from lsa_dask.corpus.formats.delimited import split_fields
from lsa_dask.corpus.formats.framing import BLANK, frame_rows
from lsa_dask.corpus.formats.stream import Head, bom_length
from lsa_dask.corpus.survey import Reading
from lsa_dask.errors import InputError

_TITLE_ROWS = 40
_LONGEST_NAME = 120
_NUMBER = re.compile(r"[-+$€£]?\s?[\d.,:/\sT-]*\d\s?[%Z]?")


class Sample:
    """The first rows of a file under one dialect."""

    def __init__(self, head: Head, dialect: dict[str, Any], request: Request) -> None:
        self.request, self.options = request, head.options | dialect
        self._offset, self._line = bom_length(head.data), request.settings.skip_rows or 0
        if self._line:
            ends = frame_rows(head.data, head.whole, self.options if "sheet" in self.options else {}).stops
            self._offset = int(ends[self._line - 1]) if self._line <= len(ends) else len(head.data)
        self._data = head.data[self._offset :]
        frames = frame_rows(self._data, head.whole, self.options)
        self._frames = frames.only(frames.widths != BLANK)
        self.widths = self._frames.widths

    def cells(self, row: int) -> list[str]:
        if (width := int(self.widths[row])) < 1:
            return []
        table = split_fields(self._frames.record(self._data, row), width, [], self.options)
        return [_stripped(column)[0] for column in table]

    @cached_property
    def usual_width(self) -> int:
        widths = self.widths[self.widths > 0]
        return len(counts := np.bincount(widths, minlength=2)) - 1 - int(counts[::-1].argmax())

    @cached_property
    def header(self) -> int | None:
        """The row that names the columns we look for, if there is one."""
        settings = self.request.settings
        if settings.header is False:
            return None
        best, best_rank = None, (False, 0)
        for row in range(min(len(self.widths), _TITLE_ROWS if settings.skip_rows is None else 1)):
            if not self._names_our_columns(row, cells := self.cells(row)):
                continue
            # A title such as "Customer reviews" can pass for a name, but it stands alone in its row.
            rank = (len(cells) == self.usual_width, sum(map(bool, cells)))
            if best is None or (rank > best_rank and self._are_titles(row, cells)):
                best, best_rank = row, rank
            if rank[0] and rank[1] >= min(2, len(cells)) and (len(cells) > 1 or row == best):
                break
        return best

    @property
    def faults(self) -> int:
        """Rows that do not fit the table."""
        if self.header is None:
            return int((self.widths != self.usual_width).sum())
        return int((self.widths[self.header :] != self.widths[self.header]).sum())

    @property
    def is_padded(self) -> bool:
        """Whether spaces follow the delimiters, as in `id, text`."""
        # With fewer columns, spaces that only the rows have may well be the start of their text.
        if self.has_padded_header or (self.header is not None and self.widths[self.header] <= 2):
            return self.has_padded_header
        rows = np.flatnonzero(self.widths > 1)[:_TITLE_ROWS].tolist()
        return 2 * sum(map(self._has_spaces, rows)) > len(rows)

    @cached_property
    def has_padded_header(self) -> bool:
        return self.header is not None and self._has_spaces(self.header)

    def _has_spaces(self, row: int) -> bool:
        delimiter, quote = (re.escape(self.options[name] or '"') for name in ("delimiter", "quote"))
        record = self._frames.record(self._data, row).decode("latin-1")
        bare = re.sub(f"{quote}[^{quote}]*{quote}", "x", record)
        return set(re.findall(rf"{delimiter}([^\r\n{delimiter}])", bare)) == {" "}

    def _names_our_columns(self, row: int, cells: list[str]) -> bool:
        settings, names = self.request.settings, [fold(cell) for cell in cells]
        if settings.text and all(name.isdigit() for name in settings.text) and not settings.header:
            # pandas writes the positions as a header, where its columns have no names.
            filled = [cell for cell in cells if cell]
            return len(filled) > 1 and filled == list(map(str, range(len(filled))))
        if settings.text and set(map(fold, settings.text)) <= set(names):
            return True
        if not set(settings.text) <= set(self.request.optional):
            return False
        if settings.counts:
            return bool({"term", "word", "token", "feature"} & set(names))
        if not _could_be_names(cells):
            return False
        if {"id", "text"} & set(names):
            return True
        return any(map(TEXT_NAMES.fullmatch, names)) and self._is_unlike_the_rest(row, cells)

    def _is_unlike_the_rest(self, row: int, cells: list[str]) -> bool:
        """Tells a header from a title such as "Customer reviews", and from a row whose label is "review"."""
        columns = self._values(row, len(cells))
        if any(cell in values for cell, values in zip(cells, columns, strict=False) if cell):
            return False
        # Only an index, which comes first, goes without a name.
        if any(any(values) and not cell for cell, values in zip(cells[1:], columns[1:], strict=False)):
            return False
        return not any(" " in cell for cell in cells) or any(cells[i] for i in self._numeric(row, len(cells)))

    def _are_titles(self, row: int, header: list[str]) -> bool:
        filled = sum(map(bool, header))
        above = (self.cells(i) for i in range(row))
        return all(len(cells) != len(header) or sum(map(bool, cells)) < filled for cells in above)

    def reading(self, format_: str, file: File) -> Reading:
        settings, row = self.request.settings, self.header
        if row is not None and not self._are_titles(row, self.cells(row)):
            raise InputError(
                f"{file}: line {self._line_of(row) + 1} looks like the header, but the lines above it look "
                f"like rows. Add --skip-rows {self._line_of(row)}, or --no-header if it is a row too."
            )
        if row is None and self._starts_with_names(file):
            row = 0 if settings.header else int((self.widths == self.usual_width).argmax())
        options = self.options | {"header": row is not None, "start": self._offset, "line": self._line}
        if row is None:
            names = list(map(str, range(self.usual_width)))
        else:
            names = self.cells(row)
            options["start"] += int(self._frames.stops[row])
            options["line"] += int(self._frames.next_lines[row])
            options["header_text"] = (
                self._frames.record(self._data, row).decode(errors="replace").rstrip("\r\n")
            )
        if skipped := self._line_of(row) if row else self._line:
            options["skip_rows"] = skipped
        numeric = [names[column] for column in self._numeric(row, len(names))] if not settings.text else []
        schema = pa.schema([(name, pa.string()) for name in names])
        try:
            roles = choose(schema, self.request, file, file.hive, numeric)
        except InputError as error:
            if row is None or self.header is not None:
                raise
            hint = (
                "If those are not its column names, check --delimiter, or add --no-header or --skip-rows N."
            )
            raise InputError(f"{error} {hint}") from None
        types = {name: pa.string() for name in [*roles.columns, *file.hive] if name in names}
        reading = Reading(format_, options, roles, types, names)
        return (
            replace(reading, notes=[f"{file.name}: skipped the title above the header."]) if row else reading
        )

    def _line_of(self, row: int) -> int:
        return self._line + int(self._frames.lines[row])

    def _starts_with_names(self, file: File) -> bool:
        """For a table in which no row has the names that we look for."""
        settings = self.request.settings
        if settings.header is not None:
            return settings.header
        cells = self.cells(0)
        by_position = settings.text and all(name.isdigit() for name in settings.text)
        if by_position and cells and not _could_be_names(cells):
            return False
        if settings.text and not by_position and not set(settings.text) <= set(self.request.optional):
            return True
        is_plausible = len(cells) == self.usual_width and _could_be_names(cells) and all(cells[1:])
        if is_plausible and not by_position and any(cells[i] for i in self._numeric(0, len(cells))):
            return True
        raise InputError(
            f"Cannot tell whether the first row of {file} ({listed(cells)}) names its columns. If so, name "
            "the text column with --text COL. If not, add --no-header, which names them 0, 1, 2 and so on."
        )

    def _values(self, header: int | None, width: int) -> list[list[str]]:
        """By column, the first values below a row."""
        rows = np.flatnonzero(self.widths == width)
        rows = rows[rows > (-1 if header is None else header)][:200]
        if not len(rows):
            return []
        table = split_fields(self._frames.only(rows).joined(self._data), width, [], self.options)
        return list(map(_stripped, table))

    def _numeric(self, header: int | None, width: int) -> list[int]:
        """The columns that hold only numbers and dates, or nothing."""
        columns = self._values(header, width)
        return [i for i, values in enumerate(columns) if all(_NUMBER.fullmatch(v) for v in values if v)]


def _stripped(column: pa.ChunkedArray) -> list[str]:
    return [value.decode(errors="replace").strip() for value in column.cast(pa.binary()).to_pylist()]


def _could_be_names(cells: list[str]) -> bool:
    return not any(len(cell) > _LONGEST_NAME or _NUMBER.fullmatch(cell) for cell in cells)
