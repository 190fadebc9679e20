"""Texts, token lists or counts as one stream of numbered forms."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.text import characters
from lsa_dask.text import scan_kernels as kernels


@dataclass
class Tokens:
    """Row r holds the forms numbered `ids[indptr[r]:indptr[r + 1]]`, in order. Later steps work in place."""

    indptr: np.ndarray
    ids: np.ndarray
    forms: pa.Array
    weights: np.ndarray | None = None


def split(texts: pa.Array, tokenizer: str) -> Tokens:
    """Tokenise and fold large strings. The kernel runs until it needs room or meets a new character."""
    bounds, data = arrays.unpack(texts)
    starts, ends = bounds[:-1], bounds[1:]
    if texts.null_count:
        ends = np.where(arrays.present(texts), ends, starts)
    size = int(bounds[-1] - bounds[0])
    n_slots = 1 << (size // 64 + 255).bit_length()
    # Generous sizes cost nothing: pages that are never written take no memory.
    folded, work = np.empty(8 * kernels.PIECE, np.uint8), np.empty(kernels.WORK, np.int64)
    slots, offsets = np.zeros(2 * n_slots, np.int64), np.zeros(n_slots // 2, np.int64)
    spellings, ids = np.empty(size + 64, np.uint8), np.empty(size + kernels.PIECE, np.int32)
    indptr = np.zeros(len(texts) + 1, np.int64)
    folded[0] = 0
    source = data, starts, ends, characters.table(tokenizer), tokenizer == "sklearn"
    row = at = n_tokens = n_forms = 0
    while True:
        reason, end, row, at, n_tokens, n_forms = kernels.scan(
            *source, folded, work, slots, spellings, offsets, ids, indptr, row, at, n_tokens, n_forms
        )
        if reason == kernels.DONE:
            forms = arrays.pack(offsets[: n_forms + 1], spellings[: offsets[n_forms]])
            return Tokens(indptr, ids[:n_tokens], forms)
        if reason == kernels.UNLEARNT:
            characters.learn(data[at:end].tobytes().decode(errors="ignore") + "ς", tokenizer)
        elif reason == kernels.FOLDED:
            folded = _grown(folded, 1, 2 * len(folded) + 4 * (end - at))
        elif reason == kernels.TOKENS:
            ids = _grown(ids, n_tokens, 2 * len(ids))
        elif reason == kernels.SPELLINGS:
            spellings = _grown(spellings, offsets[n_forms], 2 * len(spellings))
        else:
            slots, full = np.zeros(2 * len(slots), np.int64), slots
            kernels.rehash(full, slots)
            offsets = _grown(offsets, n_forms + 1, 2 * len(offsets))
            del full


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
    ids, forms = arrays.encode(values)
    try:
        forms.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError("A ready-made token is not valid UTF-8. Write the column again as UTF-8.") from None
    return Tokens(indptr, ids.copy(), forms, weights)


def describe(forms: pa.Array, tokenizer: str) -> tuple[np.ndarray, np.ndarray]:
    """The lengths and flags of forms whose characters the table has learnt."""
    offsets, data = arrays.unpack(forms)
    lengths, flags = np.empty(len(forms), np.int64), np.empty(len(forms), np.uint8)
    kernels.describe(data, offsets, characters.table(tokenizer), lengths, flags)
    return lengths, flags


def _grown(array: np.ndarray, used: int, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger
