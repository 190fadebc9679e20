"""Running a case: its jobs take turns, so that a busy minute on the machine slows all of them alike."""

import compileall
import json
import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import lsa_dask
from benchmarks import corpora
from benchmarks.cases import Case, Job
from benchmarks.measure import measure

ROOT = Path(__file__).resolve().parents[1]
# A peer that takes this many times the fastest peer's first run will not become the yardstick.
CLEARLY_SLOWER = 1.3


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    singular_values: list[float]
    stages: dict[str, float]


@dataclass
class Result:
    job: Job
    runs: list[Run] = field(default_factory=list)
    after_install: Run | None = None

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)

    @property
    def peak_bytes(self) -> float:
        return median(run.peak_bytes for run in self.runs)


def compile_bytecode() -> None:
    """Neither side may pay for compiling Python source, as neither does once installed."""
    for folder in (sysconfig.get_path("purelib"), *lsa_dask.__path__, ROOT / "benchmarks"):
        compileall.compile_dir(folder, quiet=2)


def run_case(case: Case, folders: Sequence[Path], work: Path, repeats: int, cold: bool) -> dict[str, Result]:
    results = {job.name: Result(job) for job in (*case.ours, *case.peers)}
    inputs = {name: corpora.find(result.job.corpus, folders, work) for name, result in results.items()}
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env["PYTHONPATH"] = str(ROOT)

    if cold:
        first = case.ours[0]
        with tempfile.TemporaryDirectory(dir=work) as empty:
            fresh = env | {"NUMBA_CACHE_DIR": empty}
            results[first.name].after_install = _run(first, inputs[first.name], work, fresh)
    for job in case.ours:
        _run(job, inputs[job.name], work, env)  # fills the kernel cache, and the page cache for the peers too

    peers = list(case.peers)
    for _ in range(repeats):
        for job in (*case.ours, *peers):
            results[job.name].runs.append(_run(job, inputs[job.name], work, env))
        if peers:
            best = min(results[job.name].seconds for job in peers)
            peers = [job for job in peers if results[job.name].seconds <= CLEARLY_SLOWER * best]
    return results


def _run(job: Job, source: Path, work: Path, env: Mapping[str, str]) -> Run:
    scratch = Path(tempfile.mkdtemp(dir=work))
    arguments = [word.format(input=source, output=scratch / "out") for word in job.arguments.split()]
    try:
        done = measure([sys.executable, *arguments], env)
    finally:
        shutil.rmtree(scratch)
    if done.status:
        raise SystemExit(f"{job.name} on {job.corpus} exited with status {done.status}:\n{done.stderr}")
    print(f"  {job.name}: {done.seconds:.2f} s, {done.peak_bytes / 1e6:,.0f} MB", file=sys.stderr)
    told = json.loads(done.stdout)
    stages = {stage: seconds for stage, seconds in told.get("timings", {}).items() if stage != "total"}
    return Run(done.seconds, done.peak_bytes, told.get("spectrum", {}).get("singular_values", []), stages)
