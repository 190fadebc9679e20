"""A made-up corpus of any size, with topics and with a vocabulary that keeps growing, as real text's does."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

DOCUMENTS_PER_FILE = 100_000
_TOPICS = 1000
_MOST_WORDS = 140
_LETTERS = np.frombuffer(b"bcdfghjklmnpqrtvwxzaiou", np.uint8)


def generate(folder: Path, n_documents: int) -> None:
    """About 460 bytes a document. A smaller corpus is the start of a larger one."""
    folder.mkdir(parents=True, exist_ok=True)

    def write(first: int) -> None:
        n = min(DOCUMENTS_PER_FILE, n_documents - first)
        offsets, data = _texts(np.random.default_rng(first), n)
        texts = pa.Array.from_buffers(pa.large_string(), n, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
        table = pa.table({"id": np.arange(first, first + n), "text": texts})
        name = f"part-{first // DOCUMENTS_PER_FILE:05}.parquet"
        pq.write_table(table, folder / name, row_group_size=4096, use_dictionary=False)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, range(0, n_documents, DOCUMENTS_PER_FILE)))


@numba.njit(nogil=True)
def _texts(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    offsets, data, end = np.zeros(n + 1, np.int64), np.empty(n * _MOST_WORDS * 16, np.uint8), 0
    for document in range(n):
        topic = int(_TOPICS ** rng.random())
        for _ in range(rng.integers(20, _MOST_WORDS)):
            kind, u = rng.random(), 1 - rng.random()
            if kind < 0.4:  # common words, by Zipf's law
                word = int(2000**u)
            elif kind < 0.6:  # the topic's words
                word = 2000 + (topic * 7919 + int(300**u) * 104_729) % 50_000
            else:  # a tail without end: the distinct words grow as the square root of the text
                word = 2000 + int(min(4000 * (1 / u - 1), 1e15))
            word = word * 529 + word % 523
            while word:
                data[end] = _LETTERS[word % len(_LETTERS)]
                word //= len(_LETTERS)
                end += 1
            data[end] = 32
            end += 1
        offsets[document + 1] = end
    return offsets, data[:end]
