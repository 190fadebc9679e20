"""What each character means to a tokenizer, as a table that learns characters when it first meets them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

# An entry is an int64: up to six folded UTF-8 bytes, then their number, a kind and flags. Zero is unlearnt.
SIZE_SHIFT, KIND_SHIFT, FLAG_SHIFT = 48, 51, 55
SEPARATOR, LETTER, DIGIT, MARK, UNSPACED, IDEOGRAPH, IGNORED, APOSTROPHE, LINK, STOP, COMMA = range(1, 12)

ALPHABETIC = 1
UNSTEMMED = 2  # not of a word that inflects
RESPELL = 4  # the token as a whole may need normalising, or may have a clitic
WIDE = 8  # a syllable or more: counts as two letters
GRAM = 16  # of a script without spaces
GLUE = 32  # forms a unit with the next character
CASED, CASE_IGNORABLE = 64, 128  # decide whether `str.lower` makes a sigma final

_JOINERS = {
    **dict.fromkeys("'’ʼ´＇׳", (APOSTROPHE, "'")),
    **dict.fromkeys("&＆", (LINK, "&")),
    **dict.fromkeys(".．", (STOP, ".")),
    "·": (LINK, "·"),  # Catalan's l·l
    "״": (LINK, "״"),  # Hebrew acronyms
    ",": (COMMA, ","),
}
# Variation selectors, the keycap and Arabic's stretching stroke change only how text looks.
_DECORATION = re.compile("[\u034f\u0640\u180b-\u180f\u20e3\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_IDEOGRAPHS = ("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "IDEOGRAPHIC NUMBER ZERO")
_UNSPACED = ("HIRAGANA", "KATAKANA", "IDEOGRAPHIC ITERATION", "THAI", "LAO", "KHMER", "MYANMAR")
_TRAILING_VOWELS = "ะาๅະາ"
_GLUE = "เแโใไເແໂໃໄ\u17d2\u1039"  # vowels written first, and the signs that stack consonants

_tables: dict[str, np.ndarray] = {}


def fold(text: str) -> str:
    """Case-fold and NFKC-normalise. Turkish İ becomes a plain i."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", folded)


def table(tokenizer: str) -> np.ndarray:
    """The entries by code point. All threads get the same array, which `functools.cache` does not promise."""
    if tokenizer not in _tables:
        entries = np.zeros(0x110000, np.int64)
        entries[:128] = [_entry(chr(code), tokenizer)[0] for code in range(128)]
        _tables.setdefault(tokenizer, entries)
    return _tables[tokenizer]


def learn(characters: Iterable[str], tokenizer: str) -> None:
    """Enter these characters, and those they fold to. Threads that race write the same words."""
    entries = table(tokenizer)
    for character in set(characters):
        if not entries[ord(character)]:
            entry, folded = _entry(character, tokenizer)
            for part in folded.replace(character, ""):
                entries[ord(part)] = _entry(part, tokenizer)[0]
            entries[ord(character)] = entry


def _entry(character: str, tokenizer: str) -> tuple[int, str]:
    kind, folded, flags = _for_sklearn(character) if tokenizer == "sklearn" else _for_words(character)
    if len(folded.encode()) > SIZE_SHIFT // 8:
        folded, flags = character, flags | RESPELL
    if kind not in (LETTER, MARK, APOSTROPHE):
        flags |= UNSTEMMED
    data = folded.encode()
    entry = int.from_bytes(data, "little") | len(data) << SIZE_SHIFT | kind << KIND_SHIFT
    return entry | flags << FLAG_SHIFT, folded


def _for_sklearn(character: str) -> tuple[int, str, int]:
    # Python does not expose these two properties, but its own rule for the sigma reveals them.
    cased = f"{character}Σ".lower()[-1] == "ς"
    flags = CASED if cased else CASE_IGNORABLE if f"A{character}Σ".lower()[-1] == "ς" else 0
    folded = re.sub(r"\W", "\0", character.lower())
    if character.isalpha():
        return LETTER, folded, flags | ALPHABETIC
    return SEPARATOR if folded == "\0" else DIGIT, folded, flags


def _for_words(character: str) -> tuple[int, str, int]:
    if character in _JOINERS:
        kind, folded = _JOINERS[character]
        return kind, folded, RESPELL if kind == APOSTROPHE else 0
    category = unicodedata.category(character)
    if (category == "Cf" and character != "\u200b") or _DECORATION.match(character):
        return IGNORED, "", 0
    folded = fold(character) if category[0] in "LMN" else ""
    kept = "".join(part for part in folded if unicodedata.category(part)[0] in "LMN" and part != "\u0640")
    # Dropping the slash of ½ or the spaces of a ligature for a whole phrase would make a false word.
    if not kept or (kept != folded and (category[0] == "N" or len(kept) > 3)):
        return SEPARATOR, "\0", 0
    kept = kept.replace("ʼ", "'")  # ŉ
    first, name = unicodedata.category(kept[0])[0], unicodedata.name(kept[0], "")
    glue = GLUE if character in _GLUE else 0
    if first == "M" or kept in _TRAILING_VOWELS:
        return MARK, kept, RESPELL | glue
    if name.startswith(_IDEOGRAPHS):
        return IDEOGRAPH, kept, ALPHABETIC | WIDE | GRAM
    if first == "N":
        return DIGIT, kept, 0
    if name.startswith(_UNSPACED):
        return UNSPACED, kept, ALPHABETIC | GRAM | glue
    if name.startswith("HANGUL"):
        return LETTER, kept, ALPHABETIC | (WIDE if "SYLLABLE" in name else RESPELL)
    return LETTER, kept, ALPHABETIC
