"""Listed phrases, each of which counts as one term in place of its words."""

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.text.count_kernels import join_phrases
from lsa_dask.text.dictionary import Dictionary
from lsa_dask.text.tokens import Tokens


def key_of(stems: tuple[bytes, ...], label: bytes) -> bytes:
    """Words between spaces get the key that they would have as an n-gram, so that the two are one term."""
    return b" ".join(stems) if label.count(b" ") + 1 == len(stems) else label


class Phrases:
    """A trie over sequences of stems, each with a label."""

    def __init__(self, labels: dict[tuple[bytes, ...], bytes]) -> None:
        self._labels = arrays.from_bytes(list(labels.values()))
        self._keys = arrays.from_bytes([key_of(*phrase) for phrase in labels.items()])
        words: dict[bytes, int] = {}
        children: dict[int, int] = {}
        self._ending = np.full(1 + sum(map(len, labels)), -1)
        for number, stems in enumerate(labels):
            node = 0
            for stem in stems:
                word = words.setdefault(stem, len(words))
                node = children.setdefault(node << 32 | word, len(children) + 1)
            self._ending[node] = number
        self._words = Dictionary.of(words)
        edges = np.fromiter(children, np.int64)
        order = edges.argsort()
        self._edges, self._children = edges[order], order + 1

    def join(self, stream: Tokens, stems: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Make each phrase one token, numbered after the forms. Returns those numbers' labels and keys."""
        words = self._words.find(stems)
        join_phrases(stream.indptr, stream.ids, words, self._edges, self._children, self._ending)
        stream.ids = stream.ids[: stream.indptr[-1]]
        joined = (stream.ids < 0).nonzero()[0]
        found, numbers = np.unique(~stream.ids[joined], return_inverse=True)
        stream.ids[joined] = len(stems) + numbers
        return arrays.take(self._labels, found), arrays.take(self._keys, found)
