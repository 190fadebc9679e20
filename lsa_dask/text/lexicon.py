"""The settings that decide terms, with their word lists read in."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from lsa_dask.errors import InputError
from lsa_dask.settings import Settings, flag
from lsa_dask.text.languages import CODES, STEMMED, language_name, stop_list
from lsa_dask.text.word_lists import WordList

FILTERS = ("min_length", "numbers", "stop_words", "start_words", "too_long")


def _list() -> Any:
    # Left out of the hash, which each call of `count` takes: lists can be long.
    return field(default=(), hash=False)


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    """All that is needed to turn text into terms. Users' entries are held as they wrote them."""

    tokenizer: str = "words"
    language: str = "none"
    stem: bool = False
    min_length: int = 1
    keep_numbers: bool = True
    ngrams: int = 1
    verbatim: bool = False  # ready-made terms are not folded
    function_words: tuple[str, ...] = _list()  # the language's stop list, matched by spelling
    stop_words: tuple[str, ...] = _list()
    start_words: tuple[str, ...] = _list()
    synonyms: tuple[tuple[str, ...], ...] = _list()
    phrases: tuple[str, ...] = _list()

    @classmethod
    def from_settings(cls, settings: Settings, read: Callable[[str], bytes]) -> "Lexicon":
        """`read` gives the bytes of a word list that the settings name."""
        language = language_name(settings.language)
        if settings.stop_words in CODES:  # a language's name, as scikit-learn's users write it
            settings = replace(settings, stop_words=(f"+{settings.stop_words}",))
        stop, start, synonyms, phrases = (
            WordList.load(flag(name), getattr(settings, name), read)
            for name in ("stop_words", "start_words", "synonyms", "phrases")
        )
        named, own = _stop_lists(stop.words())
        lexicon = cls(
            tokenizer=settings.tokenizer,
            stop_words=own,
            start_words=start.words(),
            synonyms=synonyms.groups(),
            phrases=phrases.phrases(),
        )
        if not lexicon.start_words and str(settings.start_words).lower() != "none":
            raise InputError(f"{start.name} lists no words, so no term would be kept. Add some, or drop it.")
        if settings.counts:  # a matrix's columns are already terms
            return replace(lexicon, verbatim=True, function_words=named)
        return replace(
            lexicon,
            language=language,
            stem=settings.stem and language in STEMMED,
            min_length=settings.min_length,
            keep_numbers=settings.keep_numbers,
            ngrams=settings.ngrams,
            function_words=stop_list(language) if settings.stop_words is None else named,
        )

    @property
    def merges(self) -> bool:
        """Whether a term can have several spellings."""
        return self.stem or bool(self.synonyms)

    def to_json(self) -> dict[str, Any]:
        return {spec.name: _nested(getattr(self, spec.name), list) for spec in fields(self)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Lexicon":
        return cls(**{name: _nested(value, tuple) for name, value in stored.items()})


def _stop_lists(entries: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The built-in words that entries such as +english bring in, and the other entries."""
    named: list[str] = []
    own = []
    for entry in entries:
        if not (entry.startswith("+") and (language := entry[1:].lower()) in CODES):
            own.append(entry)
        elif words := stop_list(language):
            named += words
        else:
            raise InputError(f"There is no built-in {language} list: give --stop-words words of your own.")
    return tuple(named), tuple(own)


def _nested(value: Any, kind: type) -> Any:
    return kind(_nested(item, kind) for item in value) if isinstance(value, list | tuple) else value
