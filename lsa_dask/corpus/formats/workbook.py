"""xlsx. A sheet is written out as CSV, and from there on read like one."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import Request, listed
from lsa_dask.corpus.formats import delimited
from lsa_dask.corpus.formats.header import Sample
from lsa_dask.corpus.formats.records import survey_of
from lsa_dask.corpus.formats.stream import SAMPLE, Head, take, unpacked
from lsa_dask.corpus.survey import EMPTY, Survey
from lsa_dask.errors import InputError


def survey(file: File, request: Request, shard_bytes: int) -> Survey:
    tables = []
    for name, sheet in _sheets(file, request.settings.sheet):
        head = Head(*take(_as_csv(sheet), SAMPLE), {"sheet": name})
        sample = Sample(head, {"delimiter": ",", "quote": '"'}, request)
        if len(sample.widths):
            tables.append((name, sheet, head, sample))
    if not tables:
        return EMPTY
    named = [table for table in tables if table[3].header is not None]
    fitting = [table for table in named if table[3].usual_width > 1] or named or tables
    if len(fitting) > 1:
        names = listed([table[0] for table in fitting])
        raise InputError(f"{file} has the sheets {names}. Choose one with --sheet NAME.")
    name, sheet, head, sample = fitting[0]
    reading = sample.reading("xlsx", file)
    if others := [table[0] for table in tables if table[0] != name]:
        reading = replace(
            reading, notes=[*reading.notes, f"{file.name}: read sheet {name!r}, not {listed(others)}."]
        )
    if reading.roles.id in reading.types:
        column = reading.names.index(reading.roles.id)
        ids = [row[column] for row in islice(sheet.iter_rows(), reading.options["line"], None)]
        ids = [value for value in ids if value != ""]
        if all(map(_is_whole, ids[:-1] if ids and delimited.TOTAL.match(str(ids[-1]).encode()) else ids)):
            reading = replace(reading, types=reading.types | {reading.roles.id: pa.int64()})
    return survey_of(file, head, reading, shard_bytes)


def _sheets(file: File, wanted: str | None) -> Iterator[tuple[str, Any]]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(b"".join(unpacked(file))))
        if wanted and wanted not in book.sheet_names:
            raise InputError(
                f"{file} has no sheet {wanted!r}. Give --sheet one of {listed(book.sheet_names)}."
            )
        for sheet in book.sheets_metadata:
            is_shown = sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            if sheet.name == wanted or (is_shown and not wanted):
                yield sheet.name, book.get_sheet_by_name(sheet.name, load_merged_cells=False)
    except CalamineError as error:
        raise InputError(
            f"{file} is not a readable workbook ({error}). Save it again as xlsx or CSV."
        ) from None


def _as_csv(sheet: Any) -> Iterator[bytes]:
    rows = sheet.iter_rows() if sheet.height else iter(())
    while some := list(islice(rows, 1024)):
        out = io.StringIO()
        csv.writer(out).writerows(map(_shown, row) for row in some)
        yield out.getvalue().encode()


def _is_whole(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63 and value % 1 == 0


def _shown(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(int(value) if _is_whole(value) else value)


def _stream(file: File, options: dict[str, Any]) -> Iterator[bytes]:
    for _, sheet in _sheets(file, options["sheet"]):
        yield from _as_csv(sheet)


FORMAT = replace(delimited.FORMAT, stream=_stream)
