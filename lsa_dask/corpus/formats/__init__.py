"""One module for each format. Those that most jobs do without are imported when a file needs them."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from lsa_dask.corpus.catalog import File, Files
from lsa_dask.corpus.columns import Request
from lsa_dask.corpus.formats import documents, parquet
from lsa_dask.corpus.formats.extensions import named_format
from lsa_dask.corpus.pieces import Pieces, runs
from lsa_dask.corpus.rows import Origin, Rows
from lsa_dask.corpus.spans import Spool
from lsa_dask.corpus.survey import EMPTY, Reading, Survey
from lsa_dask.digests import digest
from lsa_dask.errors import InputError
from lsa_dask.runtime import Node, task
from lsa_dask.storage import Location

_MODULES = {
    "csv": "delimited",
    "jsonl": "json_records",
    "json": "json_records",
    "xlsx": "workbook",
    "matrix-market": "market",
    "lines": "lines",
}


def survey(file: File, request: Request, shard_bytes: int) -> Survey:
    named = named_format(file.name)
    if named == "parquet":
        return parquet.survey(file, request, shard_bytes) if file.size else EMPTY
    from lsa_dask.corpus.formats.inherited import survey_fitting
    from lsa_dask.corpus.formats.recognize import survey_content

    return survey_fitting(lambda each: survey_content(file, named, each, shard_bytes), request, file)


def cuts(file: File, reading: Reading, shard_bytes: int, work: Location, most: int) -> list[Node]:
    """Up to `most` tasks, which between them find the file's spans."""
    spool = _spool(work, file, reading)
    if reading.format == "parquet":
        return [
            task(parquet.cut, file, reading, shard_bytes, spool, slice(i, None, most)) for i in range(most)
        ]
    from lsa_dask.corpus.formats.cutting import cut

    return [cut(_reader(reading), file, reading.options, shard_bytes, spool)]


def read(files: Files, pieces: Pieces, work: Location) -> Iterator[tuple[Origin, Rows]]:
    """`files` has the file of each piece."""
    for first, end in runs(pieces.rows["reading"], files.hives[0]):
        reading = pieces.readings[pieces.rows["reading"][first]]
        if reading.format == "text":
            yield from documents.read(files.take(np.arange(first, end)), reading, first)
            continue
        encoding = reading.options.get("encoding", "utf-8").upper()
        for start, stop in first + np.array(runs(pieces.rows["file"][first:end])):
            file, spans = files[start], pieces.spans(start, stop)
            if file.location.is_local and file.location.size() not in (file.size, None):
                raise InputError(f"{file} changed while it was being read. Run again once it is complete.")
            for rows in _reader(reading).read(file, reading, spans, _spool(work, file, reading)):
                yield Origin(str(file), file.name, reading.roles, file.hive, encoding, start), rows


def _reader(reading: Reading) -> Any:
    if reading.format == "parquet":
        return parquet
    return importlib.import_module(f"{__name__}.{_MODULES[reading.format]}").FORMAT


def _spool(work: Location, file: File, reading: Reading) -> Spool:
    name = digest(str(file), file.name, file.size, file.stamp, reading.options, list(reading.types))
    return Spool(work / f"input/{name}")
