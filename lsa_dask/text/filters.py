"""Give each form its key, and decide which forms are dropped and why."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.text import characters
from lsa_dask.text.forms import MAX_TOKEN, Forms, stems_of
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
        stems, stopped = stems_of(forms, lexicon), rules.function_words.has(forms.spellings)
        if rules.phrases and stream.weights is None:
            labels, joined = rules.phrases.join(stream, stems)
            spellings, stems = pa.concat_arrays([spellings, labels]), pa.concat_arrays([stems, joined])
            flags, reasons, stopped = (_padded(a, len(stems)) for a in (flags, reasons, stopped))
        if rules.synonyms:
            numbers = rules.synonyms.find(stems)
            merged = (numbers >= 0).nonzero()[0]
            groups = arrays.take(rules.groups, numbers[merged])
            stems = arrays.replace(stems, merged, groups)
        if lexicon.verbatim and rules.synonyms:
            keys = arrays.replace(spellings, merged, groups)
        elif lexicon.merges:
            keys = stems
        if rules.wanted:
            reasons[rules.wanted.has(stems)] = KEPT
        if rules.stop:
            stopped |= rules.stop.has(stems)
        reasons[stopped & (reasons == KEPT)] = STOP_WORDS
        if lexicon.start_words:
            reasons[~rules.start.has(stems) & (reasons == KEPT)] = START_WORDS
    reasons[too_long] = TOO_LONG
    return Verdicts(spellings, keys, reasons, flags)


def _padded(array: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([array, np.zeros(size - len(array), array.dtype)])
