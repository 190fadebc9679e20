"""The `lsa-dask` command: thin calls of the Python API."""

from lsa_dask.cli import process
from lsa_dask.cli.app import run

__all__ = ["main", "run"]


def main() -> None:
    """Run the command line as a whole process. Inside a longer-lived one, call `run`."""
    process.own(run)
