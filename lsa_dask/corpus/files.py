"""Plans files: surveys each, cuts the large ones, and makes the tasks that read them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from lsa_dask.corpus import formats
from lsa_dask.corpus.batch import Batch, Shape
from lsa_dask.corpus.columns import Request, fold
from lsa_dask.corpus.companions import without_companions
from lsa_dask.corpus.layout import Part, shape_of, summary
from lsa_dask.corpus.listing import File, digest, list_files
from lsa_dask.corpus.partition import Corpus, Partition
from lsa_dask.corpus.pieces import Earlier, Piece, describe, group
from lsa_dask.corpus.spans import shared_out
from lsa_dask.corpus.survey import Survey
from lsa_dask.corpus.where import may_equal
from lsa_dask.errors import InputError
from lsa_dask.runtime import Runtime, task
from lsa_dask.settings import AUTO_ENCODING
from lsa_dask.storage import Location
from lsa_dask.version import __version__

_SHOWN_OPTIONS = ("compression", "encoding", "sheet", "records", "delimiter", "quote", "header", "skip_rows")


def plan_files(
    paths: list[Any],
    request: Request,
    runtime: Runtime,
    work: Location,
    shard_bytes: int,
    reuse: list[dict[str, Any]],
    skip: set[str | None],
    allow_empty: bool,
    names: Mapping[str, str],
) -> Corpus:
    settings = request.settings
    named = ", ".join(str(Location(path)) for path in paths[:3]) + (", ..." if len(paths) > 3 else "")
    files, notes = without_companions(list_files(paths, settings.storage_options, allow_empty, names))
    listed, files = files, [file for file in files if _may_match(file, request)]
    if len(files) < len(listed):
        notes.append(f"--where left {len(listed) - len(files):,} files unopened; their rows are not counted.")
    files = [file for file in files if file.fingerprint is None or file.fingerprint not in skip]
    # An inherited encoding is for new files: unchanged ones are read as they were.
    salt = _salt(request, settings.encoding)
    told = settings.encoding and settings.encoding.removeprefix(AUTO_ENCODING)
    earlier = Earlier.recall(reuse, {salt, _salt(request, told)})
    surveyed = zip(files, _surveys(files, earlier, request, runtime, shard_bytes), strict=True)
    found = [(file, survey) for file, survey in surveyed if survey.spans != []]
    if not found and not allow_empty:
        cause = "no rows" if files else "no files, other than hidden ones and results of lsa-dask"
        if listed and not files:
            raise InputError(f"No partition folder of {named} matches --where. Check the value.")
        raise InputError(f"There are no documents in {named or 'the input'}: it has {cause}. Check the path.")
    read_as = [survey.reading.format for _, survey in found]
    if "matrix-market" in read_as and len(found) > 1:
        raise InputError(f"{named}: a Matrix Market file numbers its own rows, so it must be the only input.")
    if read_as == ["text"] and not allow_empty:
        notes.append(f"{found[0][0].name} was read as one document. If each line is one, add --lines.")
    loose = [file.name for file, survey in found if survey.reading.format == "text" and not file.direct]
    if loose and any(survey.reading.names for _, survey in found):
        notes.append(
            f"Beside the tables, each other file was read as one document ({len(loose):,}, such as "
            f"{loose[0]}). To read tables only, give a glob such as 'DIR/*.csv'."
        )

    parts = [Part(str(f), s.reading.roles, s.reading.types, s.reading.names) for f, s in found]
    hive = list(dict.fromkeys(name for file, _ in found for name in file.hive))
    shape, shape_notes = shape_of(parts, request, hive, pa.string())
    notes += list(dict.fromkeys(note for _, survey in found for note in survey.reading.notes))[:10]
    shape_key = digest(_salt(request, told), str(shape.schema), shape.kept)

    def partition(pieces: list[Piece]) -> Partition:
        sources = {str(piece.file): piece.file.fingerprint for piece in pieces}
        how = [(piece.spans, piece.reading.options.get("encoding")) for piece in pieces]
        key = digest(shape_key, list(sources.values()), how)
        return Partition(
            key if all(sources.values()) else None,
            sum(span.nbytes for piece in pieces for span in piece.spans),
            partial(task, read_pieces, pieces, shape, work),
            sources,
            partial(describe, pieces, salt),
        )

    def split() -> list[Partition]:
        size = shared_out(sum(survey.nbytes for _, survey in found), shard_bytes, runtime.threads)
        large = [task(formats.cut, f, s.reading, size, work) for f, s in found if s.spans is None]
        cuts = iter(runtime.compute(large) if large else ())
        spans = [survey.spans or next(cuts) for _, survey in found]
        whole = [Piece(f, s.reading, each, len(each)) for (f, s), each in zip(found, spans, strict=True)]
        size = shared_out(sum(span.nbytes for each in spans for span in each), shard_bytes, runtime.threads)
        return list(map(partition, group(whole, earlier, size, settings.on_duplicate == "last")))

    fingerprints = [file.fingerprint for file in files]
    return Corpus(
        split=split,
        schema=shape.schema,
        inputs=_read_as(found),
        notes=notes + shape_notes,
        columns=summary(parts),
        key=digest(shape_key, salt, fingerprints) if all(fingerprints) else None,
        nbytes=sum(survey.nbytes for _, survey in found),
        unique_ids=all(part.roles.id is None or not part.names for part in parts),
        sources={str(file): file.fingerprint for file in files},
        names={str(file): file.name for file in files},
        hive_columns=[column for column, name in shape.kept.items() if name in hive],
        locations=list(dict.fromkeys(file.location for file, _ in found[:2] + found[-2:])),
    )


def _salt(request: Request, encoding: str | None) -> str:
    reading = request.settings.of("input") | {"on_duplicate": None, "encoding": encoding}
    return digest(__version__, reading, request.optional)


def _may_match(file: File, request: Request) -> bool:
    """False if the file's partition folders alone rule it out."""
    folders = {fold(name): value or "" for name, value in file.hive.items()}
    return all(
        may_equal(folders[fold(name)], wanted)
        for name, wanted in request.conditions.items()
        if fold(name) in folders
    )


