"""What is done once for each distinct form, whatever the word lists: its final spelling, and its stem."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from lsa_dask import arrays
from lsa_dask.text import characters, tokens
from lsa_dask.text.languages import CLITICS
from lsa_dask.text.lexicon import Lexicon

MAX_TOKEN = 10_000  # characters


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


def stems_of(words: np.ndarray, flags: np.ndarray, lexicon: Lexicon) -> np.ndarray:
    """Stem an object array of UTF-8 bytes. Codes and abbreviations, such as 0x3fe and u.s, stay whole."""
    if not lexicon.stem:
        return words
    stems, inflected = words.copy(), np.logical_not(flags & characters.UNSTEMMED)
    stemmer = Stemmer.Stemmer(lexicon.language, 0)  # no cache: every word is new
    stems[inflected] = objects(stemmer.stemWords(words[inflected].tolist()))
    return np.where(stems.astype(bool), stems, words)


def objects(values: list[bytes]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def _respell(forms: pa.Array, lexicon: Lexicon, ready_made: bool) -> Forms:
    """The scan folds character by character. Few forms need more: those with marks or an apostrophe."""
    lengths, flags = tokens.describe(forms, lexicon.tokenizer)
    if ready_made:  # not yet folded or learnt: a character takes four bytes at most
        lengths, flags = np.diff(arrays.unpack(forms)[0]) // 4, flags | characters.RESPELL
    too_long = (lengths > MAX_TOKEN).nonzero()[0]
    if len(too_long):
        names = [_abridge(form) for form in arrays.to_bytes(arrays.take(forms, too_long))]
        forms = arrays.replace(forms, too_long, arrays.from_strings(names))
        flags[too_long] = characters.UNSTEMMED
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
