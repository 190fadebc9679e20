"""Plans data that is already in Python: sequences, Arrow tables, and pandas and Dask DataFrames."""

import hashlib
from collections.abc import Collection, Mapping
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask.corpus.batch import Batch, Shape
from lsa_dask.corpus.columns import Request, Roles, choose
from lsa_dask.corpus.layout import Part, shape_of, summary
from lsa_dask.corpus.partition import Corpus, Partition
from lsa_dask.corpus.rows import Origin, Rows
from lsa_dask.corpus.schema import leaves, without_views
from lsa_dask.corpus.source import as_column, as_texts
from lsa_dask.corpus.spans import even_cuts, serialize, shared_out, text_bytes
from lsa_dask.digests import digest
from lsa_dask.errors import InputError
from lsa_dask.runtime import Runtime, task

_PLACE = "the input table"


class _Measured(NamedTuple):
    """A table's types, and the rows at which it is cut, with the bytes between them."""

    types: dict[str, pa.DataType]
    cuts: list[int]
    sizes: list[int]


def plan_frame(
    source: Any, request: Request, runtime: Runtime, shard_bytes: int, allow_empty: bool
) -> Corpus:
    lazy = hasattr(source, "to_delayed") and hasattr(source, "_meta")
    if (texts := as_texts(source)) is not None:
        kind, source = "texts", pa.Table.from_arrays([texts], ["text"])
    elif lazy:
        kind = "dask"
        if not hasattr(source, "columns"):
            source = source.to_frame("text")
    else:
        kind, source = "table", _as_table(source)
    schema = _schema(source._meta if lazy else source, lazy)
    if kind == "texts" and not request.settings.counts:
        roles = Roles(["text"])
    else:
        roles = choose(schema, request, _PLACE)
    if lazy:
        frames = source.to_delayed()
        measured = runtime.compute([task(_measure, frame, roles, shard_bytes, 1) for frame in frames])
    else:
        frames = [_arrow(source, roles)]
        measured = [_measure(frames[0], roles, shard_bytes, runtime.threads)]
    rows = sum(each.cuts[-1] for each in measured)
    if not rows and not allow_empty:
        raise InputError("The input has no rows. Pass at least one text.")
    names = [] if kind == "texts" else schema.names
    parts = [Part(_PLACE, _PLACE, roles, each.types, names) for each in measured if each.cuts[-1]]
    shape, notes = shape_of(parts, request, [], pa.int64())
    salt = digest(request.settings.of("input"), vars(roles), str(shape.schema))

    partitions, first = [], 0
    for frame, (_, cuts, sizes) in zip(frames, measured, strict=True):
        for (start, stop), size in zip(pairwise(cuts), sizes, strict=True):
            if lazy:
                key, data, stretch = None, frame, (start, stop, cuts[-1])
            else:
                # A pickled slice would take the whole table with it.
                serialize(frame[start:stop], sink := pa.BufferOutputStream())
                data = sink.getvalue()
                key = digest(salt, start, hashlib.sha256(data).hexdigest())
                stretch = (0, stop - start, stop - start)
            load = partial(task, read_rows, data, stretch, first + start, roles, shape)
            partitions.append(Partition(key, size, load))
        first += cuts[-1]
    return Corpus(
        split=lambda: partitions,
        schema=shape.schema,
        inputs=[{"path": "(in memory)", "format": kind, "rows": rows, "text": roles.text, "id": roles.id}],
        notes=notes,
        columns=summary(parts),
        key=None if lazy else digest([partition.key for partition in partitions]),
        nbytes=sum(partition.nbytes for partition in partitions),
        unique_ids=roles.id is None,
    )


def read_rows(data: Any, stretch: tuple[int, int, int], first: int, roles: Roles, shape: Shape) -> Batch:
    table = pa.ipc.open_stream(data).read_all() if isinstance(data, pa.Buffer) else _arrow(data, roles)
    start, stop, expected = stretch
    if len(table) != expected:
        raise InputError(
            "The Dask DataFrame has other rows each time it is computed. Persist or save it first."
        )
    table = table[start:stop]
    return shape.batch([(Origin(_PLACE, None, roles, {}), Rows(table, np.arange(first, first + len(table))))])


def _as_table(source: Any) -> Any:
    """A pandas frame stays one, so that columns that nobody asked for need no Arrow type."""
    if hasattr(source, "iloc"):
        return source
    try:
        if isinstance(source, list | tuple) and all(isinstance(item, Mapping) for item in source):
            names = dict.fromkeys(chain.from_iterable(source))
            source = {name: [item.get(name) for item in source] for name in names}
        elif isinstance(source, Mapping) and any(isinstance(value, str) for value in source.values()):
            if any(isinstance(value, Collection) and not isinstance(value, str) for value in source.values()):
                raise ValueError("it holds both texts and columns")
            source = {"id": list(source), "text": list(source.values())}
        if isinstance(source, Mapping):
            source = {str(n): as_column(v) if isinstance(v, list | tuple) else v for n, v in source.items()}
        return pa.table(source)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read a {type(source).__name__} as documents ({error}). Pass a path, a list of texts, an "
            "Arrow table, or a pandas or Dask DataFrame."
        ) from None


def _with_index(frame: Any) -> Any:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    levels = (name if isinstance(name, tuple) else [name] for name in frame.columns)
    return frame.set_axis([".".join(filter(None, map(str, each))) for each in levels], axis=1)


def _schema(frame: Any, lazy: bool) -> pa.Schema:
    if isinstance(frame, pa.Table):
        return pa.schema(leaves(frame.schema))

    def kind(column: Any) -> pa.DataType:
        try:
            found = pa.array(column.dropna().iloc[:100]).type
        except (pa.ArrowException, ValueError, OverflowError):
            return pa.string()
        return pa.string() if lazy and found == pa.null() else found

    return pa.schema(leaves(pa.field(name, kind(column)) for name, column in _with_index(frame).items()))


def _arrow(frame: Any, roles: Roles) -> pa.Table:
    is_arrow = isinstance(frame, pa.Table)
    frame = frame if is_arrow else _with_index(frame)
    names = frame.column_names if is_arrow else frame.columns
    used = [n for n in names if any(c == n or c.startswith(f"{n}.") for c in roles.columns)]
    if is_arrow:
        return pa.table({name: frame[name].cast(without_views(frame[name].type)) for name in used})
    return pa.table({name: as_column(frame[name]) for name in used})


def _measure(frame: Any, roles: Roles, shard_bytes: int, threads: int) -> _Measured:
    table = _arrow(frame, roles)
    sizes = text_bytes(table)
    cuts = even_cuts(sizes, shared_out(int(sizes.sum()), shard_bytes, threads))
    types = {field.name: field.type for field in leaves(table.schema)}
    return _Measured(types, cuts, [int(sizes[start:stop].sum()) for start, stop in pairwise(cuts)])
