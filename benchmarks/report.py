"""A case's results as ratios of medians."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks.cases import Case
from benchmarks.harness import Result
from lsa_dask.cli.terminal import table

HEADER = ["job", "runs", "seconds", "range", "peak MB", "speed-up", "memory", "time / first", "worst σ error"]


def worst_error(values: Sequence[float], reference: Sequence[float]) -> float:
    if len(values) != len(reference):
        return math.inf
    return float(max(abs(value - true) / true for value, true in zip(values, reference, strict=True)))


def describe(case: Case, results: Mapping[str, Result]) -> list[str]:
    first = results[case.ours[0].name]
    yardstick = min((results[job.name] for job in case.peers), key=lambda r: r.seconds, default=first)
    rows = [_row(result, yardstick, first, results) for result in results.values()]
    lines = [f"{case.name}: speed-up and memory are against {yardstick.job.name}", ""]
    lines += [*table(rows, HEADER, "<>>>>>>>>"), ""]
    lines += [f"{name}: {_stages(result)}" for name, result in results.items()]
    if cold := first.after_install:
        lines.append(
            f"First run after install ({first.job.name}): {cold.seconds:.2f} s, "
            f"{cold.seconds - first.seconds:.2f} s more than later runs; {cold.peak_bytes / 1e6:,.0f} MB"
        )
    return [*lines, ""]


def _row(result: Result, yardstick: Result, first: Result, results: Mapping[str, Result]) -> list[object]:
    times = [run.seconds for run in result.runs]
    error = ""
    if result.job.reference:
        reference = results[result.job.reference].runs[0].singular_values
        error = f"{max(worst_error(run.singular_values, reference) for run in result.runs):.1e}"
    return [
        result.job.name,
        len(times),
        f"{result.seconds:.2f}",
        f"{min(times):.2f}-{max(times):.2f}",
        f"{result.peak_bytes / 1e6:,.0f}",
        f"{yardstick.seconds / result.seconds:.2f}x",
        f"{result.peak_bytes / yardstick.peak_bytes:.0%}",
        f"{result.seconds / first.seconds:.2f}",
        error,
    ]


def _stages(result: Result) -> str:
    stages = {name: median(run.stages.get(name, 0) for run in result.runs) for name in result.runs[0].stages}
    stages["start-up and the rest"] = median(run.seconds - sum(run.stages.values()) for run in result.runs)
    return ", ".join(f"{name} {seconds:.2f} s" for name, seconds in stages.items())
