"""Decides whether the layout that a model was fitted with suits a later file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lsa_dask.corpus.catalog import File
from lsa_dask.corpus.columns import TEXT_NAMES, Request, fold, listed
from lsa_dask.corpus.survey import Reading, Survey
from lsa_dask.errors import InputError

_LAYOUT = ("delimiter", "quote", "header", "skip_rows", "sheet")

Look = Callable[[Request], Survey]


def survey_fitting(look: Look, request: Request, file: File) -> Survey:
    """Applied to a file of another kind, --skip-rows, --header or --delimiter would drop or garble rows."""
    settings = request.settings
    unset = {name: None for name in _LAYOUT if name in settings.inherited}
    if all(getattr(settings, name) is None for name in unset):
        return look(request)
    told, failure = _attempt(look, request)
    if told and _is_confirmed(told.reading, request):
        return told
    own, _ = _attempt(look, _without(request, unset))
    has_header = bool(own and own.reading.options.get("header"))
    if told and _is_table(told.reading, request):
        if own and has_header and not told.reading.options["header"] and "header" in unset:
            raise InputError(
                f"The model was fitted with --no-header, but {file} seems to name its columns "
                f"({listed(own.reading.names)}). Add --header if it does, and --no-header if not."
            )
        return own if own and has_header and told.reading.options["header"] else told
    if own:
        return own
    if told and told.reading.options.get("header") is False:  # one column, by position
        return told
    raise failure or InputError(
        f"{file} does not have the layout that the model was fitted with. Describe it with --delimiter, "
        "--header, --skip-rows and --text."
    )


def _attempt(look: Look, request: Request) -> tuple[Survey | None, InputError | None]:
    try:
        return look(request), None
    except InputError as error:
        return None, error


def _is_confirmed(reading: Reading, request: Request) -> bool:
    if reading.format == "lines":
        return "lines" in request.settings.inherited
    if "header" not in reading.options:
        return reading.format != "empty"
    asked = set(map(fold, request.settings.text))
    names = map(fold, reading.roles.text)
    return reading.options["header"] and all(name in asked or TEXT_NAMES.fullmatch(name) for name in names)


def _is_table(reading: Reading, request: Request) -> bool:
    """Under the wrong delimiter, any file is a table of one column."""
    has_columns = len(reading.names) > 1 or tuple(reading.roles.text) == request.settings.text
    return "header" in reading.options and has_columns


def _without(request: Request, unset: dict[str, Any]) -> Request:
    """Column positions belong to the layout."""
    settings = request.settings
    if "text" in settings.inherited and all(map(str.isdigit, settings.text)):
        unset = unset | {"text": ()}
    if "id" in settings.inherited and (settings.id or "").isdigit():
        unset = unset | {"id": None}
    return replace(request, settings=replace(settings, **unset))
