"""The settings that decide terms, with their word lists read in."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from lsa_dask.settings import Settings
from lsa_dask.text.languages import STEMMED, language_name, stop_list

FILTERS = ("min_length", "numbers", "stop_words", "start_words", "too_long")


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    tokenizer: str = "words"
    language: str = "none"
    stem: bool = False
    min_length: int = 1
    keep_numbers: bool = True
    ngrams: int = 1
    stop_words: tuple[str, ...] = ()

    @classmethod
    def from_settings(cls, settings: Settings, read: Callable[[str], bytes]) -> "Lexicon":
        language = language_name(settings.language)
        return cls(
            tokenizer=settings.tokenizer,
            language=language,
            stem=settings.stem and language in STEMMED,
            min_length=settings.min_length,
            keep_numbers=settings.keep_numbers,
            ngrams=settings.ngrams,
            stop_words=stop_list(language) if settings.stop_words is None else (),
        )

    def to_json(self) -> dict[str, Any]:
        values = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Lexicon":
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**values)
