"""Flags that commands share. Those for settings come from the fields of `Settings`."""

import argparse
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, TypeAlias

from lsa_dask.settings import Settings, flag

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

GROUPS = {
    "preset": "preset",
    "input": "reading the input",
    "terms": "from text to terms",
    "space": "the space",
    "output": "written vectors",
    "run": "running",
}
# Storage options hold credentials, which a command line would show to every user of the machine.
_FLAGGED = [spec for spec in fields(Settings) if "help" in spec.metadata]


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], usage: str, help: str
) -> argparse.ArgumentParser:
    """Add a command with the flags that all of them have."""
    parser = commands.add_parser(
        name,
        help=help,
        description=f"{help[0].upper()}{help[1:]}.",
        usage=f"%(prog)s {usage} [options]",
        allow_abbrev=False,
    )
    parser.set_defaults(run=run)
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings; flags beat it")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    return parser


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder, glob or URL")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or URL that `fit` wrote")


def add_settings(parser: argparse.ArgumentParser, *groups: str, defaults: bool = True) -> None:
    """Add a flag for each setting in these groups."""
    for group in groups:
        section = parser.add_argument_group(GROUPS[group])
        for spec in _FLAGGED:
            if spec.metadata["group"] == group:
                section.add_argument(flag(spec.name), help=_help(spec, defaults), **_form(spec))


def add_frozen_settings(parser: argparse.ArgumentParser) -> None:
    """Accept, unlisted, the flags that a model has fixed: the API says better why one cannot change."""
    for spec in _FLAGGED:
        if spec.metadata["group"] in ("preset", "terms", "space"):
            parser.add_argument(flag(spec.name), help=argparse.SUPPRESS, **_form(spec))


def _form(spec: Field[Any]) -> dict[str, Any]:
    """Values stay strings: `Settings` converts and checks them, as it does for keywords and job files."""
    dest = {"dest": f"setting_{spec.name}"}
    if not spec.metadata["value"]:
        return dest | {"action": argparse.BooleanOptionalAction}
    return dest | {"action": "append" if spec.default == () else "store", "metavar": spec.metadata["value"]}


def _help(spec: Field[Any], defaults: bool) -> str:
    text: str = spec.metadata["help"]
    if defaults and spec.default:
        text += f" (default: {'on' if spec.default is True else spec.default})"
    return text.replace("%", "%%")


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Only what was typed, so that the job file, preset or model decides the rest."""
    typed = {spec.name: getattr(args, f"setting_{spec.name}", None) for spec in _FLAGGED}
    return {name: value for name, value in typed.items() if value is not None}
