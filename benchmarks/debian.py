"""Real corpora of several shapes, cut from Debian's packages. Needs `apt-get` and `dpkg-deb`."""

import gettext
import gzip
import html
import io
import re
import subprocess
import tarfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

BOOK_CHARACTERS = 200_000
FILE_BYTES = 64_000_000
_MARKUP = re.compile(r"<(?:script\b.*?</script|style\b.*?</style|[^>]*)>", re.DOTALL)
_ROFF = re.compile(r'^\.\\".*|^\.\w+|\\f.|\\[-&]', re.MULTILINE)


def _page(data: bytes) -> str:
    return " ".join(html.unescape(_MARKUP.sub(" ", data.decode(errors="replace"))).split())


def _manual_page(data: bytes) -> str:
    return _ROFF.sub("", _dictionary(data))


def _dictionary(data: bytes) -> str:
    return gzip.decompress(data).decode(errors="replace")


def _messages(data: bytes) -> str:
    # gettext can look a message up, but has no public way to list them.
    return "\n".join(
        text for key, text in vars(gettext.GNUTranslations(io.BytesIO(data)))["_catalog"].items() if key
    )


# By the file's path. Listings of source code and indexes of uses are not a manual's text.
_READERS = {
    r"(?!.*/(src|_modules|class-use)/).*\.html": _page,
    r".*/man/.*\.gz": _manual_page,
    r".*\.dict\.dz": _dictionary,
    r".*\.mo": _messages,
}


def texts(packages: Iterable[str], cache: Path) -> Iterator[str]:
    """The text of each page, dictionary and message catalogue, in the packages' own order."""
    cache.mkdir(parents=True, exist_ok=True)
    for package in packages:
        if not any(cache.glob(f"{package}_*.deb")):
            subprocess.run(["apt-get", "download", "-qq", package], cwd=cache, check=True)
        command = ["dpkg-deb", "--fsys-tarfile", str(next(cache.glob(f"{package}_*.deb")))]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as unpack,
            tarfile.open(fileobj=unpack.stdout, mode="r|", bufsize=1 << 16) as archive,
        ):
            for member in filter(tarfile.TarInfo.isfile, archive):
                read = next((r for path, r in _READERS.items() if re.fullmatch(path, member.name)), None)
                if read and (file := archive.extractfile(member)) and (text := read(file.read())):
                    yield text


def short_lines(found: Iterable[str]) -> Iterator[str]:
    """The distinct lines of 3 to 12 words."""
    seen = set()
    for text in found:
        for words in map(str.split, text.splitlines()):
            if 3 <= len(words) <= 12 and (line := " ".join(words)) not in seen:
                seen.add(line)
                yield line


def volumes(found: Iterable[str], characters: int = BOOK_CHARACTERS) -> Iterator[str]:
    """The texts end to end, cut at a space into lengths of 0.75 to 1.25 times `characters`."""
    rest, number = "", 0
    for text in found:
        rest, start = f"{rest}\n\n{text}", 0
        while (end := rest.find(" ", start + characters * (15 + number % 11) // 20)) >= 0:
            yield rest[start:end]
            start, number = end + 1, number + 1
        rest = rest[start:]


def passages(found: Iterable[str]) -> Iterator[str]:
    """A page is a document, but a dictionary is cut into passages of about a page."""
    for text in found:
        yield from volumes([text], 1000) if len(text) > 1_000_000 else [text]


class Recipe(NamedTuple):
    cut: Callable[[Iterable[str]], Iterator[str]]
    most_documents: int | None
    # Package names; `a-{b,c}` stands for a-b and a-c.
    packages: str

    def names(self) -> Iterator[str]:
        for word in self.packages.split():
            before, choices, after = re.split("[{}]", word) if "{" in word else ("", word, "")
            yield from (before + choice + after for choice in choices.split(","))


_LATIN = "de,fr,es,it,nl,pl,pt,cs,sv,da,fi,hu,tr,ca"
RECIPES = {
    "short": Recipe(
        short_lines, None, f"libreoffice-l10n-{{{_LATIN}}} dict-freedict-{{eng-deu,deu-eng,eng-fin,deu-fra}}"
    ),
    "nonlatin": Recipe(
        passages,
        None,
        "libreoffice-help-{ru,el,ja,zh-cn,zh-tw,ko,hi,km,dz} manpages-{ja,ja-dev,ru,ru-dev,uk,zh} "
        "dict-freedict-jpn-rus mueller7-dict",
    ),
    "manuals": Recipe(
        passages,
        None,
        "postgresql-doc-15 freebsd-manpages debian-handbook gnome-user-docs "
        "{python-django,sqlite3,git,apache2,cmake}-doc",
    ),
    "books": Recipe(
        volumes,
        2500,
        "{erlang,racket,sagemath,openjdk-17,python-pandas,python-scipy,singular,ghc}-doc lilypond-doc-html "
        f"cppreference-doc-en-html dict-de-en libreoffice-help-{{en-us,{_LATIN}}} libboost1.81-doc",
    ),
    # A stand-in for the corpus that the documented figures come from.
    "prose": Recipe(
        partial(volumes, characters=400),
        300_000,
        "dict-{gcide,wn,foldoc,jargon} python3.11-doc linux-doc-6.1",
    ),
}


def build(name: str, target: Path, cache: Path) -> None:
    recipe = RECIPES[name]
    write(islice(recipe.cut(texts(recipe.names(), cache)), recipe.most_documents), target)


def write(documents: Iterable[str], target: Path) -> None:
    """Files of about FILE_BYTES of text, in pyarrow's default row groups."""
    text = pa.array(documents, pa.large_string())
    table = pa.table({"id": pa.array(range(len(text))), "text": text})
    step = -(-len(table) // (table.nbytes // FILE_BYTES + 1))
    target.mkdir(parents=True)
    for number, start in enumerate(range(0, len(table), step)):
        pq.write_table(table.slice(start, step), target / f"part-{number:03}.parquet", compression="zstd")
