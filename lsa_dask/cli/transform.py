"""`lsa-dask transform`."""

import argparse

from lsa_dask.cli import options, summary
from lsa_dask.cli.calls import answer, call, open_model


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "transform", run, "MODEL INPUT... -o OUT", "fold new documents into a model's space"
    )
    parser.epilog = "Settings that are not given are the model's, except --where."
    options.add_model(parser)
    options.add_inputs(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the folder or URL to write")
    parser.add_argument(
        "--with",
        dest="with_",
        action="append",
        metavar="DIR",
        help="add the columns of saved topics, clusters or a discriminant; may be repeated",
    )
    options.add_settings(parser, "input", "output", "run", defaults=False)
    options.add_frozen_settings(parser)


def run(args: argparse.Namespace) -> None:
    model = open_model(args)
    from lsa_dask.corpus import Inputs

    manifest = call(args, model.transform, Inputs(args.inputs), args.output, with_=args.with_)
    answer(args, manifest, summary.of_transform)
