"""Combines what each input holds into the columns that all partitions share."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from lsa_dask.corpus.batch import Shape
from lsa_dask.corpus.columns import Request, Roles, fold, no_column
from lsa_dask.corpus.schema import CELL, TEXT, common_type, text_type
from lsa_dask.errors import InputError


class Part(NamedTuple):
    """One input's columns. `types` lacks those that come from partition folders.

    Errors give its `place`. Notes end up in reports, so they give its `name`, which is relative.
    """

    place: str
    name: str
    roles: Roles
    types: dict[str, pa.DataType]
    names: Sequence[str]


def shape_of(
    parts: Sequence[Part], request: Request, hive: Sequence[str], generated: pa.DataType
) -> tuple[Shape, list[str]]:
    """The shape and notes on it. `generated` is the type of the ids of an input that has none."""
    settings, notes = request.settings, []
    for name in [*request.kept, *request.conditions]:
        lacking = [part for part in parts if name not in part.roles.others]
        if parts and len(lacking) == len(parts):
            if name in request.conditions or name not in request.optional:
                flag = "--where" if name in request.conditions else "--keep"
                flag = "--label" if name == settings.label else flag
                raise no_column(name, flag, [*parts[0].names, *hive], parts[0].place)
        elif lacking:
            notes.append(f"Column {name!r} is missing from some inputs, such as {lacking[0].name}.")

    ids = (
        (part.types.get(part.roles.id, pa.string()) if part.roles.id else generated, part) for part in parts
    )
    fields = {
        "id": _common("id", ids),
        "text": pa.null() if request.any_text else CELL if settings.counts else _text_type(parts),
    }
    if pa.types.is_nested(fields["id"]):
        raise InputError(
            f"The ids of {parts[0].place} are {fields['id']}. Give --id a plain column, or none."
        )
    kept = {}
    asked = [name for name in request.kept if not parts or any(name in part.roles.others for part in parts)]
    for name in [*asked, *(name for name in hive if fold(name) not in map(fold, asked))]:
        if name == "id" and all(part.roles.others.get(name, name) == part.roles.id for part in parts):
            continue
        column = name
        while _is_ours(column, settings.unit) or column in fields:
            column = f"input_{column}"
        if column != name:
            if name == settings.label:
                raise InputError(f"--label {name}: results have a column of that name. Rename the column.")
            notes.append(f"Column {name!r} is kept as {column!r}, since its name is taken.")
        kept[column] = name
        sources = ((part.roles.others.get(name, name), part) for part in parts)
        absent = pa.string() if name in hive else pa.null()
        fields[column] = _common(name, ((part.types.get(source, absent), part) for source, part in sources))
    return Shape(pa.schema(fields), kept, request.conditions, settings.on_error == "skip"), notes


def summary(parts: Sequence[Part]) -> dict[str, Any]:
    """The text and id columns, as the first table spells them."""
    tables = [part.roles for part in parts if part.names] or [Roles([])]
    return {"text": tables[0].text, "id": next((roles.id for roles in tables if roles.id), None)}


def _is_ours(name: str, unit: str) -> bool:
    ours = r"id|vector|n_terms|snippet|svd_\d+" + ("|sentence|start|end" if unit == "sentence" else "")
    # SQL engines ignore the case of names.
    return bool(re.fullmatch(ours, name, re.IGNORECASE))


def _common(name: str, found: Iterable[tuple[pa.DataType, Part]]) -> pa.DataType:
    return common_type(name, {kind: part.place for kind, part in found})


def _text_type(parts: Sequence[Part]) -> pa.DataType:
    found = ((part.types[part.roles.text[0]], part.place) for part in parts)
    kinds = {text_type(kind): place for kind, place in found if kind != pa.null()}
    if len(kinds) > 1:
        strings = kinds.pop(TEXT)
        raise InputError(f"{strings} holds text but {kinds.popitem()[1]} holds token lists. Use one kind.")
    return next(iter(kinds), TEXT)
