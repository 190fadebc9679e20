"""Split texts into sentences, with exact character offsets."""

import pickle
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.text import cuts
from lsa_dask.text.languages import CODES, language_name

_WORTH_A_PROCESS = 2 << 20  # bytes; fewer are cut in about the time that Python takes to start
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def sentences(texts: pa.Array | pa.ChunkedArray, language: str) -> pa.Table:
    """A row for each sentence: its text's row, its number from 0, and `text[start:end]` without outer space.

    A text with no sentence gets one empty row.
    """
    if pa.types.is_nested(texts.type):
        raise InputError("--unit sentence needs text, and this column holds lists. Drop --unit sentence.")
    counts, pieces = _pieces(arrays.whole(texts), CODES.get(language_name(language), ["en"])[0])
    rows, firsts = np.arange(len(texts)).repeat(counts), arrays.offsets_of(counts)[:-1]
    places = arrays.offsets_of(_lengths(pieces))
    trimmed = pc.utf8_ltrim(pieces, _SPACES)
    starts = places[1:] - _lengths(trimmed) - places[firsts][rows]
    trimmed = pc.utf8_rtrim(trimmed, _SPACES)
    lengths = _lengths(trimmed)
    wanted = lengths > 0
    blank = firsts[np.bincount(rows[wanted], minlength=len(texts)) == 0]
    wanted[blank], starts[blank] = True, 0
    rows, starts = rows[wanted], starts[wanted]
    return arrays.table(
        {
            "row": rows,
            "sentence": np.arange(len(rows)) - rows.searchsorted(rows),
            "start": starts,
            "end": starts + lengths[wanted],
            "text": trimmed.filter(arrays.to_arrow(wanted)),
        }
    )


def _pieces(texts: pa.Array, code: str) -> tuple[np.ndarray, pa.Array]:
    """How many pieces each text has, and all of them, without copying."""
    if texts.null_count:
        texts = texts.fill_null(arrays.from_bytes([b""])[0])
    bounds, data = arrays.unpack(texts)
    bounds, data = bounds - bounds[0], data[bounds[0] : bounds[-1]]
    job = pickle.PickleBuffer(bounds.data), pickle.PickleBuffer(data.data), code
    found = (len(data) >= _WORTH_A_PROCESS and _find_in_a_process(*job)) or cuts.find(*job)
    counts, starts = (np.frombuffer(numbers, np.int64) for numbers in found)
    return counts, arrays.pack(np.append(bounds[:-1].repeat(counts) + starts, len(data)), data)


def _find_in_a_process(*job: object) -> tuple[bytes, bytes] | None:
    """sentencex holds the GIL, so threads would take turns. multiprocessing would import the user's script.

    None if it fails: the caller then does the work itself, and so shows any error of the work's own.
    """
    if not sys.executable or getattr(sys, "frozen", False):  # that would start the user's program again
        return None
    command = [sys.executable, "-P", cuts.__file__]
    with suppress(OSError), Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
        assert child.stdin
        pickle.dump(job, child.stdin, protocol=5)
        answer, _ = child.communicate()
        return None if child.returncode else pickle.loads(answer)
    return None


def _lengths(strings: pa.Array) -> np.ndarray:
    return arrays.to_numpy(pc.utf8_length(strings), np.int64)