def _surveys(
    files: list[File], earlier: Earlier, request: Request, runtime: Runtime, shard_bytes: int
) -> list[Survey]:
    known = [earlier.surveys.get(file.fingerprint) for file in files]
    new = [file for file, survey in zip(files, known, strict=True) if survey is None]
    if len(new) <= 4:
        lists = [survey_files(new, request, shard_bytes)]
    else:
        step = min(256, -(-len(new) // (4 * runtime.threads)))
        groups = [new[start : start + step] for start in range(0, len(new), step)]
        lists = runtime.compute([task(survey_files, each, request, shard_bytes) for each in groups])
    fresh = (survey for surveys in lists for survey in surveys)
    return [survey or next(fresh) for survey in known]


def survey_files(files: Sequence[File], request: Request, shard_bytes: int) -> list[Survey]:
    return [formats.survey(file, request, shard_bytes) for file in files]


def read_pieces(pieces: Sequence[Piece], shape: Shape, work: Location) -> Batch:
    return shape.batch(formats.read(pieces, work))


def _read_as(found: list[tuple[File, Survey]]) -> list[dict[str, Any]]:
    """One entry for each way in which files were read, with the first such file."""
    entries: dict[str, dict[str, Any]] = {}
    for file, (reading, _, _) in found:
        how = {"format": reading.format} | {
            k: reading.options[k] for k in _SHOWN_OPTIONS if k in reading.options
        }
        how |= {"text": reading.roles.text, "id": reading.roles.id} if reading.names else {}
        entry = entries.setdefault(repr(how), {"path": file.name, "files": 0, "bytes": 0} | how)
        entry["files"] += 1
        entry["bytes"] += max(file.size, 0)
    return list(entries.values())
