"""`lsa-dask search`."""

import argparse
import math
import shutil
import sys
from collections.abc import Sequence
from typing import Any

from lsa_dask.cli import options
from lsa_dask.cli.progress import showing_progress
from lsa_dask.cli.terminal import cell, inert, show, show_json, table, width
from lsa_dask.errors import InputError
from lsa_dask.settings import flag, names_in

_KEPT_COLUMNS = 40  # the most that one kept value takes of a line
_LEAST_SNIPPET = 30


def register(commands: options.Commands) -> None:
    usage = "MODEL (QUERY | --queries FILE -o OUT.parquet)"
    parser = options.add_command(commands, "search", run, usage, "rank documents for a query, or for many")
    options.add_model(parser)
    # Declared as required, since an optional positional would be taken as absent in `MODEL -n 5 QUERY`.
    parser.add_argument("query", nargs="+", metavar="QUERY", help="the words to search for").required = False
    parser.add_argument("--queries", metavar="FILE", help="a table of queries, or a .txt file of one a line")
    parser.add_argument("-o", "--output", metavar="OUT.parquet", help="the file for the results of --queries")
    add_ranking_flags(parser)
    options.add_settings(parser, "input", "run", defaults=False)


def add_ranking_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", default=10, metavar="N", help="the number of results (default: 10)")
    parser.add_argument(
        "--mode", metavar="blend|lsa", help="blend the cosine with shared words (default), or use it alone"
    )
    parser.add_argument(
        "--in", dest="in_", action="append", metavar="OUT", help="add the documents that `transform` wrote"
    )


def ranking_options(args: argparse.Namespace) -> dict[str, Any]:
    """A command asks once, so keeping what it reads would only cost memory."""
    return {
        "n": args.n,
        "in_": args.in_,
        "cache": False,
        "config": args.config,
        **options.given_settings(args),
    }


def run(args: argparse.Namespace) -> None:
    if (args.query is None) == (args.queries is None):
        raise InputError("Give either a QUERY or --queries FILE. See `lsa-dask search --help`.")
    if (args.queries is None) != (args.output is None):
        raise InputError("--queries FILE and -o OUT.parquet go together. One query prints its results.")
    if args.query and (reading := [n for n in options.given_settings(args) if n in names_in("input")]):
        raise InputError(
            f"{flag(reading[0])} says how to read --queries FILE, and does not apply to one query."
        )
    model = options.open_model(args)
    chosen: dict[str, Any] = {**ranking_options(args), "mode": args.mode or "blend"}
    if args.query:
        with showing_progress(args.quiet) as progress:
            hits = model.search(" ".join(args.query), progress=progress, **chosen)
        show_hits(hits, args.json)
        return
    with showing_progress(args.quiet) as progress:
        summary = model.search_batch(args.queries, args.output, progress=progress, **chosen)
    if args.json:
        show_json(summary)
    else:
        counts = summary["counts"]
        queries = f"{counts['queries']:,} ({counts['unanswered_queries']:,} with no known word)"
        show(table([("Queries", queries), ("Results", f"{counts['rows']:,} rows in {summary['output']}")]))


def show_hits(hits: Sequence[dict[str, Any]], as_json: bool) -> None:
    hits = _plain(list(hits))
    if as_json:
        show_json(hits)
        return
    if not hits:
        show(["Nothing was found."])
        return
    hidden = ("snippet", "start", "end") if "sentence" in hits[0] else ("snippet",)
    names = [name for name in dict.fromkeys(name for hit in hits for name in hit) if name not in hidden]
    rows = [[rank, *(_shown(name, hit.get(name)) for name in names)] for rank, hit in enumerate(hits, 1)]
    header, align = ["#", *names], "><>"
    if any(hit.get("snippet") for hit in hits):
        room = math.inf
        if sys.stdout and sys.stdout.isatty():
            used = max(map(width, table(rows, header, align))) + 2
            room = max(_LEAST_SNIPPET, shutil.get_terminal_size().columns - used)
        header.append("snippet")
        for row, hit in zip(rows, hits, strict=True):
            row.append(_clipped(hit.get("snippet") or "", room))
    show(table(rows, header, align))


def _shown(name: str, value: Any) -> str:
    if name == "score":
        return f"{value:.4f}"
    if name in ("id", "term", "folder"):
        return str(value)
    # A kept number may be a year or a code, so it is neither rounded nor grouped.
    return _clipped(str(value) if type(value) in (int, float) else cell(value), _KEPT_COLUMNS)


def _clipped(text: str, room: float) -> str:
    text = inert(" ".join(text.split()))
    if width(text) <= room:
        return text
    text = text[: int(room)]
    while width(text) > room - 3:
        text = text[:-1]
    return f"{text}..."


def _plain(value: Any) -> Any:
    """A value that JSON can hold: kept columns may have dates, decimals, bytes and NaN."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.hex()
    return value if isinstance(value, str | int | None) else str(value)
