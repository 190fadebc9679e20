"""Progress on stderr: bars on a terminal, and plain lines in a log."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lsa_dask.cli.terminal import tell

if TYPE_CHECKING:
    from lsa_dask.runtime.progress import Progress


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(self.format(record))


@contextmanager
def showing_progress(quiet: bool) -> Iterator["Progress | None"]:
    """Gives what to pass to the API as `progress`."""
    logger, handler = logging.getLogger("lsa_dask"), _Lines()
    level = logger.level
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(handler)
    try:
        if quiet or not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
            yield None
        else:
            from lsa_dask.cli.bars import Bars

            bars = Bars()
            with bars.display:
                yield bars
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
