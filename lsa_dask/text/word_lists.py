"""Read the lists that users bring: stop words, start words, synonyms and phrases."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lsa_dask.errors import InputError

MAX_WORDS = 8  # in a stop or start entry; more is a list run together on one line
_COMMENT = re.compile(r"(?:^|\s)[#|].*")
_SEPARATOR = re.compile(r"=>|->|[\t;=，、]|(?<!\d),|,(?!\d{3}\b)")  # but not the comma of 1,750


@dataclass(frozen=True)
class WordList:
    """The lines of a list, and what to call it in a message."""

    name: str
    lines: tuple[str, ...]
    is_file: bool = False

    @classmethod
    def load(cls, flag: str, given: str | tuple[str, ...] | None, read: Callable[[str], bytes]) -> "WordList":
        if given is None or (isinstance(given, str) and given.lower() == "none"):
            return cls(flag, ())
        if not isinstance(given, str):
            return cls(flag, given)
        data = read(given)
        name = f"{flag} {given.partition('?')[0].rpartition('@')[2]}"  # without a URL's credentials
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{name}, line {line}: not UTF-8 or UTF-16. Save it as UTF-8 text.") from None
        if "\0" in text:
            raise InputError(f"{name} is not a text file. Save it as UTF-8 text, one entry on a line.")
        return cls(name, tuple(text.splitlines()), is_file=True)

    def words(self) -> tuple[str, ...]:
        """The entries of a stop or start list."""
        lines = [(number, _fields(line)) for number, line in self._content()]
        if self.is_file and len(lines) == 1 and len(lines[0][1]) == 1:
            return tuple(lines[0][1][0].split())
        for number, entries in lines:
            if any(len(entry.split()) > MAX_WORDS for entry in entries):
                raise InputError(
                    f"{self.name}, line {number}: an entry has more than {MAX_WORDS} words. "
                    "Put each entry on its own line, or separate entries with commas."
                )
        return tuple(dict.fromkeys(entry for _, entries in lines for entry in entries))

    def phrases(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (line.strip('\t ,;"') for _, line in self._content()))))

    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The entries on each line of a synonym list."""
        groups = []
        for number, line in self._content():
            entries = _fields(line)
            if len(entries) == 1:
                raise InputError(
                    f"{self.name}, line {number}: {line[:80]!r} has no synonym. "
                    "Separate the words that count as one with commas, as in: automobile, car"
                )
            groups.append(entries)
        return tuple(filter(None, groups))

    def _content(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self.lines, 1):
            if content := _COMMENT.sub("", line).strip():
                yield number, content


def _fields(line: str) -> tuple[str, ...]:
    return tuple(filter(None, (field.strip().strip('"') for field in _SEPARATOR.split(line))))
