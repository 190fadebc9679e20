"""`lsa-dask report`."""

import argparse

from lsa_dask.cli import options
from lsa_dask.cli.progress import showing_progress
from lsa_dask.cli.terminal import show, show_json, table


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
    model = options.open_model(args)
    with showing_progress(args.quiet) as progress:
        given = options.given_settings(args)
        written = model.report(
            args.output, with_=args.with_, sample=args.sample, config=args.config, progress=progress, **given
        )
    if args.json:
        show_json(written)
        return
    counts = written["counts"]
    drawn = [f"{counts[f'drawn_{kind}']:,} of {counts[kind]:,} {kind}" for kind in ("documents", "terms")]
    facts = [
        ("Model", written["model_id"]),
        ("Drawn", " and ".join(drawn)),
        ("Time", f"{written['seconds']:.2f} s"),
        ("Size", f"{written['bytes'] / 1e6:.1f} MB"),
        ("Report", written["output"]),
    ]
    show(table(facts))
