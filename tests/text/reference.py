"""The token rules of docs/terms.md, stated with regular expressions and no thought for speed."""

import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa

from lsa_dask import Settings
from lsa_dask.text import Lexicon, characters, count

SYMBOLS = {
    characters.SEPARATOR: " ",
    characters.LETTER: "L",
    characters.DIGIT: "9",
    characters.MARK: "m",
    characters.UNSPACED: "U",
    characters.IDEOGRAPH: "H",
    characters.APOSTROPHE: "'",
    characters.LINK: "&",
    characters.STOP: ".",
    characters.COMMA: ",",
}


def sklearn_tokens(text):
    return re.findall(r"\w+", text.lower())


def word_tokens(text):
    """Shares only the meaning of single characters with the product; the examples test those."""
    words, word, base = [], [], " "  # a word is a list of (symbol, folded text, glues)
    described = [characters._for_words(character) for character in text]
    symbols = "".join(SYMBOLS.get(kind, "_") for kind, _, _ in described)
    for at, (symbol, (_, folded, flags)) in enumerate(zip(symbols, described, strict=True)):
        if symbol == "_" or (symbol == "m" and base == " "):
            continue
        joins = symbol in "'&.," and _joins(symbol, base, word, symbols[at + 1 : at + 3])
        if not (joins or symbol == "m") and (symbol not in "L9UH" or _unspaced(word) != (symbol in "UH")):
            words.append(word)
            word = []
        if joins or symbol in "L9mUH":
            folded = folded if len(folded.encode()) <= 6 else text[at]
            word.append((symbol, folded, bool(flags & characters.GLUE)))
        base = base if symbol == "m" else symbol if symbol in "L9UH" else " "
    pieces = [piece for run in [*words, word] if run for piece in _pieces(run)]
    return [characters.fold(piece) for piece in pieces]


def _unspaced(word):
    return bool(word) and word[0][0] in "UH"


def _joins(symbol, base, word, following):
    if re.match(r"[L9]'L|L&L|9[.,]9", base + symbol + following):
        return True
    lone = len("".join(part for _, part, _ in word).rpartition(".")[2]) == 1
    return lone and bool(re.match(r"L\.L(?![L9m])", base + symbol + following))


def _pieces(run):
    if not _unspaced(run):
        return ["".join(part for _, part, _ in run)]
    units, glued = [], False
    for symbol, part, glues in run:
        if symbol == "m" or glued:
            units[-1][1] += part
        else:
            units.append([symbol, part])
        glued = glues
    pieces = []
    for at, (symbol, unit) in enumerate(units):
        if symbol == "H" or len(units) == 1:
            pieces.append(unit)
        if at + 1 < len(units):
            pieces.append(unit + units[at + 1][1])
    return pieces


def lexicon(files=None, **settings):
    return Lexicon.from_settings(Settings(**settings), (files or {}).__getitem__)


def rows(counts):
    """Each row as {term: count}, after checking what `Counts` promises."""
    terms, result = counts.terms.to_pylist(), []
    assert len(set(terms)) == len(terms) == len(set(counts.indices.tolist()))
    for start, end in pairwise(counts.indptr):
        cells = zip(counts.indices[start:end], counts.counts[start:end].tolist(), strict=True)
        result.append({terms[term]: n for term, n in cells})
        assert len(result[-1]) == end - start
    return result


def spellings(counts):
    forms = [
        sum((Counter({entry["form"]: entry["count"]}) for entry in entries), Counter())
        for entries in counts.forms.to_pylist()
    ]
    return dict(zip(counts.terms.to_pylist(), forms, strict=True))


def sequences(texts, lexicon):
    """Each row's terms in order, after checking that the counts agree with them."""
    counts = count(texts if isinstance(texts, pa.Array) else pa.array(texts), lexicon, ordered=True)
    terms, (indptr, numbers) = counts.terms.to_pylist(), counts.sequence
    result = [[terms[n] for n in numbers[start:end]] for start, end in pairwise(indptr)]
    assert rows(counts) == [Counter(row) for row in result]
    return result


def terms(text, files=None, **settings):
    return sequences([text], lexicon(files, **settings))[0]
