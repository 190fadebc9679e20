"""Count the terms of a batch of texts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lsa_dask.text import arrays, characters, forms, tokens
from lsa_dask.text.count_kernels import select, tally
from lsa_dask.text.filters import KEPT, Verdicts, judge
from lsa_dask.text.lexicon import FILTERS, Lexicon
from lsa_dask.text.phrases import add_ngrams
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
    forms: pa.Array | None  # each term's (form, count) list; None if the lexicon never merges spellings
    dropped: dict[str, pa.Array]  # the distinct forms that each filter removed
    sequence: tuple[np.ndarray, np.ndarray] | None  # indptr and terms of the kept tokens, in text order


def count(texts: pa.Array | pa.ChunkedArray, lexicon: Lexicon, ordered: bool = False) -> Counts:
    """Count strings, lists of ready-made tokens, or lists of (term, count). A null is an empty row."""
    stream, verdicts, distinct = _read(arrays.whole(texts), lexicon)
    kept = verdicts.reasons == KEPT
    totals = _keep(stream, kept)
    dropped = _dropped(verdicts, totals > 0, distinct)
    used = (kept & (totals > 0)).nonzero()[0]
    names = [verdicts.spellings] if verdicts.keys is None else [verdicts.spellings, verdicts.keys]
    order = (stream.indptr.copy(), stream.ids.copy()) if ordered else None
    if lexicon.ngrams > 1 and stream.weights is None:
        names = add_ngrams(stream, lexicon.ngrams, np.logical_not(verdicts.flags & characters.GRAM), names)
        totals = _keep(stream, np.ones(len(names[0]), bool))
        used = (totals > 0).nonzero()[0]

    term_of = np.empty(len(totals), np.int32)
    names = [arrays.take(name, used) for name in names]
    if distinct and not lexicon.merges:
        numbers, terms = np.arange(len(used)), names[0]
    else:
        numbers, terms = arrays.encode(names[-1])
    term_of[used] = numbers
    spelt = _spellings(numbers, len(terms), names[0], totals[used], distinct) if lexicon.merges else None
    counts = np.zeros(len(stream.ids), np.int32 if stream.weights is None else np.float64)
    tally(stream.indptr, stream.ids, stream.weights, term_of, counts, np.zeros(len(terms), np.int64))
    cells = stream.indptr[-1]
    return Counts(
        indptr=stream.indptr,
        indices=stream.ids[:cells],
        counts=_narrowed(counts[:cells]),
        terms=terms,
        forms=spelt,
        dropped=dropped,
        sequence=None if order is None else (order[0], term_of[order[1]]),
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
    return stream, verdicts, found.distinct and not ready_made and not rules.phrases.labels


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


def _spellings(
    terms: np.ndarray, n_terms: int, names: pa.Array, totals: np.ndarray, distinct: bool
) -> pa.Array:
    """Group the forms and their totals by term."""
    spelling = np.arange(len(names))
    if not distinct:
        spelling, names = arrays.encode(names)
    pairs = terms.astype(np.int64) << 32 | spelling
    order = pairs.argsort()
    pairs, totals = pairs[order], totals[order]
    if len(names) < len(pairs):
        firsts = np.concatenate([[True], pairs[1:] != pairs[:-1]]).nonzero()[0]
        pairs, totals = pairs[firsts], np.add.reduceat(totals, firsts)
    offsets = arrays.offsets_of(np.bincount(pairs >> 32, minlength=n_terms)).astype(np.int32)
    columns = [arrays.take(names, pairs & 0xFFFFFFFF), arrays.to_arrow(totals)]
    entries = pa.Array.from_buffers(_FORM, len(pairs), [None], children=columns)
    return pa.Array.from_buffers(_FORMS, n_terms, [None, pa.py_buffer(offsets)], children=[entries])


def _narrowed(counts: np.ndarray) -> np.ndarray:
    if counts.dtype == np.int32 or not ((counts == counts.round()) & (abs(counts) <= _INT32_MAX)).all():
        return counts
    return counts.astype(np.int32)
