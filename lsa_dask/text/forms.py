"""What is done once for each distinct form, whatever the word lists: its final spelling, and its stem."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.text import characters, tokens
from lsa_dask.text.languages import CLITICS
from lsa_dask.text.lexicon import Lexicon
from lsa_dask.text.stemming import stem

MAX_TOKEN = 10_000  # characters
_MAY_FOLD = r"[A-Z']|[^\x00-\x7f]"  # any other character stays as it is, in every language


@dataclass(frozen=True)
class Forms:
    """Spellings by form number. `distinct` is false when two numbers may have the same one."""

    spellings: pa.Array
    lengths: np.ndarray
    flags: np.ndarray
    distinct: bool


def from_text(texts: pa.Array, lexicon: Lexicon) -> tuple[tokens.Tokens, Forms]:
    if lexicon.language == "turkish" and lexicon.tokenizer == "words":
        texts = pc.replace_substring(texts, "I", "ı")
    stream = tokens.split(texts, lexicon.tokenizer)
    return stream, _respell(stream.forms, lexicon, ready_made=False)


def from_tokens(forms: pa.Array, lexicon: Lexicon) -> Forms:
    return _respell(forms, lexicon, ready_made=True)


def folder(lexicon: Lexicon) -> Callable[[str], str]:
    """The function that gives the final spelling of a token, or of one on each line."""
    if lexicon.tokenizer == "sklearn":
        return str.lower
    clitic, turkish = CLITICS.get(lexicon.language), lexicon.language == "turkish"

    def fold(token: str) -> str:
        token = characters.fold(token.replace("I", "ı") if turkish else token).replace("’", "'")
        return clitic.sub("", token) if clitic else token

    return fold


def stems_of(forms: Forms, lexicon: Lexicon) -> pa.Array:
    """Codes and abbreviations, such as 0x3fe and u.s, stay whole."""
    if not lexicon.stem:
        return forms.spellings
    return stem(forms.spellings, np.logical_not(forms.flags & characters.UNSTEMMED), lexicon.language)


def _respell(forms: pa.Array, lexicon: Lexicon, ready_made: bool) -> Forms:
    """The scan folds character by character. Few forms need more: those with marks or an apostrophe."""
    lengths, flags = tokens.describe(forms, lexicon.tokenizer)
    if ready_made:
        unfolded = arrays.to_numpy(pc.indices_nonzero(pc.match_substring_regex(forms, _MAY_FOLD)), np.uint64)
        flags[unfolded] |= characters.RESPELL
    # Ready-made characters may not be learnt yet, but each takes four bytes at most.
    at_least = np.diff(arrays.unpack(forms)[0]) // 4 if ready_made else lengths
    too_long = (at_least > MAX_TOKEN).nonzero()[0]
    if len(too_long):
        names = [_abridge(form) for form in arrays.to_bytes(arrays.take(forms, too_long))]
        forms = arrays.replace(forms, too_long, arrays.from_strings(names))
        lengths[too_long], flags[too_long] = at_least[too_long], characters.UNSTEMMED
    chosen = (flags & characters.RESPELL).nonzero()[0]
    if not len(chosen):
        return Forms(forms, lengths, flags, distinct=True)
    before = arrays.take(forms, chosen).to_pylist()
    fold = folder(lexicon)
    after = list(map(fold, before)) if ready_made else fold("\n".join(before)).split("\n")
    if after == before and not ready_made:
        return Forms(forms, lengths, flags, distinct=True)
    characters.learn("".join(after), lexicon.tokenizer)
    respelt = arrays.from_strings(after)
    lengths[chosen], flags[chosen] = tokens.describe(respelt, lexicon.tokenizer)
    return Forms(arrays.replace(forms, chosen, respelt), lengths, flags, distinct=after == before)


def _abridge(form: bytes) -> str:
    return f"{form[:60].decode(errors='ignore')}… ({len(form)} bytes, {zlib.crc32(form):08x})"
