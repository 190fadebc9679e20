"""One module for each format. All but Parquet's are imported when a file needs them."""

import importlib
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from lsa_dask.corpus.batch import Origin, Rows
from lsa_dask.corpus.columns import Request
from lsa_dask.corpus.formats import parquet
from lsa_dask.corpus.listing import File, digest
from lsa_dask.corpus.pieces import Piece
from lsa_dask.corpus.spans import Span, Spool
from lsa_dask.corpus.survey import EMPTY, Reading, Survey
from lsa_dask.errors import InputError
from lsa_dask.storage import Location

_EXTENSIONS = {
    "parquet": "parquet pq parq",
    "csv": "csv",
    "tsv": "tsv tab",
    "jsonl": "jsonl ndjson jl",
    "json": "json",
    "xlsx": "xlsx xlsm xls ods",
    "matrix-market": "mtx",
    "text": "txt text md markdown rst",
}
_FORMATS = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_MODULES = {
    "csv": "delimited",
    "jsonl": "json_records",
    "json": "json_records",
    "xlsx": "workbook",
    "matrix-market": "market",
    "lines": "plain",
}


def named_format(file: File) -> str | None:
    """The format that a file's extension announces."""
    name = re.sub(r"\.(gz|gzip|bz2|zst|zstd)$", "", file.name.lower())
    return _FORMATS.get(name.rpartition(".")[2]) if "." in name else None


def survey(file: File, request: Request, shard_bytes: int) -> Survey:
    named = named_format(file)
    if named == "parquet":
        return parquet.survey(file, request, shard_bytes) if file.size else EMPTY
    from lsa_dask.corpus.formats.inherited import survey_fitting
    from lsa_dask.corpus.formats.recognize import survey_content

    return survey_fitting(lambda each: survey_content(file, named, each, shard_bytes), request, file)


def cut(file: File, reading: Reading, shard_bytes: int, work: Location) -> list[Span]:
    return _reader(reading).cut(file, reading, shard_bytes, _spool(work, file, reading))


def read(pieces: Sequence[Piece], work: Location) -> Iterator[tuple[Origin, Rows]]:
    for (reading, hive), alike in groupby(pieces, lambda piece: (piece.reading, piece.file.hive)):
        if reading.format == "text":
            from lsa_dask.corpus.formats.plain import read_documents

            yield from read_documents([piece.file for piece in alike], reading)
            continue
        encoding = reading.options.get("encoding", "utf-8").upper()
        for file, _, spans, _ in alike:
            if file.location.is_local and file.location.size() not in (file.size, None):
                raise InputError(f"{file} changed while it was being read. Run again once it is complete.")
            for rows in _reader(reading).read(file, reading, spans, _spool(work, file, reading)):
                yield Origin(str(file), file.name, reading.roles, hive, encoding), rows


def _reader(reading: Reading) -> Any:
    if reading.format == "parquet":
        return parquet
    return importlib.import_module(f"{__name__}.{_MODULES[reading.format]}").FORMAT


def _spool(work: Location, file: File, reading: Reading) -> Spool:
    return Spool(work / f"input/{digest(str(file), file.fingerprint, reading.options, list(reading.types))}")
