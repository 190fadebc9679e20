"""Plans files: lists and surveys them, and makes the tasks that read them."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask.corpus import formats
from lsa_dask.corpus.batch import Batch, Shape
from lsa_dask.corpus.catalog import File, Files, Hive, fingerprint, unchanged
from lsa_dask.corpus.columns import Request, fold
from lsa_dask.corpus.companions import without_companions
from lsa_dask.corpus.layout import Part, shape_of, summary
from lsa_dask.corpus.listing import list_files
from lsa_dask.corpus.partition import Corpus, Partition
from lsa_dask.corpus.pieces import Pieces, grouped, recalled
from lsa_dask.corpus.spans import shared_out
from lsa_dask.corpus.survey import Reading
from lsa_dask.corpus.surveying import cut, surveyed
from lsa_dask.corpus.where import may_equal
from lsa_dask.digests import digest
from lsa_dask.errors import InputError
from lsa_dask.runtime import Node, Runtime, task
from lsa_dask.settings import AUTO_ENCODING
from lsa_dask.storage import Location
from lsa_dask.version import __version__

_SHOWN_OPTIONS = ("compression", "encoding", "sheet", "records", "delimiter", "quote", "header", "skip_rows")


class _Alike(NamedTuple):
    """The files that are read in one way."""

    reading: Reading
    first: File
    files: int
    nbytes: int


def plan_files(
    paths: list[Any],
    request: Request,
    runtime: Runtime,
    work: Location,
    shard_bytes: int,
    reuse: Iterable[tuple[dict[str, Any], pa.Table]],
    skip: pa.Table,
    allow_empty: bool,
    names: pa.Table,
) -> Corpus:
    settings = request.settings
    named = ", ".join(str(Location(path)) for path in paths[:3]) + (", ..." if len(paths) > 3 else "")
    files, notes = without_companions(list_files(paths, settings.storage_options, allow_empty, names))
    n_listed, (codes, hives) = len(files), files.hives
    files = files.only(np.array([_may_match(hive, request) for hive in hives])[codes])
    if len(files) < n_listed:
        notes.append(f"--where left {n_listed - len(files):,} files unopened; their rows are not counted.")
    files = files.only(unchanged(files.identities, skip) < 0)
    # An inherited encoding is for new files: unchanged ones are read as they were.
    salt = _salt(request, settings.encoding)
    told = _salt(request, settings.encoding and settings.encoding.removeprefix(AUTO_ENCODING))
    pieces = surveyed(files, recalled(files, reuse, {salt, told}), request, runtime, shard_bytes)
    filled, firsts = np.unique(pieces.rows["file"], return_index=True)
    if not len(filled) and not allow_empty:
        cause = "no rows" if len(files) else "no files, other than hidden ones and results of lsa-dask"
        if n_listed and not len(files):
            raise InputError(f"No partition folder of {named} matches --where. Check the value.")
        raise InputError(f"There are no documents in {named or 'the input'}: it has {cause}. Check the path.")
    readings = pieces.rows["reading"][firsts]
    kinds = _by_reading(files, filled, readings, pieces.readings)
    if len(filled) > 1 and any(kind.reading.format == "matrix-market" for kind in kinds):
        raise InputError(f"{named}: a Matrix Market file numbers its own rows, so it must be the only input.")
    texts = filled[np.array([kind.reading.format == "text" for kind in kinds], bool)[readings]]
    if len(texts) == len(filled) == 1 and not allow_empty:
        notes.append(f"{kinds[0].first.name} was read as one document. If each line is one, add --lines.")
    notes += _notes(kinds, files, texts[~files.direct[texts]])

    parts = [Part(str(file), file.name, how.roles, how.types, how.names) for how, file, _, _ in kinds]
    codes, hives = files.hives
    hive = list(dict.fromkeys(name for code in np.unique(codes[filled]) for name in hives[code]))
    shape, shape_notes = shape_of(parts, request, hive, pa.string())
    shape_key = digest(told, str(shape.schema), shape.kept)

    def partition(some: Pieces) -> Partition:
        mark = fingerprint(some.sources(files))
        key = mark and digest(shape_key, mark, [reading.options.get("encoding") for reading in some.readings])
        load = partial(_load, files, some, shape, work)
        return Partition(key, some.nbytes, load, partial(some.sources, files), partial(some.describe, salt))

    def split() -> list[Partition]:
        spans = cut(files, pieces, runtime, shared_out(pieces.nbytes, shard_bytes, runtime.threads), work)
        size = shared_out(spans.nbytes, shard_bytes, runtime.threads)
        return [partition(spans.take(rows)) for rows in grouped(spans, size, settings.on_duplicate == "last")]

    mark = fingerprint(files.identities)
    return Corpus(
        split=split,
        schema=shape.schema,
        inputs=_read_as(kinds),
        notes=notes + shape_notes,
        columns=summary(parts),
        key=mark and digest(shape_key, salt, mark),
        nbytes=pieces.nbytes,
        unique_ids=all(part.roles.id is None or not part.names for part in parts),
        files=files.identities,
        locations=[files[row].location for row in np.union1d(filled[:2], filled[-2:])],
    )


def _salt(request: Request, encoding: str | None) -> str:
    reading = request.settings.of("input") | {"on_duplicate": None, "encoding": encoding}
    return digest(__version__, reading, request.optional)


def _may_match(hive: Hive, request: Request) -> bool:
    """False if partition folders alone rule a file out."""
    folders = {fold(name): value or "" for name, value in hive.items()}
    return all(
        may_equal(folders[fold(name)], wanted)
        for name, wanted in request.conditions.items()
        if fold(name) in folders
    )


def _load(files: Files, pieces: Pieces, shape: Shape, work: Location) -> Node:
    return task(read_pieces, files.take(pieces.rows["file"]), pieces, shape, work)


def read_pieces(files: Files, pieces: Pieces, shape: Shape, work: Location) -> Batch:
    return shape.batch(formats.read(files, pieces, work), len(files))


def _by_reading(files: Files, rows: np.ndarray, codes: np.ndarray, readings: list[Reading]) -> list[_Alike]:
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    sizes = np.bincount(codes, files.sizes[rows].clip(0))
    return [
        _Alike(reading, files[rows[first]], int(n), int(size))
        for reading, first, n, size in zip(readings, firsts, counts, sizes, strict=True)
    ]


def _notes(kinds: list[_Alike], files: Files, loose: np.ndarray) -> list[str]:
    """`loose` are the text files that were found and not named."""
    notes = list(dict.fromkeys(note for kind in kinds for note in kind.reading.notes))[:10]
    if len(loose) and any(kind.reading.names for kind in kinds):
        mixed = (
            f"Beside the tables, each other file was read as one document ({len(loose):,}, such as "
            f"{files[loose[0]].name}). To read tables only, give a glob such as 'DIR/*.csv'."
        )
        return [mixed, *notes]
    return notes


def _read_as(kinds: list[_Alike]) -> list[dict[str, Any]]:
    """One entry for each way in which files were read, with the first such file."""
    entries: dict[str, dict[str, Any]] = {}
    for reading, first, n, nbytes in kinds:
        how = {"format": reading.format} | {
            k: reading.options[k] for k in _SHOWN_OPTIONS if k in reading.options
        }
        how |= {"text": reading.roles.text, "id": reading.roles.id} if reading.names else {}
        entry = entries.setdefault(repr(how), {"path": first.name, "files": 0, "bytes": 0} | how)
        entry["files"] += n
        entry["bytes"] += nbytes
    return list(entries.values())
