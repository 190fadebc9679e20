"""Snowball's stemmers, without the GIL.

PyStemmer's methods hold it, so a kernel calls the C interface of the libstemmer that PyStemmer links.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import Stemmer

from lsa_dask import arrays
from lsa_dask.jit import kernel
from lsa_dask.machine import address, call_for_int, call_for_pointer, copy
from lsa_dask.text.dictionary import with_room


def stem(words: pa.Array, chosen: np.ndarray, language: str) -> pa.Array:
    """The words, with the chosen ones stemmed unless nothing would remain."""
    if (library := _libstemmer()) is None:
        stemmer = Stemmer.Stemmer(language, 0)
        pairs = zip(arrays.to_bytes(words), chosen.tolist(), strict=True)
        return arrays.from_bytes([(wanted and stemmer.stemWord(word)) or word for word, wanted in pairs])
    offsets, data = arrays.unpack(words)
    ends, stems = np.zeros(len(offsets), np.int64), np.empty(offsets[-1] - offsets[0], np.uint8)
    if not (handle := library.sb_stemmer_new(language.encode(), b"UTF_8")):
        raise RuntimeError(f"PyStemmer {Stemmer.version()} could not make a stemmer for {language}.")
    try:
        entries = [_address_of(f) for f in (library.sb_stemmer_stem, library.sb_stemmer_length)]
        done = 0
        while (done := _stem(handle, *entries, data, offsets, chosen, stems, ends, done)) < len(words):
            if done < 0:
                raise MemoryError
            stems = with_room(stems, ends[done], len(stems) + 1)  # a few stems are longer than their words
    finally:
        library.sb_stemmer_delete(handle)
    return arrays.pack(ends, stems[: ends[-1]])


@cache
def _libstemmer() -> ctypes.CDLL | None:
    """None on Windows, where a Python extension exports nothing else."""
    library = ctypes.PyDLL(Stemmer.__file__)
    if not hasattr(library, "sb_stemmer_new"):
        return None
    library.sb_stemmer_new.restype = ctypes.c_void_p
    library.sb_stemmer_delete.argtypes, library.sb_stemmer_delete.restype = [ctypes.c_void_p], None
    return library


def _address_of(function: Any) -> int | None:
    return ctypes.c_void_p.from_buffer(function).value


@kernel("stems", "ends")
def _stem(
    handle: int,
    stem_word: int,
    stem_length: int,
    data: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    stems: np.ndarray,
    ends: np.ndarray,
    done: int,
) -> int:
    """Returns the first word that `stems` has no room for, or -1 if the stemmer ran out of memory."""
    for i in range(done, len(chosen)):
        source, length = address(data) + offsets[i], offsets[i + 1] - offsets[i]
        if chosen[i]:
            found = call_for_pointer(stem_word, handle, source, length)
            if not found:
                return -1
            size = call_for_int(stem_length, handle)
            if size:
                source, length = found, size
        if ends[i] + length > len(stems):
            return i
        copy(stems, ends[i], source, length)
        ends[i + 1] = ends[i] + length
    return len(chosen)
