"""Give each form its key, and decide which forms are dropped and why."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.text import characters
from lsa_dask.text.forms import MAX_TOKEN, Forms, objects, stems_of
from lsa_dask.text.lexicon import FILTERS, Lexicon
from lsa_dask.text.rules import Rules
from lsa_dask.text.tokens import Tokens

KEPT = 0
MIN_LENGTH, NUMBERS, STOP_WORDS, START_WORDS, TOO_LONG = range(1, len(FILTERS) + 1)


@dataclass(frozen=True)
class Verdicts:
    """By form number, phrases included. `keys` is None where every form is its own key."""

    spellings: pa.Array
    keys: pa.Array | None
    reasons: np.ndarray
    flags: np.ndarray


def judge(stream: Tokens, forms: Forms, spellings: pa.Array, lexicon: Lexicon, rules: Rules) -> Verdicts:
    """Apply the filters and word lists, joining the stream's phrases on the way.

    `spellings` is what the terms are called: the forms' own, unless ready-made terms are to stay unfolded.
    """
    flags, reasons = forms.flags, np.zeros(len(forms.flags), np.uint8)
    reasons[forms.lengths < lexicon.min_length] = MIN_LENGTH
    if not lexicon.keep_numbers:
        reasons[np.logical_not(flags & characters.ALPHABETIC | reasons)] = NUMBERS
    too_long = (forms.lengths > MAX_TOKEN).nonzero()[0]
    keys = None
    if lexicon.stem or rules.function_words or rules.wanted or rules.stop or lexicon.start_words:
        words = objects(arrays.to_bytes(forms.spellings))
        stems = stems_of(words, flags, lexicon)
        stopped = _among(words, rules.function_words)
        if rules.phrases.labels and stream.weights is None:
            labels = [rules.phrases.labels[number] for number in rules.phrases.join(stream, stems).tolist()]
            spellings = pa.concat_arrays([spellings, arrays.from_bytes(labels)])
            stems = np.concatenate([stems, objects(labels)])
            flags, reasons, stopped = (_padded(a, len(stems)) for a in (flags, reasons, stopped))
        listed = stems.tolist()
        if rules.synonyms:
            listed = list(map(rules.synonyms.get, listed, listed))
        if lexicon.verbatim and rules.synonyms:
            merged = _among(listed, rules.synonyms).nonzero()[0]
            keys = arrays.replace(spellings, merged, arrays.from_bytes([listed[i] for i in merged]))
        elif lexicon.merges:
            keys = arrays.from_bytes(listed)
        if rules.wanted:
            reasons[_among(listed, rules.wanted)] = KEPT
        if rules.stop:
            stopped |= _among(listed, rules.stop)
        reasons[stopped & (reasons == KEPT)] = STOP_WORDS
        if lexicon.start_words:
            reasons[~_among(listed, rules.start) & (reasons == KEPT)] = START_WORDS
    reasons[too_long] = TOO_LONG
    return Verdicts(spellings, keys, reasons, flags)


def _among(values: np.ndarray | list[bytes], chosen: frozenset[bytes] | dict[bytes, bytes]) -> np.ndarray:
    return np.fromiter(map(chosen.__contains__, values), bool, len(values))


def _padded(array: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([array, np.zeros(size - len(array), array.dtype)])
