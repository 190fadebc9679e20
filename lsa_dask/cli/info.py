"""`lsa-dask info`."""

import argparse

from lsa_dask.cli import options, summary
from lsa_dask.cli.terminal import show, show_json


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "info", run, "MODEL", "show a model's settings, sizes, accuracy and timings"
    )
    options.add_model(parser)


def run(args: argparse.Namespace) -> None:
    manifest = options.open_model(args).info()
    if args.json:
        show_json(manifest)
    else:
        show([*summary.of_model(manifest), "", *summary.of_settings(manifest)])
