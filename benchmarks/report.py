"""Results as ratios of medians: a table for each case, and one for all."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from benchmarks.cases import SCIKIT_LEARN, Case, Job
from benchmarks.harness import Result
from lsa_dask.cli.terminal import table

Results = Mapping[str, Result]
SUMMARY = ["case", "job", "time", "peak MB", "against", "its time", "speed-up", "over scikit-learn"]
SUMMARY += ["memory", "accuracy", "its accuracy", "solve"]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.{2 if seconds < 10 else 1}f} s"


def _time(result: Result) -> str:
    if result.stopped_after:
        return f"> {duration(result.stopped_after)}"
    return duration(result.seconds) if result.runs else "failed"


def _fastest(jobs: Iterable[Job], results: Results) -> Job | None:
    finished = (job for job in jobs if results[job.name].runs)
    return min(finished, key=lambda job: results[job.name].seconds, default=None)


def _yardstick(case: Case, job: Job, results: Results) -> Job | None:
    """The fastest peer or, where the peers lack the feature, the first of ours."""
    found = _fastest(case.peers or case.ours[:1], results)
    return found if found != job and results[job.name].runs else None


def _over_scikit_learn(case: Case, result: Result, results: Results) -> str:
    theirs = [job for job in case.peers if job.name.startswith(SCIKIT_LEARN)]
    if best := _fastest(theirs, results):
        return f"{results[best.name].seconds / result.seconds:.2f}×"
    return ""


def accuracy(case: Case, job: Job, results: Results) -> float | None:
    """The worst of the runs, where the measure is a distance from the reference."""
    runs, reference = results[job.name].runs, case.reference
    if not (runs and runs[0].values and job.comparable):
        return None
    if not case.measure.compare:
        return median(run.values[0] for run in runs)
    if job == reference or not results[reference.name].values:
        return None
    return max(case.measure.compare(run.values, results[reference.name].values) for run in runs)


def _accuracy(case: Case, job: Job, results: Results) -> str:
    if (value := accuracy(case, job, results)) is None:
        return "reference" if case.measure.compare and job == case.reference else ""
    shown = f"{value:.1e}" if case.measure.compare else f"{value:,.0f}" if value >= 1000 else f"{value:.3f}"
    return f"{case.measure.name} {shown}"


def _solve(result: Result) -> str:
    facts = result.runs[0].facts.get("convergence", {}) if result.runs else {}
    said = f"{facts['passes']} passes" if "passes" in facts else ""
    if facts.get("streamed_bytes") and facts.get("matrix_bytes"):
        streamed = facts["streamed_bytes"]
        said += f", streamed {streamed / 1e6:,.0f} MB = {streamed / facts['matrix_bytes']:.1f} × the matrix"
    return said


def _peak(result: Result) -> str:
    return f"{result.peak_bytes / 1e6:,.0f}" if result.runs else ""


def summary_rows(case: Case, results: Results) -> list[list[str]]:
    rows = []
    for job in case.ours:
        result, versus, theirs = results[job.name], [""] * 5, ""
        if other := _yardstick(case, job, results):
            best, theirs = results[other.name], _accuracy(case, other, results)
            versus = [
                other.name if case.peers else f"our {other.name}",
                _time(best),
                f"{best.seconds / result.seconds:.2f}×",
                _over_scikit_learn(case, result, results),
                f"{result.peak_bytes / best.peak_bytes:.0%}",
            ]
        ours = _accuracy(case, job, results)
        rows.append(
            [case.name, job.name, _time(result), _peak(result), *versus, ours, theirs, _solve(result)]
        )
    return rows


def describe(case: Case, results: Results) -> list[str]:
    rows = []
    for job in (*case.ours, *case.peers):
        result = results[job.name]
        times = [run.seconds for run in result.runs]
        spread = f"{duration(min(times))} to {duration(max(times))}" if len(times) > 1 else ""
        name = job.name + " (earlier run)" * result.reused
        rows.append(
            [name, _time(result), spread, _peak(result), _accuracy(case, job, results), _solve(result)]
        )
    lines = table(rows, [case.name, "time", "range", "peak MB", "accuracy", "solve"], "<>>>")
    for _, name, _, _, against, _, speed_up, over, memory, *_ in summary_rows(case, results):
        if against:
            also = f"; {over} scikit-learn's best" if over and not against.startswith(SCIKIT_LEARN) else ""
            lines.append(f"{name}: {speed_up} the speed of {against}, in {memory} of its memory{also}")
    for name, result in results.items():
        if result.runs and result.runs[0].facts.get("timings"):
            stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in stage_seconds(result).items())
            lines.append(f"{name}, seconds: {stages}")
    return [*lines, ""]


def stage_seconds(result: Result) -> dict[str, float]:
    timings = [run.facts["timings"] for run in result.runs]
    stages = {name: median(each.get(name, 0) for each in timings) for name in timings[0] if name != "total"}
    return {"start-up and exit": result.seconds - sum(stages.values())} | stages


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
