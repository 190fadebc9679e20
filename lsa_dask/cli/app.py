"""From a command line to a command, and from its failure to a message and an exit status."""

import argparse
import difflib
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from lsa_dask.cli import cluster, discriminant, fit, info, report, search, similar, topics, transform
from lsa_dask.cli.terminal import tell
from lsa_dask.errors import InputError, LsaError
from lsa_dask.version import __version__

# Each module has `register(commands)`, and imports nothing heavy until its command runs.
COMMANDS = [fit, transform, info, search, similar, topics, cluster, discriminant, report]


class _Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse unknown flags here, so that the message is the command's and not the top level's."""
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:
            close = difflib.get_close_matches(
                unknown[0].partition("=")[0], self._option_string_actions, 1, 0.75
            )
            self.error(
                f"unrecognized arguments: {' '.join(unknown)}"
                + "".join(f" (did you mean {c}?)" for c in close)
            )
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="lsa-dask",
        description="Latent Semantic Analysis for corpora of any size.",
        epilog="Try: lsa-dask fit reviews.csv -o model",
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"lsa-dask {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        module.register(commands)
    return top


def run(argv: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    try:
        args = parser().parse_args(argv)
        args.run(args)
    except SystemExit as answered:  # --help and --version
        return int(answered.code or 0)
    except LsaError as error:
        tell(f"lsa-dask: error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except (OSError, MemoryError) as error:
        tell(f"lsa-dask: error: {type(error).__name__}: {error}")
        return 1
    except Exception:
        tell(f"lsa-dask: unexpected error:\n{traceback.format_exc()}")
        return 1
    return 0
