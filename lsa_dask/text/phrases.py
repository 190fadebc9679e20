"""Terms of several words: the listed phrases, and every run of up to n words."""

from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.text.count_kernels import join_phrases
from lsa_dask.text.tokens import Tokens


class Phrases:
    """A trie over sequences of stems. `labels[i]` names the i-th sequence."""

    def __init__(self, labels: dict[tuple[bytes, ...], bytes]) -> None:
        self.labels = list(labels.values())
        self._words: dict[bytes, int] = {}
        children: dict[int, int] = {}
        self._ending = np.full(1 + sum(map(len, labels)), -1)
        for number, stems in enumerate(labels):
            node = 0
            for stem in stems:
                word = self._words.setdefault(stem, len(self._words))
                node = children.setdefault(node << 32 | word, len(children) + 1)
            self._ending[node] = number
        edges = np.fromiter(children, np.int64)
        order = edges.argsort()
        self._edges, self._children = edges[order], order + 1

    def join(self, stream: Tokens, stems: np.ndarray) -> np.ndarray:
        """Make each phrase one token, numbered after the forms. Returns which phrases those numbers mean."""
        words = np.fromiter(map(self._words.get, stems, repeat(-1)), np.int64, len(stems))
        join_phrases(stream.indptr, stream.ids, words, self._edges, self._children, self._ending)
        stream.ids = stream.ids[: stream.indptr[-1]]
        joined = (stream.ids < 0).nonzero()[0]
        found, numbers = np.unique(~stream.ids[joined], return_inverse=True)
        stream.ids[joined] = len(stems) + numbers
        return found


def add_ngrams(stream: Tokens, n: int, joinable: np.ndarray, names: list[pa.Array]) -> list[pa.Array]:
    """Add the runs of 2 to n joinable forms to their rows, as new forms. Returns `names`, extended."""
    ids, space = stream.ids, arrays.from_bytes([b" "])[0]
    single = joinable[ids]
    follows = np.append(single, False)
    follows[stream.indptr] = False
    grams = np.full((len(ids), n), -1, np.int32)
    grams[:, 0] = ids
    starts = single.nonzero()[0]
    shorter, parts, first = ids[starts], [[name] for name in names], len(joinable)
    indptr = stream.indptr.copy()
    for step in range(1, n):
        going = follows[starts + step]
        starts, codes = starts[going], shorter[going].astype(np.int64)
        codes <<= 32
        codes |= ids[starts + step]
        shorter, distinct = arrays.encode(arrays.to_arrow(codes))
        codes = arrays.to_numpy(distinct, np.int64)
        for part in parts:
            heads, tails = arrays.take(part[-1], codes >> 32), arrays.take(part[0], codes & 0xFFFFFFFF)
            part.append(pc.binary_join_element_wise(heads, tails, space))
        grams[starts, step] = shorter + first
        first += len(codes)
        indptr += starts.searchsorted(stream.indptr)
    stream.indptr, stream.ids = indptr, grams[grams >= 0]
    return [pa.concat_arrays(part) for part in parts]
