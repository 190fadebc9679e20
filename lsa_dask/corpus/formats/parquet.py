"""Parquet. A span is a row group, or part of one that is too large for a partition."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lsa_dask.corpus import batch
from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import Request, choose
from lsa_dask.corpus.rows import Rows
from lsa_dask.corpus.schema import leaves
from lsa_dask.corpus.spans import ROW_BYTES, Span, Spool, even_cuts, serialize, text_bytes
from lsa_dask.corpus.survey import EMPTY, Reading, Survey, types_in
from lsa_dask.storage import open_parquet

_MOST_ROWS = 4096  # in one batch, whose size is known only once it has been read
_SMALL_ROW = 1 << 14


def survey(file: File, request: Request, shard_bytes: int) -> Survey:
    with open_parquet(file.location) as parquet:
        if not parquet.metadata.num_rows:
            return EMPTY
        schema = pa.schema(leaves(parquet.schema_arrow))
        roles = choose(schema, request, file, file.hive)
        # A partition column that the file holds as well keeps the file's type.
        types = types_in(schema, [*roles.columns, *file.hive])
        spans = [span for span in _row_groups(parquet, list(types)) if span.stop > span.start]
    if any(span.nbytes // (span.stop - span.start) > batch.MAX_RECORD + _SMALL_ROW for span in spans):
        raise batch.too_long(file)
    reading = Reading("parquet", {}, roles, types, schema.names)
    fits = all(_fits(span, shard_bytes) for span in spans)
    return Survey(reading, sum(span.nbytes for span in spans), spans if fits else None)


def _fits(span: Span, shard_bytes: int) -> bool:
    return span.nbytes <= shard_bytes * 1.25 or span.stop - span.start <= 1


def _row_groups(parquet: pq.ParquetFile, columns: list[str]) -> list[Span]:
    paths = [parquet.schema.column(i).path for i in range(parquet.metadata.num_columns)]
    used = [i for i, path in enumerate(paths) if any(f"{path}.".startswith(f"{c}.") for c in columns)]
    spans, start, typical = [], 0, None
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        rows = group.num_rows
        stored = sum(group.column(i).total_uncompressed_size for i in used)
        if typical is None and stored < rows * _SMALL_ROW:
            # Repeated texts are stored once, so the stored size can be far below the real one.
            head = next(parquet.iter_batches(16, [number], columns, use_threads=False))
            typical = min(head.slice(row, 1).nbytes for row in range(len(head))) if len(head) == 16 else 0
        spans.append(Span(start, start + rows, max(stored, rows * (typical or 0)) + rows * ROW_BYTES))
        start += rows
    return spans


def cut(file: File, reading: Reading, shard_bytes: int, spool: Spool, share: slice) -> list[Span]:
    """A share of the row groups. Arrow cannot seek within one, so a large one is spooled in parts."""
    spans = []
    with open_parquet(file.location) as parquet:
        for number, group in list(enumerate(_row_groups(parquet, list(reading.types))))[share]:
            if _fits(group, shard_bytes):
                spans += [group] * (group.stop > group.start)
                continue
            for first, table in _stream(parquet, number, group, reading, shard_bytes // 4):
                sizes = text_bytes(table)
                for start, stop in pairwise(even_cuts(sizes, max(1, shard_bytes // 2))):
                    spans.append(Span(first + start, first + stop, int(sizes[start:stop].sum())))
                    spool.put(spans[-1], partial(serialize, table[start:stop]))
    return spans


def _stream(
    parquet: pq.ParquetFile, number: int, group: Span, reading: Reading, nbytes: int
) -> Iterator[tuple[int, pa.Table]]:
    """A row group in tables of about `nbytes`, each with its first row's number."""
    rows = min(max(1, (group.stop - group.start) * nbytes // max(group.nbytes, 1) // 4), _MOST_ROWS)
    first, size, batches = group.start, 0, []
    for some in parquet.iter_batches(rows, [number], list(reading.types), use_threads=False):
        batches.append(some)
        size += some.nbytes
        if size >= nbytes:
            table = pa.Table.from_batches(batches)
            yield first, table
            first, size, batches = first + len(table), 0, []
    if batches:
        yield first, pa.Table.from_batches(batches)


def read(file: File, reading: Reading, spans: list[Span], spool: Spool) -> Iterator[Rows]:
    with open_parquet(file.location) as parquet:
        sizes = (parquet.metadata.row_group(number).num_rows for number in range(parquet.num_row_groups))
        starts = list(accumulate(sizes, initial=0))
        tables = []
        for span in spans:
            number = int(np.searchsorted(starts, span.start, side="right")) - 1
            if starts[number : number + 2] == [span.start, span.stop]:
                tables.append(parquet.read_row_group(number, list(reading.types), use_threads=False))
            elif (data := spool.get(span)) is not None:
                tables.append(pa.ipc.open_stream(data).read_all())
            else:
                group = _row_groups(parquet, list(reading.types))[number]
                for first, table in _stream(parquet, number, group, reading, span.nbytes):
                    if first + len(table) > span.start:
                        tables.append(table[max(0, span.start - first) : span.stop - first])
                    if first + len(table) >= span.stop:
                        break
    yield Rows(pa.concat_tables(tables), np.arange(spans[0].start, spans[-1].stop) + 1)
