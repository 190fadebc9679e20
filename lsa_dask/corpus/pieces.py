"""Groups spans of files into partitions, keeping the groups of an earlier plan where it can."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from lsa_dask.corpus.listing import File
from lsa_dask.corpus.spans import Span, even_cuts
from lsa_dask.corpus.survey import Reading, Survey

# Opening files takes time too, so a partition holds no more than this.
_MOST_FILES = 4096


class Piece(NamedTuple):
    """Adjacent spans of one file, out of its `total`."""

    file: File
    reading: Reading
    spans: list[Span]
    total: int


def describe(pieces: Sequence[Piece], salt: str) -> dict[str, Any]:
    readings: list[Reading] = []
    entries = []
    for file, reading, spans, total in pieces:
        if reading not in readings[-1:]:
            readings.append(reading)
        entries.append([file.fingerprint, len(readings) - 1, total, [list(span) for span in spans]])
    return {"settings": salt, "readings": [reading.to_json() for reading in readings], "pieces": entries}


@dataclass(frozen=True)
class Earlier:
    """The surveys of the files that earlier partitions covered, by fingerprint, and each one's spans."""

    surveys: dict[str | None, Survey]
    groups: list[list[tuple[str | None, Span]]]

    @classmethod
    def recall(cls, descriptions: Sequence[dict[str, Any]], salts: set[str]) -> "Earlier":
        groups, about = [], {}
        spans: dict[tuple[str, int], set[Span]] = defaultdict(set)
        for description in descriptions:
            if description.get("settings") not in salts or not description["key"]:
                continue
            readings = [Reading.from_json(stored) for stored in description["readings"]]
            groups.append([(entry[0], Span(*span)) for entry in description["pieces"] for span in entry[3]])
            for fingerprint, reading, total, stored in description["pieces"]:
                about[fingerprint] = readings[reading], total
                spans[fingerprint, total].update(Span(*span) for span in stored)
        surveys = {}
        for fingerprint, (reading, total) in about.items():
            found = sorted(spans[fingerprint, total])
            if len(found) == total and all(a.stop == b.start for a, b in pairwise(found)):
                surveys[fingerprint] = Survey(reading, sum(span.nbytes for span in found), found)
        return cls(surveys, groups)


def group(
    files: Sequence[Piece], earlier: Earlier, shard_bytes: int, strict_order: bool
) -> Iterator[list[Piece]]:
    """`files` holds each file whole. Unless `strict_order`, an earlier group may skip over new files."""
    atoms = [(number, span) for number, piece in enumerate(files) for span in piece.spans]
    fingerprints = [piece.file.fingerprint for piece in files]
    free = {(fingerprints[number], span): at for at, (number, span) in enumerate(atoms)}
    runs: list[list[int]] = []
    taken: set[int] = set()
    for members in earlier.groups:
        run = [free.get(member, -1) for member in members]
        in_order = run == (list(range(run[0], run[0] + len(run))) if strict_order else sorted(run))
        if min(run) >= 0 and in_order and taken.isdisjoint(run):
            runs.append(run)
            taken.update(run)
    for is_taken, stretch in groupby(range(len(atoms)), taken.__contains__):
        if not is_taken:
            fresh = list(stretch)
            sizes = np.array([atoms[at][1].nbytes for at in fresh]).clip(shard_bytes // _MOST_FILES)
            runs += [fresh[start:stop] for start, stop in pairwise(even_cuts(sizes, shard_bytes))]
    for run in sorted(runs):
        by_file = groupby((atoms[at] for at in run), lambda atom: atom[0])
        yield [files[number]._replace(spans=[span for _, span in found]) for number, found in by_file]
