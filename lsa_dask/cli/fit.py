"""`lsa-dask fit`."""

import argparse

from lsa_dask.cli import options, summary
from lsa_dask.cli.process import import_api
from lsa_dask.cli.progress import showing_progress
from lsa_dask.cli.terminal import show, show_json


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "fit", run, "INPUT... -o MODEL", "fit a space to text, and write document and term vectors"
    )
    options.add_inputs(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the folder or URL to write")
    parser.add_argument("--from", dest="from_", metavar="OLD", help="refresh this earlier model")
    parser.add_argument("--dry-run", action="store_true", help="print the plan, and fit nothing")
    options.add_settings(parser, *options.GROUPS)


def run(args: argparse.Namespace) -> None:
    api = import_api()
    from lsa_dask.corpus import Inputs

    with showing_progress(args.quiet) as progress:
        result = (api.plan if args.dry_run else api.fit)(
            Inputs(args.inputs),
            args.output,
            config=args.config,
            from_=args.from_,
            progress=progress,
            **options.given_settings(args),
        )
    if args.json:
        show_json(result if args.dry_run else result.info())
    else:
        show(summary.of_plan(result) if args.dry_run else summary.of_model(result.info()))
