"""Time and peak memory of a whole process.

A child's peak RSS starts from its parent's, so this file, run as a small script, is the parent.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

STOPPED = -signal.SIGALRM


class Measured(NamedTuple):
    status: int
    seconds: float
    peak_bytes: int
    stdout: str
    stderr: str


def measure(
    command: Sequence[str | os.PathLike[str]], env: Mapping[str, str] | None = None, limit: float = 0
) -> Measured:
    """After `limit` seconds, if that is not 0, the process ends with the status STOPPED."""
    launcher = [sys.executable, "-I", "-S", __file__, str(limit), *command]
    done = subprocess.run(launcher, env=env, capture_output=True, text=True)
    stdout, _, figures = done.stdout.rpartition("\0")
    if done.returncode:
        raise RuntimeError(f"Could not run {command[0]}: {done.stderr}")
    status, seconds, peak_bytes = json.loads(figures)
    return Measured(status, seconds, peak_bytes, stdout, done.stderr)


def _launch(limit: float, command: list[str]) -> None:
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ)
    signal.signal(signal.SIGALRM, lambda number, _: os.kill(child, number))
    signal.setitimer(signal.ITIMER_REAL, limit)
    _, status, usage = os.wait4(child, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    seconds = time.perf_counter() - start
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print("\0" + json.dumps([os.waitstatus_to_exitcode(status), seconds, peak_bytes]))


if __name__ == "__main__":
    _launch(float(sys.argv[1]), sys.argv[2:])
