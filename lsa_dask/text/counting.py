"""Count the terms of a batch of texts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.text import characters, forms, tokens
from lsa_dask.text.count_kernels import group, select, tally
from lsa_dask.text.dictionary import encode
from lsa_dask.text.filters import KEPT, Verdicts, judge
from lsa_dask.text.lexicon import FILTERS, Lexicon
from lsa_dask.text.ngrams import add_ngrams
from lsa_dask.text.rules import rules_for

_FORM = pa.struct([("form", arrays.STRING), ("count", pa.int64())])
_FORMS = pa.list_(_FORM)
_INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class Counts:
    """A CSR matrix of texts × terms, with the batch's own vocabulary."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32; distinct within a row, in no order
    counts: np.ndarray  # int32, or float64 for ready-made counts that it cannot hold
    terms: pa.Array  # distinct keys, all used
    sequence: tuple[np.ndarray, np.ndarray] | None  # indptr and terms of the kept tokens, in text order
    # Only a fit asks for these two, so queries and transforms do not pay for them.
    _forms: Callable[[], pa.Array] | None = field(repr=False)
    _dropped: Callable[[], dict[str, pa.Array]] = field(repr=False)

    @cached_property
    def forms(self) -> pa.Array | None:
        """Each term's (form, count) list, in which a form may recur. None if spellings never merge."""
        return self._forms() if self._forms else None

    @cached_property
    def dropped(self) -> dict[str, pa.Array]:
        """The distinct forms that each filter removed, for the filters that removed any."""
        return self._dropped()


def count(texts: pa.Array | pa.ChunkedArray, lexicon: Lexicon, ordered: bool = False) -> Counts:
    """Count strings, lists of ready-made tokens, or lists of (term, count). A null is an empty row."""
    texts = arrays.whole(texts)
    if lexicon.verbatim and not pa.types.is_nested(texts.type):
        # The terms of a ready-made matrix never went through the tokenizer, which might split them.
        texts = pc.utf8_split_whitespace(texts)
    stream, verdicts, distinct = _read(texts, lexicon)
    kept = verdicts.reasons == KEPT
    totals = _keep(stream, kept)
    seen = totals > 0
    used = (kept & seen).nonzero()[0]
    names = [verdicts.spellings] if verdicts.keys is None else [verdicts.spellings, verdicts.keys]
    order = (stream.indptr.copy(), stream.ids.copy()) if ordered else None
    if lexicon.ngrams > 1 and stream.weights is None:
        names = add_ngrams(stream, lexicon.ngrams, np.logical_not(verdicts.flags & characters.GRAM), names)
        used = np.append(used, np.arange(len(kept), len(names[0])))
        if lexicon.merges:
            totals = _keep(stream, np.ones(len(names[0]), bool))

    term_of = np.empty(len(names[0]), np.int32)
    numbers, terms = np.arange(len(used)), arrays.take(names[-1], used)
    if lexicon.merges or not distinct:
        numbers, terms = encode(terms, len(terms))
    term_of[used] = numbers
    counts = np.empty(len(stream.ids), np.int32 if stream.weights is None else np.float64)
    tally(stream.indptr, stream.ids, stream.weights, term_of, counts, np.zeros(len(terms), counts.dtype))
    cells = stream.indptr[-1]
    return Counts(
        indptr=stream.indptr,
        indices=stream.ids[:cells],
        counts=_narrowed(counts[:cells]),
        terms=terms,
        sequence=None if order is None else (order[0], term_of[order[1]]),
        _forms=partial(_spellings, names[0], totals, used, numbers) if lexicon.merges else None,
        _dropped=partial(_dropped, verdicts, seen, distinct),
    )


def _read(texts: pa.Array, lexicon: Lexicon) -> tuple[tokens.Tokens, Verdicts, bool]:
    """The tokens, the verdict on each form, and whether all forms (n-grams too) are spelt differently."""
    ready_made = texts.type != arrays.STRING
    if ready_made:
        stream = tokens.from_lists(texts)
        found = forms.from_tokens(stream.forms, lexicon)
    else:
        stream, found = forms.from_text(texts, lexicon)
    spellings = stream.forms if ready_made and lexicon.verbatim else found.spellings
    rules = rules_for(lexicon, ready_made)
    verdicts = judge(stream, found, spellings, lexicon, rules)
    return stream, verdicts, found.distinct and not ready_made and not rules.phrases


def _keep(stream: tokens.Tokens, kept: np.ndarray) -> np.ndarray:
    """Remove the other forms from the stream. Returns how often each form occurred."""
    totals, weighted = np.zeros(len(kept), np.int64), None
    if stream.weights is not None:
        weighted = np.bincount(stream.ids, stream.weights, len(kept))
        stream.weights = stream.weights[kept[stream.ids]]
    select(stream.indptr, stream.ids, kept, totals)
    stream.ids = stream.ids[: stream.indptr[-1]]
    if weighted is None:
        return totals
    return np.fmin(np.fmax(weighted.round(), totals > 0), 2.0**53).astype(np.int64)


def _dropped(verdicts: Verdicts, seen: np.ndarray, distinct: bool) -> dict[str, pa.Array]:
    reasons, dropped = verdicts.reasons * seen, {}
    for reason, n_forms in enumerate(np.bincount(reasons).tolist()):
        if reason != KEPT and n_forms:
            spellings = arrays.take(verdicts.spellings, (reasons == reason).nonzero()[0])
            dropped[FILTERS[reason - 1]] = spellings if distinct else spellings.unique()
    return dropped


def _spellings(names: pa.Array, totals: np.ndarray, used: np.ndarray, terms: np.ndarray) -> pa.Array:
    """Group the used forms and their totals by term."""
    offsets, order = arrays.offsets_of(np.bincount(terms)).astype(np.int32), np.empty_like(used)
    group(terms, used, offsets.copy(), order)
    columns = [arrays.take(names, order), arrays.to_arrow(totals[order])]
    entries = pa.Array.from_buffers(_FORM, len(order), [None], children=columns)
    return pa.Array.from_buffers(_FORMS, len(offsets) - 1, [None, pa.py_buffer(offsets)], children=[entries])


def _narrowed(counts: np.ndarray) -> np.ndarray:
    if counts.dtype == np.int32 or not ((counts == counts.round()) & (abs(counts) <= _INT32_MAX)).all():
        return counts
    return counts.astype(np.int32)
