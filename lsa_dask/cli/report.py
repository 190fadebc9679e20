"""`lsa-dask report`."""

import argparse
from typing import Any

from lsa_dask.cli import options
from lsa_dask.cli.calls import answer, call, open_model
from lsa_dask.cli.terminal import table


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "report", run, "MODEL -o report.html [--with DIR ...]", "write one page that opens offline"
    )
    options.add_model(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the HTML file or URL to write")
    parser.add_argument(
        "--with",
        dest="with_",
        action="extend",
        nargs="+",
        metavar="DIR",
        help="show these topics, clusters or discriminants (default: topics and clusters are computed)",
    )
    parser.add_argument("--sample", type=int, metavar="N", help="the most documents to draw (default: 5000)")
    options.add_settings(parser, "run", defaults=False)


def run(args: argparse.Namespace) -> None:
    written = call(args, open_model(args).report, args.output, with_=args.with_, sample=args.sample)
    answer(args, written, _lines)


def _lines(written: dict[str, Any]) -> list[str]:
    counts = written["counts"]
    drawn = [f"{counts[f'drawn_{kind}']:,} of {counts[kind]:,} {kind}" for kind in ("documents", "terms")]
    facts = [
        ("Model", written["model_id"]),
        ("Drawn", " and ".join(drawn)),
        ("Time", f"{written['seconds']:.2f} s"),
        ("Size", f"{written['bytes'] / 1e6:.1f} MB"),
        ("Report", written["output"]),
    ]
    return table(facts)
