"""From parsed flags to a call of the API, and from its result to stdout."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lsa_dask.cli.options import given_settings
from lsa_dask.cli.process import import_api
from lsa_dask.cli.progress import showing_progress
from lsa_dask.cli.terminal import show, show_json
from lsa_dask.settings import storage_options_in

if TYPE_CHECKING:
    from lsa_dask.api import Model


def open_model(args: argparse.Namespace) -> "Model":
    return import_api().load(args.model, storage_options_in({}, args.config))


def call(args: argparse.Namespace, job: Callable[..., Any], /, *positional: Any, **keywords: Any) -> Any:
    """Run a job with the command's settings, job file and progress display."""
    with showing_progress(args.quiet) as progress:
        return job(*positional, config=args.config, progress=progress, **keywords | given_settings(args))


def answer(args: argparse.Namespace, result: Any, lines: Callable[[Any], list[str]]) -> None:
    if args.json:
        show_json(result)
    else:
        show(lines(result))
