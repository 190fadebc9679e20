"""What a job tells its caller while it runs."""

import logging
import time

log = logging.getLogger("lsa_dask")


class Progress:
    """Logs a line for each stage, and now and then within a long one. Subclass it to show more."""

    _stage = ""
    _logged = 0.0

    def begin(self, stage: str) -> None:
        self._stage, self._logged = stage, time.monotonic()

    def update(self, done: int, total: int | None, detail: str = "") -> None:
        if time.monotonic() - self._logged >= 10:
            self._logged = time.monotonic()
            log.info("%s: %s", self._stage, detail or f"{done:,} of {total or 0:,} tasks")

    def end(self, seconds: float) -> None:
        log.info("%s: done in %.2f s", self._stage, seconds)
