"""Matrix Market coordinate files, with a row for each document and a column for each term."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import Request, Roles
from lsa_dask.corpus.formats.lines import FORMAT as LINES
from lsa_dask.corpus.formats.records import Block, survey_of
from lsa_dask.corpus.formats.stream import Head
from lsa_dask.corpus.rows import Reject, Rows
from lsa_dask.corpus.survey import Reading, Survey
from lsa_dask.errors import InputError

_HEADER = re.compile(
    rb"(?i)(?:\xef\xbb\xbf)?%%MatrixMarket\s+matrix\s+coordinate\s+(real|integer|pattern)\s+(general|symmetric)"
    rb"\s*\n(?:\s*%.*\n)*\s*(\d+)[ \t]+(\d+)[ \t]+(\d+)[ \t\r]*(?:\n|$)"
)
_ENTRY = r"^\s*(?P<id>\d{1,18})\s+(?P<term>\d{1,18})\s*(?P<count>\s[^\s]+)?\s*$"
_TYPES = {"id": pa.int64(), "term": pa.string(), "count": pa.string()}
# Each row becomes a document even if it has no entry, so a header alone could ask for any amount of memory.
_MOST_ROWS = 50_000_000


def survey(file: File, head: Head, request: Request, shard_bytes: int) -> Survey:
    if not request.settings.counts:
        raise InputError(f"{file} is a Matrix Market file, not text. Add --counts.")
    if not (header := _HEADER.match(head.data)):
        raise InputError(
            f"{file} does not start as a Matrix Market coordinate file of real, integer or pattern values, "
            "general or symmetric. Save it as a sparse matrix."
        )
    if int(header[3]) > _MOST_ROWS:
        raise InputError(
            f"{file} has more than {_MOST_ROWS:,} rows. Save it as a table of id, term and count."
        )
    options = head.options | {
        "start": header.end(),
        "line": header[0].count(b"\n"),
        "pattern": header[1].lower() == b"pattern",
        "symmetric": header[2].lower() == b"symmetric",
        "size": [int(number) for number in header.groups()[2:]],
    }
    reading = Reading("matrix-market", options, Roles(["term", "count"], "id"), _TYPES, list(_TYPES))
    return survey_of(file, head, reading, shard_bytes)


def parse(block: Block, reading: Reading) -> Rows:
    if not len(block.lines):
        return Rows(pa.table({}), block.lines, block.lines)
    n_rows, n_terms, n_entries = reading.options["size"]
    entries = pc.extract_regex(LINES.parse(block, reading).table["text"].combine_chunks(), _ENTRY)
    ids, terms, counts = entries.flatten()
    ids, terms = (column.cast(pa.int64()).fill_null(0).to_numpy() for column in (ids, terms))
    counts = pa.repeat("1", len(ids)) if reading.options["pattern"] else counts.cast(pa.string())
    good = (ids >= 1) & (ids <= n_rows) & (terms >= 1) & (terms <= n_terms)
    reason = f"this is no entry of a {n_rows} by {n_terms} matrix"
    rejects = [block.reject(i, reason) for i in np.flatnonzero(~good)]
    if block.is_last and block.numbers[-1] != n_entries:
        reason = f"the file has {block.numbers[-1]} entries where its header says {n_entries}"
        rejects.append(Reject(int(block.lines[-1]), reason, "", "Restore the file"))
    chosen = np.flatnonzero(good)
    mirrored = np.flatnonzero(good & (ids != terms) & reading.options["symmetric"])
    source = np.concatenate([chosen, mirrored])
    table = pa.table(
        {
            "id": np.concatenate([ids[chosen], terms[mirrored]]),
            "term": pa.array(np.concatenate([terms[chosen], ids[mirrored]])).cast(pa.string()),
            "count": counts.take(source),
        }
    )
    lines = block.lines[source]
    if block.numbers[0] == 1:
        # An empty cell for every row keeps the rows in order, and keeps those that have no entry.
        empty = [np.arange(1, n_rows + 1), pa.nulls(n_rows, pa.string()), pa.repeat("0", n_rows)]
        table = pa.concat_tables([pa.table(empty, list(_TYPES)), table])
        lines = np.concatenate([np.zeros(n_rows, np.int64), lines])
    return Rows(table, lines, lines, rejects)


FORMAT = replace(LINES, parse=parse)
