"""What the commands `topics`, `cluster` and `discriminant` share."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lsa_dask.cli import options
from lsa_dask.cli.calls import answer, call
from lsa_dask.cli.terminal import table

Manifest = Mapping[str, Any]
_SNIPPET = 48


def add_analysis(
    commands: options.Commands, name: str, run: Callable[[argparse.Namespace], None], usage: str, help: str
) -> argparse.ArgumentParser:
    parser = options.add_command(commands, name, run, f"MODEL {usage} [-o OUT]", help)
    options.add_model(parser)
    parser.add_argument("-o", "--output", metavar="OUT", help="the folder or URL to write; else only print")
    options.add_settings(parser, "run", defaults=False)
    return parser


def run_analysis(
    args: argparse.Namespace, method: Callable[..., Any], lines: Callable[[Manifest], list[str]], **given: Any
) -> None:
    answer(args, call(args, method, output=args.output, **given).manifest, lines)


def page(manifest: Manifest, facts: Sequence[tuple[str, str]], *sections: list[str]) -> list[str]:
    counts = manifest["counts"]
    empty = f" ({counts['empty_documents']:,} with no kept term)" if counts["empty_documents"] else ""
    head = [("Model", manifest["model_id"]), ("Documents", f"{counts['documents']:,}{empty}"), *facts]
    lines = table([*head, ("Time", f"{manifest['timings']['total']:.2f} s")])
    for section in (*sections, [f"Note: {note}" for note in manifest["notes"]]):
        lines += ["", *section] if section else []
    return lines


def first(group: Manifest) -> str:
    """A group's first document, in a few words."""
    if not group["documents"]:
        return ""
    document = group["documents"][0]
    words = " ".join((document.get("snippet") or "").split())
    words = words if len(words) <= _SNIPPET else words[: _SNIPPET - 3] + "..."
    return f"{document['id']}: {words}" if words else str(document["id"])
