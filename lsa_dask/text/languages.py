"""The languages that `--language` accepts, and their stop lists."""

import re
from pathlib import Path

from lsa_dask.errors import InputError

# Snowball's stemmers, each with its ISO 639-1 and 639-2 codes.
STEMMED = {
    "arabic": "ar ara",
    "armenian": "hy hye arm",
    "basque": "eu eus baq",
    "catalan": "ca cat",
    "czech": "cs ces cze",
    "danish": "da dan",
    "dutch": "nl nld dut",
    "english": "en eng",
    "esperanto": "eo epo",
    "estonian": "et est",
    "finnish": "fi fin",
    "french": "fr fra fre",
    "german": "de deu ger",
    "greek": "el ell gre",
    "hindi": "hi hin",
    "hungarian": "hu hun",
    "indonesian": "id ind",
    "irish": "ga gle",
    "italian": "it ita",
    "lithuanian": "lt lit",
    "nepali": "ne nep",
    "norwegian": "no nor nb nob",
    "persian": "fa fas per",
    "polish": "pl pol",
    "portuguese": "pt por",
    "romanian": "ro ron rum",
    "russian": "ru rus",
    "serbian": "sr srp",
    "sesotho": "st sot",
    "spanish": "es spa",
    "swedish": "sv swe",
    "tamil": "ta tam",
    "turkish": "tr tur",
    "yiddish": "yi yid",
}
UNSTEMMED = {
    "burmese": "my mya bur",
    "chinese": "zh zho chi",
    "japanese": "ja jpn",
    "khmer": "km khm",
    "korean": "ko kor",
    "lao": "lo",
    "thai": "th tha",
}
CODES = {name: codes.split() for name, codes in (STEMMED | UNSTEMMED).items()}

# Function words that an apostrophe attaches to a word.
CLITICS = {
    "english": re.compile(r"(?m)(?<=.)'s$"),
    "french": re.compile(r"(?m)^(?:[cdjlmnst]|qu|jusqu|lorsqu|puisqu|quoiqu)'(?=.)"),
    "italian": re.compile(r"(?m)^(?:[cdlmstv]|un|all|dall|dell|nell|sull|quell|quest|anch)'(?=.)"),
    "catalan": re.compile(r"(?m)^[dlmnst]'(?=.)"),
}


def language_name(given: str) -> str:
    """The language that a name, an ISO code or a locale such as pt-BR stands for, or "none"."""
    wanted = given.strip().lower().replace("_", "-").partition("-")[0]
    if wanted == "none":
        return wanted
    for name, codes in CODES.items():
        if wanted == name or wanted in codes:
            return name
    raise InputError(
        f"--language {given!r} is not known. Use none (no stemming or stop words), or one of these, by name "
        f"or ISO code: {', '.join(sorted(CODES))}."
    )


def stop_list(language: str) -> tuple[str, ...]:
    path = Path(__file__).with_name("stop_words") / f"{language}.txt"
    return tuple(path.read_text(encoding="utf-8").split()) if path.exists() else ()
