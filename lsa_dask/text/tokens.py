"""Texts, token lists or counts as one stream of numbered forms."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.text import characters
from lsa_dask.text import scan_kernels as kernels
from lsa_dask.text.dictionary import Dictionary, encode, with_room
from lsa_dask.text.dictionary_kernels import PADDING
from lsa_dask.text.fold_kernels import UNKNOWN

# Folded at a time: more would leave the cache, and less would take the GIL more often.
_FOLDED_BYTES = 1 << 20


@dataclass
class Tokens:
    """Row r holds the forms numbered `ids[indptr[r]:indptr[r + 1]]`, in order. Later steps work in place."""

    indptr: np.ndarray
    ids: np.ndarray
    forms: pa.Array
    weights: np.ndarray | None = None


def split(texts: pa.Array, tokenizer: str) -> Tokens:
    """Tokenise and fold large strings. The scan runs until its buffer is full or it meets a new character."""
    bounds, data = arrays.unpack(texts)
    starts, ends = bounds[:-1], bounds[1:]
    if texts.null_count:
        ends = np.where(arrays.present(texts), ends, starts)
    size = int(bounds[-1] - bounds[0])
    forms, ids = Dictionary(size // 128, size // 2), np.empty(size // 4, np.int32)
    indptr = np.zeros(len(bounds), np.int64)
    source = data, starts, ends, characters.table(tokenizer), tokenizer == "sklearn"
    folded, edges = _buffers(min(4 * size + len(texts) + 512, _FOLDED_BYTES))
    row = at = n_tokens = 0
    while True:
        n, used, row, at, end, reason = kernels.scan(*source, folded, edges, indptr, row, at, n_tokens)
        ids = with_room(ids, n_tokens, n)
        forms.add(folded[: used + PADDING], edges, 2, ids[n_tokens : n_tokens + n])
        n_tokens += n
        if reason == kernels.DONE:
            return Tokens(indptr, ids[:n_tokens], forms.strings())
        if reason == UNKNOWN:
            characters.learn(data[at:end].tobytes().decode(errors="ignore") + "ς", tokenizer)
        elif used == 1:  # not even one piece fits
            folded, edges = _buffers(2 * len(folded) + 4 * (end - at))


def from_lists(lists: pa.Array) -> Tokens:
    """Number ready-made tokens or (term, count) pairs. Null, empty and zero ones are not there."""
    lengths = arrays.to_numpy(pc.list_value_length(lists).cast(pa.int64()), np.int64)
    indptr = arrays.offsets_of(lengths * arrays.present(lists))
    values, weights = lists.flatten(), None
    if pa.types.is_struct(values.type):
        values, counts = values.flatten()
        weights = arrays.to_numpy(counts.cast(pa.float64(), safe=False), np.float64)
        weights = np.where(arrays.present(counts), weights, 0.0)
    values = arrays.whole(values)
    real = arrays.present(values) & (np.diff(arrays.unpack(values)[0]) > 0)
    if weights is not None:
        real &= weights != 0
        weights = weights[real]
    if not real.all():
        values, indptr = values.filter(arrays.to_arrow(real)), arrays.offsets_of(real)[indptr]
    ids, forms = encode(values, len(values) // 16)
    try:
        forms.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError("A ready-made token is not valid UTF-8. Write the column again as UTF-8.") from None
    return Tokens(indptr, ids, forms, weights)


def describe(forms: pa.Array, tokenizer: str) -> tuple[np.ndarray, np.ndarray]:
    """The lengths and flags of forms whose characters the table has learnt."""
    offsets, data = arrays.unpack(forms)
    lengths, flags = np.empty(len(forms), np.int64), np.empty(len(forms), np.uint8)
    kernels.describe(data, offsets, characters.table(tokenizer), lengths, flags)
    return lengths, flags


def _buffers(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty(size, np.uint8), np.empty(size, np.int64)
