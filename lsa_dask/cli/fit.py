"""`lsa-dask fit`."""

import argparse

from lsa_dask.cli import options, summary
from lsa_dask.cli.calls import answer, call
from lsa_dask.cli.process import import_api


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

    job = api.plan if args.dry_run else api.fit
    result = call(args, job, Inputs(args.inputs), args.output, from_=args.from_)
    if args.dry_run:
        answer(args, result, summary.of_plan)
    else:
        answer(args, result.info(), summary.of_model)
