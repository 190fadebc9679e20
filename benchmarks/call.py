"""Run one function as a process, and print what it returns as JSON.

python -m benchmarks.call MODULE.FUNCTION NAME=VALUE...
"""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from statistics import median
from typing import Any

# The environment variable with the seconds after which a timed call ends its process.
LIMIT = "BENCHMARK_LIMIT"
# How many documents' vectors are compared with the peer's.
COMPARED = 100


class Stages(dict[str, float]):
    """Seconds by stage."""

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[name] = self.get(name, 0) + time.perf_counter() - start


def timed(call: Callable[[Any], Any], argument: Any) -> tuple[float, Any]:
    # Unhandled, the alarm ends the process even inside compiled code.
    signal.setitimer(signal.ITIMER_REAL, float(os.environ.get(LIMIT, 0)))
    start = time.perf_counter()
    result = call(argument)
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    return seconds, result


def timed_each(call: Callable[[Any], Any], arguments: Iterable[Any]) -> tuple[float, list[Any]]:
    """The median call, which leaves out what the first few pay for loading."""
    times, results = [], []
    for argument in arguments:
        start = time.perf_counter()
        results.append(call(argument))
        times.append(time.perf_counter() - start)
    return median(times), results


def main(argv: list[str]) -> None:
    module, _, function = argv[0].rpartition(".")
    pairs = (argument.split("=", 1) for argument in argv[1:])
    keywords = {name: int(value) if value.isdigit() else value for name, value in pairs}
    print(json.dumps(getattr(import_module(f"benchmarks.{module}"), function)(**keywords)))


if __name__ == "__main__":
    main(sys.argv[1:])
