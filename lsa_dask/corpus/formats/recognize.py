"""Tells a file's format from its content, where its extension leaves that open."""

import re

from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import TEXT_NAMES, Request, fold
from lsa_dask.corpus.formats import documents, json_fields, lines, market, parquet
from lsa_dask.corpus.formats.dialect import best_sample
from lsa_dask.corpus.formats.extensions import TABLES
from lsa_dask.corpus.formats.records import survey_of
from lsa_dask.corpus.formats.stream import Head, decoded, encoding_of, head_of
from lsa_dask.corpus.survey import EMPTY, Survey
from lsa_dask.errors import InputError


def survey_content(file: File, named: str | None, request: Request, shard_bytes: int) -> Survey:
    settings = request.settings
    may_be_table = file.direct or request.expects_tables
    head = head_of(file)
    if head.data.startswith(b"PAR1") and b"\0" in head.data:
        return parquet.survey(file, request, shard_bytes)
    if named in TABLES and head.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from lsa_dask.corpus.formats import workbook

        return workbook.survey(file, request, shard_bytes)
    size = len(head.data) if head.whole else file.size * (3 if head.options else 1)
    is_archive = head.data[257:262] == b"ustar" or head.data.startswith((b"PK\x03\x04", b"\xfd7zXZ"))
    if is_archive and (file.direct or settings.on_error != "skip"):
        raise InputError(f"{file} is an archive or an office document. Unpack it, or save it as text.")
    if (encoding := encoding_of(head.data, settings.encoding)) is None:
        if named in TABLES:
            raise InputError(f"{file}: {documents.NOT_TEXT}. If it is text, name its --encoding.")
        return documents.survey(file, size, request)

    head = decoded(head, encoding)
    start = head.data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start and head.whole and (named in TABLES or settings.lines or settings.counts):
        return EMPTY
    if start[:14].lower() == b"%%matrixmarket" or named == "matrix-market":
        return market.survey(file, head, request, shard_bytes)
    is_json = (named != "text" or may_be_table) and re.match(rb'(\[\s*)?\{\s*"[^"\n]*"\s*:', start)
    if named in ("json", "jsonl") or is_json:
        return json_fields.survey(file, head, request, shard_bytes, by_line=named == "jsonl")
    if (
        named in TABLES
        or settings.counts
        or settings.delimiter
        or (may_be_table and _is_table(head, request))
    ):
        sample = best_sample(head, request, "," if named == "csv" else "\t")
        if not len(sample.widths) and head.whole:
            return EMPTY
        return survey_of(file, head, sample.reading("csv", file), shard_bytes)
    if settings.lines:
        return lines.survey(file, head, request, shard_bytes)
    return documents.survey(file, size, request)


def _is_table(head: Head, request: Request) -> bool:
    """Whether a file with no table's extension has a row of names near its top, the text's among them."""
    settings = request.settings
    wanted = set(map(fold, settings.text))
    if settings.lines and not wanted:
        return False
    if wanted and all(name.isdigit() for name in wanted) and not wanted <= set(request.optional):
        return True
    top = [line for line in head.data[:16384].decode("utf-8-sig", "replace").splitlines() if line.strip()]
    for number, line in enumerate(top[: 1 + (settings.skip_rows or 5)]):
        for delimiter in "\t,;|":
            names = [fold(cell.strip("\"' ")) for cell in line.split(delimiter)]
            is_obvious = any(map(TEXT_NAMES.fullmatch, names)) and (" " not in line or "text" in names)
            is_named = wanted <= set(names) if wanted else is_obvious
            is_header = (
                len(names) > 1 and all(name.count("_") < 3 for name in names) and delimiter + " " not in line
            )
            if is_named and is_header and delimiter in "".join(top[number + 1 : number + 2]):
                return True
    return False
