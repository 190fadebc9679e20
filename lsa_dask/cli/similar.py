"""`lsa-dask similar`."""

import argparse

from lsa_dask.cli import options
from lsa_dask.cli.calls import open_model
from lsa_dask.cli.hits import add_ranking_flags, run_ranking, show_hits


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "similar", run, "MODEL (--term T | --doc ID)", "list the neighbours of a term or a document"
    )
    options.add_model(parser)
    parser.add_argument("--term", metavar="T", help="a word, in any of its spellings")
    parser.add_argument("--doc", metavar="ID", help="a document's id")
    parser.add_argument("--sentence", metavar="N", help="in a model of sentences, one of the document's")
    parser.add_argument("--to", metavar="terms|documents", help="what to list (default: the same kind)")
    parser.add_argument(
        "--min-df", metavar="N", help="leave out terms in fewer documents (default: grows with the corpus)"
    )
    add_ranking_flags(parser)
    options.add_settings(parser, "run", defaults=False)


def run(args: argparse.Namespace) -> None:
    asked = {name: getattr(args, name) for name in ("term", "doc", "sentence", "to", "min_df", "mode")}
    show_hits(args, run_ranking(args, open_model(args).similar, **asked))
