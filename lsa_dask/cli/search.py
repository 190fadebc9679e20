"""`lsa-dask search`."""

import argparse
from typing import Any

from lsa_dask.cli import options
from lsa_dask.cli.calls import answer, open_model
from lsa_dask.cli.hits import add_ranking_flags, run_ranking, show_hits
from lsa_dask.cli.terminal import table
from lsa_dask.errors import InputError
from lsa_dask.settings import flag, names_in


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


def run(args: argparse.Namespace) -> None:
    if (args.query is None) == (args.queries is None):
        raise InputError("Give either a QUERY or --queries FILE. See `lsa-dask search --help`.")
    if (args.queries is None) != (args.output is None):
        raise InputError("--queries FILE and -o OUT.parquet go together. One query prints its results.")
    if args.query and (reading := [n for n in options.given_settings(args) if n in names_in("input")]):
        raise InputError(
            f"{flag(reading[0])} says how to read --queries FILE, and does not apply to one query."
        )
    model, mode = open_model(args), args.mode or "blend"
    if args.query:
        show_hits(args, run_ranking(args, model.search, " ".join(args.query), mode=mode))
    else:
        answer(args, run_ranking(args, model.search_batch, args.queries, args.output, mode=mode), _lines)


def _lines(summary: dict[str, Any]) -> list[str]:
    counts = summary["counts"]
    queries = f"{counts['queries']:,} ({counts['unanswered_queries']:,} with no known word)"
    return table([("Queries", queries), ("Results", f"{counts['rows']:,} rows in {summary['output']}")])
