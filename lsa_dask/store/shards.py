"""Count shards: what parsing leaves of a partition, so that no rerun or refresh reads its text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.blocks.sparse import Csr
from lsa_dask.errors import InputError
from lsa_dask.matrix.keys import Keys
from lsa_dask.matrix.tally import Forms, Tally
from lsa_dask.storage import Location, open_parquet, read_table, write_table

FOLDER = "state/counts"
SKETCH = 64
# Written once and read within seconds: compressing it would cost more than the rest of its life.
PLAIN: dict[str, Any] = {"compression": "none", "use_dictionary": False, "write_statistics": False}


@dataclass(frozen=True, kw_only=True)
class Shard:
    """A shard's name and sizes. Rows are documents, or the sentences of `documents` documents."""

    name: str
    rows: int
    documents: int
    rows_with_tokens: int
    cells: int
    longest_row: int
    terms: int
    tokens: float
    tally_bytes: int
    count_type: str
    whole_counts: bool
    filtered: int = 0
    rejected: int = 0
    superseded: int = 0
    origins: list[int] = field(default_factory=list, repr=False)  # documents from each of its sources
    sketch: list[int] = field(default_factory=list, repr=False)  # the smallest hashes of its terms

    @property
    def files(self) -> list[str]:
        parts = ["rows", "cells", "terms"] + ["rejects"] * bool(self.rejected)
        return [file_name(self.name, part) for part in parts]


def file_name(shard: str, part: str) -> str:
    return f"{FOLDER}/{shard}.{part}.parquet"


def write(
    folder: Location,
    name: str,
    rows: pa.Table,
    cells: Csr,
    tally: Tally,
    sequence: Csr | None = None,
    rejects: pa.Table | None = None,
    **facts: Any,
) -> Shard:
    """The terms file goes last and carries the summary, so its presence says that the shard is whole."""
    counts = cells.data
    if counts.dtype.kind in "iu":
        counts = counts.astype(np.min_scalar_type(counts.max(initial=0)), copy=False)
    lengths = cells.row_lengths
    shard = Shard(
        name=name,
        rows=cells.n_rows,
        rows_with_tokens=int(np.count_nonzero(lengths)),
        cells=len(counts),
        longest_row=int(lengths.max(initial=0)),
        terms=len(tally.df),
        tokens=float(counts.sum()),
        tally_bytes=tally.nbytes,
        count_type=counts.dtype.newbyteorder("<").str,
        whole_counts=counts.dtype.kind == "u" or not (counts % 1).any(),
        rejected=0 if rejects is None else len(rejects),
        sketch=tally.keys.hashes[:SKETCH].tolist(),
        **facts,
    )
    # A row's numbers as one binary value: Parquet would encode a list's levels number by number.
    packed = {"terms": _pack(cells.indptr, cells.indices), "counts": _pack(cells.indptr, counts)}
    if sequence is not None:
        packed["sequence"] = _pack(sequence.indptr, sequence.indices)
    write_table(folder / file_name(name, "rows"), rows, **PLAIN)
    write_table(folder / file_name(name, "cells"), arrays.table(packed), **PLAIN)
    if shard.rejected:
        write_table(folder / file_name(name, "rejects"), rejects)
    terms = _terms_table(tally).replace_schema_metadata({"shard": json.dumps(vars(shard))})
    write_table(folder / file_name(name, "terms"), terms, **PLAIN)
    return shard


def read_summary(folder: Location, name: str) -> Shard:
    with open_parquet(folder / file_name(name, "terms")) as file:
        return Shard(**json.loads(file.schema_arrow.metadata[b"shard"]))


def read_rows(folder: Location, shard: Shard, columns: Sequence[str] | None = None) -> pa.Table:
    """Ids, snippets and kept columns."""
    return read_table(folder / file_name(shard.name, "rows"), columns)


def read_rejects(folder: Location, shard: Shard) -> pa.Table | None:
    return read_table(folder / file_name(shard.name, "rejects")) if shard.rejected else None


def read_cells(folder: Location, shard: Shard) -> Csr:
    """Counts by row. Columns are places in the shard's keys."""
    table = read_table(folder / file_name(shard.name, "cells"), ["terms", "counts"])
    indptr, indices = _unpack_terms(table["terms"], folder, shard)
    return Csr(indptr, indices, _unpack(table["counts"], shard.count_type)[1])


def read_sequence(folder: Location, shard: Shard) -> Csr:
    table = read_table(folder / file_name(shard.name, "cells"), ["sequence"])
    return Csr(*_unpack_terms(table["sequence"], folder, shard), np.zeros(0))


def read_keys(folder: Location, shard: Shard) -> Keys:
    return keys_of(read_table(folder / file_name(shard.name, "terms"), ["hash", "key"])[: shard.terms])


def read_tally(folder: Location, shard: Shard) -> Tally:
    table = read_table(folder / file_name(shard.name, "terms"))
    terms = table[: shard.terms]
    forms = Forms.from_arrow(arrays.combined(terms["forms"])) if "forms" in terms.column_names else None
    df, count, f_log_f = (arrays.numbers(terms[name]) for name in ("df", "count", "f_log_f"))
    return Tally(keys_of(terms), df, count, f_log_f, forms, arrays.numbers(table["hash"][shard.terms :]))


def keys_of(table: pa.Table) -> Keys:
    return Keys(arrays.numbers(table["hash"]), arrays.whole(table["key"]))


def first_rows(rows: pa.Table) -> np.ndarray:
    """In a shard of sentences, the row at which each document starts."""
    return np.flatnonzero(arrays.numbers(rows["sentence"]) == 0)


def origins_of(origins: Sequence[int], stays: np.ndarray) -> list[int]:
    """What is left of `origins` when only some documents stay."""
    return np.diff(arrays.offsets_of(stays)[arrays.offsets_of(origins)]).tolist()


def _terms_table(tally: Tally) -> pa.Table:
    """Kept terms, then a row with only a hash for each dropped form."""
    columns = {"key": tally.keys.strings, "df": tally.df, "count": tally.total, "f_log_f": tally.f_log_f}
    kept = arrays.table(columns | ({"forms": tally.forms.to_arrow()} if tally.forms else {}))
    blank = [pa.nulls(len(tally.dropped), column.type) for column in kept.columns]
    table = pa.concat_tables([kept, pa.Table.from_arrays(blank, schema=kept.schema)])
    return table.append_column("hash", arrays.to_arrow(np.concatenate([tally.keys.hashes, tally.dropped])))


def _pack(indptr: np.ndarray, values: np.ndarray) -> pa.Array:
    data = values.astype(values.dtype.newbyteorder("<"), copy=False)
    return arrays.pack(indptr * values.itemsize, data).view(pa.large_binary())


def _unpack(column: pa.ChunkedArray, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    offsets, data = arrays.unpack(arrays.combined(column))
    return offsets // np.dtype(dtype).itemsize, data[: offsets[-1]].view(dtype)


def _unpack_terms(column: pa.ChunkedArray, folder: Location, shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    indptr, indices = _unpack(column, "<i4")
    # Kernels index with these unchecked.
    if len(indptr) != shard.rows + 1 or (len(indices) and indices.view(np.uint32).max() >= shard.terms):
        raise InputError(f"{folder / file_name(shard.name, 'cells')} is damaged. Delete it and fit again.")
    return indptr, indices
