"""Finds how each file is to be read, and where it can be cut."""

from itertools import chain

import numpy as np

from lsa_dask.corpus import formats
from lsa_dask.corpus.catalog import Files
from lsa_dask.corpus.columns import Request
from lsa_dask.corpus.formats import documents
from lsa_dask.corpus.pieces import Pieces, runs
from lsa_dask.corpus.survey import Survey
from lsa_dask.runtime import Runtime, task
from lsa_dask.storage import Location

_FILES_PER_TASK = 1024


def surveyed(files: Files, known: Pieces, request: Request, runtime: Runtime, shard_bytes: int) -> Pieces:
    """The pieces of all the files, given those of some. A file without rows has none."""
    is_new = np.ones(len(files), bool)
    is_new[known.rows["file"]] = False
    is_document = is_new & documents.by_name(files, request)
    parts = [known, *_documents(files, np.arange(len(files)), is_document, request)]
    rest = np.flatnonzero(is_new & ~is_document)
    if len(rest) <= 4:
        return Pieces.merged([*parts, survey_files(files.take(rest), rest, request, shard_bytes)])
    step = min(_FILES_PER_TASK, -(-len(rest) // (4 * runtime.threads)))
    groups = np.split(rest, range(step, len(rest), step))
    looks = [task(survey_files, files.take(rows), rows, request, shard_bytes) for rows in groups]
    return Pieces.merged(parts + runtime.compute(looks))


def survey_files(files: Files, numbers: np.ndarray, request: Request, shard_bytes: int) -> Pieces:
    is_document = documents.by_content(files, request)
    others = [
        Pieces.of(numbers[row], formats.survey(files[row], request, shard_bytes))
        for row in np.flatnonzero(~is_document)
    ]
    return Pieces.merged(_documents(files, numbers, is_document, request) + others)


def _documents(files: Files, numbers: np.ndarray, chosen: np.ndarray, request: Request) -> list[Pieces]:
    rows = np.flatnonzero(chosen)
    alike = (rows[start:stop] for start, stop in runs(files.hives[0][rows]))
    return [
        Pieces.documents(numbers[some], files.sizes[some], documents.reading_of(files[some[0]], request))
        for some in alike
    ]


def cut(files: Files, pieces: Pieces, runtime: Runtime, shard_bytes: int, work: Location) -> Pieces:
    """With the spans of those files that take a pass to find them."""
    is_whole = pieces.rows["total"] == 0
    if not is_whole.any():
        return pieces
    large = [(row["file"], pieces.readings[row["reading"]]) for row in pieces.rows[is_whole]]
    most = -(-2 * runtime.threads // len(large))
    tasks = [formats.cuts(files[n], reading, shard_bytes, work, most) for n, reading in large]
    found = iter(runtime.compute(list(chain.from_iterable(tasks))))
    parts = [
        Pieces.of(n, Survey(reading, 0, [span for _ in own for span in next(found)]))
        for (n, reading), own in zip(large, tasks, strict=True)
    ]
    return Pieces.merged([pieces.take(~is_whole), *parts])
