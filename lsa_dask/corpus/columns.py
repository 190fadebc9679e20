"""Decides which of a table's columns hold the text, the id and the rest."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from lsa_dask.corpus.schema import text_type
from lsa_dask.errors import InputError
from lsa_dask.settings import Settings

TEXT_WORDS = (
    "(text|content|body|document|review|sentence|message|abstract|comment|tweet|description|article|token)s?"
)
TEXT_NAMES = re.compile(f"(.+[ _.])?{TEXT_WORDS}")
_COUNT_NAMES = {
    "id": ("id", "doc", "doc_id", "document", "document_id"),
    "term": ("term", "word", "token", "feature"),
    "count": ("count", "n", "freq", "frequency", "tf", "value", "weight"),
}


@dataclass(frozen=True)
class Request:
    """The user's settings, and those of their column names that the data may lack."""

    settings: Settings
    optional: tuple[str, ...] = ()
    any_text: bool = False  # the caller wants other columns, and any one will do as the text

    @property
    def kept(self) -> list[str]:
        return list(dict.fromkeys([*self.settings.keep, *filter(None, [self.settings.label])]))

    @property
    def conditions(self) -> dict[str, list[str]]:
        wanted: dict[str, list[str]] = {}
        for condition in self.settings.where:
            name, _, value = condition.partition("=")
            wanted.setdefault(name.strip(), []).append(value)
        return wanted

    @property
    def expects_tables(self) -> bool:
        """Whether even a file in a folder, with no table's extension, may be one."""
        settings = self.settings
        return bool(settings.counts or settings.delimiter or set(settings.text) - {"text"})


@dataclass(frozen=True)
class Roles:
    """Names as one file spells them. `others` maps a name that the user gave to that spelling."""

    text: list[str]
    id: str | None = None
    others: dict[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.text, *filter(None, [self.id]), *self.others.values()]))


def fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def find(name: str, names: Sequence[str], place: object) -> str | None:
    """The column of that name, or else of that name in another case."""
    matches = [n for n in names if n == name] or [n for n in names if fold(n) == fold(name)]
    if len(matches) > 1:
        raise InputError(f"{place} has {len(matches)} columns named {name!r}. Rename all but one.")
    return matches[0] if matches else None


def no_column(name: str, flag: str, names: Sequence[str], place: object) -> InputError:
    close = difflib.get_close_matches(name, names, n=1)
    remedy = f"Did you mean {flag} {close[0]}?" if close else f"Give one of them to {flag}."
    if flag == "--where" and name.endswith(("!", "<", ">")):
        remedy = "--where compares with = only. Repeat it for each value to keep."
    return InputError(f"{place} has no column {name!r}. Its columns are {listed(names)}. {remedy}")


def listed(names: Sequence[str]) -> str:
    shown = [repr(name if len(name) <= 40 else name[:40] + "...") for name in names[:30]]
    return ", ".join(shown) + (f" and {len(names) - 30} more" if len(names) > 30 else "") or "none"


def choose(
    schema: pa.Schema,
    request: Request,
    place: object,
    hive: Iterable[str] = (),
    numeric: Collection[str] = (),
) -> Roles:
    """`numeric` names the columns that a format without types stores as strings but that hold no words."""
    settings = request.settings
    names = [*schema.names, *(name for name in hive if name not in schema.names)]
    others = _others(request, names, place)
    id_ = find(settings.id, names, place) if settings.id else None
    if settings.id and id_ is None and settings.id not in ("none", *request.optional):
        raise no_column(settings.id, "--id", names, place)
    if id_ is None and settings.id != "none":
        id_ = find("id", schema.names, place)
    if settings.counts:
        return _count_roles(schema.names, id_, others, settings.text, place)

    text = [find(name, schema.names, place) for name in settings.text]
    missing = [name for name, found in zip(settings.text, text, strict=True) if found is None]
    if missing and not (len(missing) == len(text) and set(missing) <= set(request.optional)):
        raise no_column(missing[0], "--text", names, place)
    chosen = list(filter(None, text)) or [_obvious_text(schema, [id_, *others.values()], numeric, place)]
    for name in chosen:
        kind = text_type(schema.field(name).type)
        if not request.any_text and (kind is None or (len(chosen) > 1 and pa.types.is_list(kind))):
            raise InputError(
                f"Column {name!r} of {place} holds {schema.field(name).type}. Give --text columns of "
                f"strings, or one column of token lists. Its columns are {listed(names)}."
            )
    return Roles(chosen, id_, others)


def folder_roles(request: Request, id_: str | None, hive: Iterable[str], place: object) -> Roles:
    """For a text file, whose only other columns are its partition folders."""
    return Roles(["text"], id_, _others(request, list(hive), place))


def _others(request: Request, names: Sequence[str], place: object) -> dict[str, str]:
    return {n: found for n in [*request.kept, *request.conditions] if (found := find(n, names, place))}


def _obvious_text(schema: pa.Schema, taken: list[str | None], numeric: Collection[str], place: object) -> str:
    if exact := find("text", schema.names, place):
        return exact
    wordy = [c.name for c in schema if text_type(c.type) and c.name not in numeric and c.type != pa.null()]
    named = [name for name in wordy if TEXT_NAMES.fullmatch(fold(name))]
    # A lone column of strings may be a folder's side table; its name must not say that it is a key.
    free = [name for name in wordy if name not in taken and not re.search("(^|_)id$", fold(name))]
    if len(candidates := named or free) == 1:
        return find(candidates[0], schema.names, place) or candidates[0]
    raise InputError(
        f"Cannot tell which column of {place} holds the text. Its columns are {listed(schema.names)}. "
        "Name it with --text COL."
    )


def _count_roles(
    names: list[str], id_: str | None, others: dict[str, str], text: Sequence[str], place: object
) -> Roles:
    if names == ["0", "1", "2"] and not text and not id_:  # no header
        return Roles(names[1:], names[0], others)
    known = _COUNT_NAMES | {role: (name,) for role, name in zip(("term", "count"), text, strict=False)}
    found = {role: next(filter(None, (find(n, names, place) for n in known[role])), None) for role in known}
    id_, term, count = id_ or found["id"], found["term"], found["count"]
    if not (id_ and term and count):
        raise InputError(
            f"--counts needs the columns id, term and count, and {place} has {listed(names)}. Name them "
            "with --id ID --text TERM --text COUNT."
        )
    return Roles([term, count], id_, others)
