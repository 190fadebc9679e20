"""`lsa-dask info`."""

import argparse

from lsa_dask.cli import options, summary
from lsa_dask.cli.calls import answer, open_model


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "info", run, "MODEL", "show a model's settings, sizes, accuracy and timings"
    )
    options.add_model(parser)


def run(args: argparse.Namespace) -> None:
    manifest = open_model(args).info()
    answer(args, manifest, lambda found: [*summary.of_model(found), "", *summary.of_settings(found)])
