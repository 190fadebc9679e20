"""Every run of up to n words as a term."""

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.jit import kernel
from lsa_dask.machine import address, copy
from lsa_dask.text.dictionary import Dictionary
from lsa_dask.text.dictionary_kernels import PADDING
from lsa_dask.text.tokens import Tokens

Array = np.ndarray


def add_ngrams(stream: Tokens, n: int, joinable: Array, names: list[pa.Array]) -> list[pa.Array]:
    """Add the runs of 2 to n joinable forms to their rows, as new forms. Returns `names`, extended."""
    runs = np.full((n, len(stream.ids)), -1, np.int32)  # by length - 1 and start; numbered within a length
    runs[0] = stream.ids
    parts = [[name] for name in names]
    for step in range(1, n):
        pairs = _number_runs(stream, joinable, step, runs)
        for part in parts:
            part.append(_joined(part[-1], part[0], pairs))
    firsts = arrays.offsets_of([len(strings) for strings in parts[0]])
    ids = np.empty(runs.size, np.int32)
    _interleave(stream.indptr, runs, firsts, ids)
    stream.ids = ids[: stream.indptr[-1]]
    return [pa.concat_arrays(part) for part in parts]


def _number_runs(stream: Tokens, joinable: Array, step: int, runs: Array) -> Array:
    """Fill in `runs[step]`. Returns what each of its numbers means: a shorter run, and the form after it."""
    pairs, going = np.empty((runs.shape[1] + PADDING, 2), np.int32), np.zeros(runs.shape[1], bool)
    n = _pair(stream.indptr, stream.ids, joinable, runs[step - 1], step, pairs, going)
    distinct, numbers = Dictionary(n // 3), np.empty(n, np.int32)
    distinct.add(pairs.reshape(-1).view(np.uint8), np.arange(0, 8 * n + 1, 8), 1, numbers)
    runs[step][going] = numbers
    return arrays.unpack(distinct.strings())[1].view(np.int32).reshape(-1, 2)


def _joined(heads: pa.Array, tails: pa.Array, pairs: Array) -> pa.Array:
    sources, offsets = (*arrays.unpack(heads), *arrays.unpack(tails)), np.zeros(len(pairs) + 1, np.int64)
    _measure(sources[0], sources[2], pairs, offsets)
    joined = np.empty(offsets[-1], np.uint8)
    _join(*sources, pairs, offsets, joined)
    return arrays.pack(offsets, joined)


@kernel("pairs", "going")
def _pair(
    indptr: Array, ids: Array, joinable: Array, shorter: Array, step: int, pairs: Array, going: Array
) -> int:
    n = 0
    for row in range(len(indptr) - 1):
        for i in range(indptr[row], indptr[row + 1] - step):
            pairs[n, 0], pairs[n, 1] = shorter[i], ids[i + step]
            going[i] = (shorter[i] >= 0) & joinable[ids[i]] & joinable[ids[i + step]]
            n += going[i]
    return n


@kernel("indptr", "ids")
def _interleave(indptr: Array, runs: Array, firsts: Array, ids: Array) -> None:
    start = n = 0
    for row in range(1, len(indptr)):
        for i in range(start, indptr[row]):
            for step in range(len(runs)):
                ids[n] = firsts[step] + runs[step, i]
                n += runs[step, i] >= 0
        start, indptr[row] = indptr[row], n


@kernel("offsets")
def _measure(heads: Array, tails: Array, pairs: Array, offsets: Array) -> None:
    for i in range(len(pairs)):
        head, tail = pairs[i, 0], pairs[i, 1]
        offsets[i + 1] = offsets[i] + heads[head + 1] - heads[head] + 1 + tails[tail + 1] - tails[tail]


@kernel("joined")
def _join(
    heads: Array,
    head_bytes: Array,
    tails: Array,
    tail_bytes: Array,
    pairs: Array,
    offsets: Array,
    joined: Array,
) -> None:
    for i in range(len(pairs)):
        head, tail = pairs[i, 0], pairs[i, 1]
        space = offsets[i] + heads[head + 1] - heads[head]
        copy(joined, offsets[i], address(head_bytes) + heads[head], space - offsets[i])
        joined[space] = 32
        copy(joined, space + 1, address(tail_bytes) + tails[tail], offsets[i + 1] - space - 1)
