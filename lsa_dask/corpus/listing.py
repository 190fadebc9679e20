"""Lists the files of all inputs, each once and under a name of its own."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.corpus.catalog import HIVE, Files, hive_of, positions
from lsa_dask.corpus.walk import Found, Root, expand
from lsa_dask.storage import Location, redact

_STEP = 1 << 12


def list_files(
    paths: Iterable[Any], options: dict[str, Any] | None, may_be_absent: bool, earlier: pa.Table
) -> Files:
    """In the order given, and by name within a folder or glob. `earlier` has the names of earlier runs."""
    locations = [Location(path, options) for path in paths]
    stores: list[dict[str, Any]] = []
    tables = [_table(Root(Location("/"), False), 0, [])]
    # A shell's glob names each of a folder's files, and they share a table too.
    for root, inputs in groupby((expand(each, may_be_absent) for each in locations), itemgetter(0)):
        if root.location.storage_options not in stores:
            stores.append(root.location.storage_options)
        found = chain.from_iterable(map(itemgetter(1), inputs))
        while some := list(islice(found, _STEP)):
            tables.append(_table(root, stores.index(root.location.storage_options), some))
    table = pa.concat_tables(tables).combine_chunks()
    files = Files(table, stores)
    if len(locations) > 1:  # a file may be reached twice
        files = files.only(positions(table["url"], table["url"]) == np.arange(len(table)))
    if len(earlier):
        files = _named_as_before(files, earlier)
    return _distinctly_named(files) if len(earlier) or len(locations) > 1 else files


def _table(root: Root, store: int, found: list[Found]) -> pa.Table:
    names, sizes, stamps = zip(*found, strict=True) if found else ((), (), ())
    name, above = _encoded(names), root.location
    if root.direct and not above.is_local:
        url, above = _encoded([above.url] * len(names)), above.parent
    else:
        url = _between(name, *above.around())
    place = url if above.is_local else _encoded(list(map(redact, url.to_pylist())))
    # One day's folder, given alone, names its files as the whole data set would.
    while HIVE.fullmatch(above.name) and above.parent != above:
        name, above = _between(name, f"{above.name}/", ""), above.parent
    columns = {
        "place": _printable(place),
        "name": _printable(name),
        "size": np.array(sizes, np.int64),
        "stamp": np.array(stamps, np.int64),
        "url": url,
        "direct": np.full(len(found), root.direct, np.int32),
        "store": np.full(len(found), store, np.int32),
    }
    return arrays.table(columns)


def _encoded(paths: Sequence[str]) -> pa.Array:
    """No path holds a NUL, so all are encoded at once."""
    joined = arrays.from_bytes([os.fsencode("\0".join(paths))])
    return pc.split_pattern(joined, "\0").values[: len(paths)]


def _between(names: pa.Array, before: str, after: str) -> pa.Array:
    first, last = _encoded([before, after])
    return pc.binary_join_element_wise(first, last, names)


def _printable(paths: pa.Array) -> pa.Array:
    try:
        paths.validate(full=True)
    except pa.ArrowInvalid:
        return arrays.from_strings(
            [path.decode(errors="backslashreplace") for path in arrays.to_bytes(paths)]
        )
    return paths


def _named_as_before(files: Files, earlier: pa.Table) -> Files:
    """Generated ids come from names, and each day's folder may hold a part-0.parquet."""
    rows = positions(files.table["place"], earlier["place"])
    known = np.flatnonzero(rows >= 0)
    now, before = arrays.take(files.names, known), arrays.take(arrays.combined(earlier["name"]), rows[known])
    differ = arrays.numbers(pc.indices_nonzero(pc.not_equal(now, before)))
    pairs = zip(*(arrays.take(names, differ).to_pylist() for names in (now, before)), strict=True)
    rows_and_pairs = zip(known[differ].tolist(), pairs, strict=True)
    files = files.renamed({row: old for row, (new, old) in rows_and_pairs if hive_of(old) == hive_of(new)})
    loose = (rows < 0) & ~files.named("/")
    while longer := _with_parents(files, loose & (positions(files.names, earlier["name"]) >= 0)):
        files = files.renamed(longer)
    return files


def _distinctly_named(files: Files) -> Files:
    """Where two inputs hold files of one name, each takes on parent folders until they differ."""
    while True:
        codes, _ = arrays.encode(files.names)
        clashes = np.bincount(codes)[codes] > 1
        if not (longer := _with_parents(files, clashes)):
            return files.renamed(
                {row: f"{row}/{files[row].name}" for row in np.flatnonzero(clashes).tolist()}
            )
        files = files.renamed(longer)


def _with_parents(files: Files, chosen: np.ndarray) -> dict[int, str]:
    """The chosen files' names with one more folder, where there is one."""
    rows, longer = np.flatnonzero(chosen), {}
    some = files.take(rows).table
    for row, place, name in zip(
        rows.tolist(), some["place"].to_pylist(), some["name"].to_pylist(), strict=True
    ):
        parts = [part for part in place.split("/") if part]
        if (new := "/".join(parts[-name.count("/") - 2 :])) != name:
            longer[row] = new
    return longer
