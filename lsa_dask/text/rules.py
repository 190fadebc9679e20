"""A lexicon's word lists as look-up tables. Their entries take the same path as the text that they match."""

import functools
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.text import forms
from lsa_dask.text.dictionary import Dictionary
from lsa_dask.text.lexicon import Lexicon
from lsa_dask.text.phrases import Phrases, key_of


@dataclass(frozen=True)
class Rules:
    """Function words are spellings. All else is keys: a word's stem, or a phrase's key."""

    function_words: Dictionary
    stop: Dictionary
    start: Dictionary
    wanted: Dictionary  # asked for by name, so exempt from the general filters
    synonyms: Dictionary
    groups: pa.Array  # the key that each of `synonyms` counts as
    phrases: Phrases | None


@functools.lru_cache(maxsize=16)
def rules_for(lexicon: Lexicon, ready_made: bool) -> Rules:
    wanted = [*lexicon.phrases, *lexicon.start_words, *chain.from_iterable(lexicon.synonyms)]
    entries = list(dict.fromkeys([*wanted, *lexicon.stop_words]))
    fold = forms.folder(lexicon)
    labels: dict[tuple[bytes, ...], bytes] = {}
    keys: dict[str, bytes] = {}
    for entry, stems in zip(entries, _stems(entries, lexicon, ready_made), strict=True):
        if len(stems) == 1:
            keys[entry] = stems[0]
        elif stems:
            label = labels.setdefault(stems, " ".join(fold(entry).split()).encode(errors="replace"))
            keys[entry] = key_of(stems, label)
    synonyms = _join_groups([[keys[e] for e in group if e in keys] for group in lexicon.synonyms])

    def keys_of(listed: list[str] | tuple[str, ...]) -> Dictionary:
        return Dictionary.of({synonyms.get(keys[entry], keys[entry]) for entry in listed if entry in keys})

    function_words = set(map(fold, lexicon.function_words)) - set(map(fold, wanted))
    if lexicon.tokenizer == "sklearn":  # it splits we've in two
        function_words |= {word.partition("'")[2] for word in function_words if "'" in word}
    return Rules(
        function_words=Dictionary.of({word.encode() for word in function_words}),
        stop=keys_of(lexicon.stop_words),
        start=keys_of(lexicon.start_words),
        wanted=keys_of(wanted),
        synonyms=Dictionary.of(synonyms),
        groups=arrays.from_bytes(list(synonyms.values())),
        phrases=Phrases(labels) if labels else None,
    )


def _stems(entries: list[str], lexicon: Lexicon, ready_made: bool) -> list[tuple[bytes, ...]]:
    """The stems of each entry's tokens."""
    ids: np.ndarray | slice
    if not entries:
        return []
    if ready_made:
        words = [entry.split() for entry in entries]
        found = forms.from_tokens(arrays.from_strings(list(chain.from_iterable(words))), lexicon)
        ids, indptr = slice(None), [0, *accumulate(map(len, words))]
    else:
        stream, found = forms.from_text(arrays.from_strings(entries), lexicon)
        ids, indptr = stream.ids, stream.indptr.tolist()
    stems = np.array(arrays.to_bytes(forms.stems_of(found, lexicon)), object)[ids].tolist()
    return [tuple(stems[start:end]) for start, end in pairwise(indptr)]


def _join_groups(groups: list[list[bytes]]) -> dict[bytes, bytes]:
    """Map each key to one of its group. Groups that share a key are one group."""
    parent: dict[bytes, bytes] = {}

    def root(key: bytes) -> bytes:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]
            key = parent[key]
        return key

    for group in groups:
        for key in group:
            parent[root(key)] = root(group[-1])
    return {key: root(key) for key in parent}
