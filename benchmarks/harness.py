"""Running a case: its jobs take turns, so that a busy minute on the machine slows all of them alike."""

import compileall
import json
import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from string import Formatter
from typing import Any

import lsa_dask
from benchmarks import call, corpora
from benchmarks.cases import Case, Job
from benchmarks.inputs import Inputs
from benchmarks.measure import STOPPED, measure

ROOT = Path(__file__).resolve().parents[1]
_FACTS = ("timings", "counts", "convergence", "k")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    values: list[float]
    facts: dict[str, Any]


@dataclass
class Result:
    runs: list[Run] = field(default_factory=list)
    stopped_after: float | None = None
    failure: str | None = None
    reused: bool = False
    # From the last run that finished, which may be an earlier one.
    values: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)

    @property
    def peak_bytes(self) -> float:
        return median(run.peak_bytes for run in self.runs)

    @property
    def over(self) -> bool:
        return bool(self.stopped_after or self.failure or self.reused)


def compile_bytecode() -> None:
    """Neither side may pay for compiling Python source, as neither does once installed."""
    for folder in (sysconfig.get_path("purelib"), *lsa_dask.__path__, ROOT / "benchmarks"):
        compileall.compile_dir(folder, quiet=2)


def environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return kept | {"PYTHONPATH": str(ROOT)}


@dataclass(frozen=True)
class Harness:
    folders: Sequence[Path]
    work: Path
    repeats: int = 1
    # A peer is stopped at this many times the fastest finished peer's time.
    slack: float = 1.3
    reuse_peers: bool = False

    def run(self, case: Case) -> dict[str, Result]:
        """Raises `corpora.Missing` before anything is timed."""
        jobs = (*case.ours, *case.peers)
        for corpus in {job.corpus or case.corpus for job in jobs}:
            corpora.find(corpus, self.folders, self.work)
        saved = self.work / "peers" / f"{case.name.replace('/', '.')}.json"
        results = {job.name: Result() for job in jobs}
        for name, fields in (json.loads(saved.read_text()) if saved.exists() else {}).items():
            if name in results:
                results[name] = _restored(**fields) if self.reuse_peers else Result(values=fields["values"])
        for _ in range(self.repeats):
            for job in jobs:
                if not results[job.name].over:
                    self._add_run(case, job, results)
        peers = {job.name: asdict(results[job.name]) for job in case.peers}
        if peers and not any(result["failure"] for result in peers.values()):
            saved.parent.mkdir(exist_ok=True)
            saved.write_text(json.dumps(peers))
        return results

    def _limit(self, case: Case, job: Job, results: dict[str, Result]) -> float:
        """0 for none. A peer that has finished once is not stopped, which would bias its median."""
        if job not in case.peers or results[job.name].runs:
            return 0
        if case.measure.compare and job == case.reference and not results[job.name].values:
            return 0
        finished = (results[peer.name] for peer in case.peers if results[peer.name].runs)
        return self.slack * min((result.seconds for result in finished), default=0)

    def _add_run(self, case: Case, job: Job, results: dict[str, Result], again: bool = False) -> None:
        result, limit = results[job.name], self._limit(case, job, results)
        with tempfile.TemporaryDirectory(dir=self.work) as scratch:
            output, env = Path(scratch, "out"), environment()
            if job.cold:
                env["NUMBA_CACHE_DIR"] = f"{scratch}/kernels"
            command = self.command(case, job, output)
            compiled = _last_compiled()
            if case.in_process:
                done = measure(command, env | {call.LIMIT: str(limit)})
            else:
                done = measure(command, env, limit)
            if job in case.ours and _last_compiled() > compiled and not again:
                outcome = "compiled kernels, and runs again"
            elif done.status == STOPPED:
                result.stopped_after, outcome = limit, f"stopped after {limit:.3g} s"
            elif done.status:
                result.failure = outcome = f"status {done.status}: {done.stderr.strip()[-1500:]}"
            else:
                told = json.loads(done.stdout) if done.stdout.startswith(("{", "[")) else {}
                seconds = told["seconds"] if case.in_process else done.seconds
                facts = {name: told[name] for name in _FACTS if isinstance(told, dict) and name in told}
                result.values = case.measure.read(told, output)
                result.runs.append(Run(seconds, done.peak_bytes, result.values, facts))
                outcome = f"{seconds:.3g} s, {done.peak_bytes / 1e6:,.0f} MB"
        print(f"  {case.name}, {job.name}: {outcome}", file=sys.stderr)
        if outcome.startswith("compiled"):
            self._add_run(case, job, results, again=True)

    def command(self, case: Case, job: Job, output: Path) -> list[str]:
        """With its inputs built and in the page cache."""
        inputs = Inputs(job.corpus or case.corpus, self.folders, self.work)
        names = {name for _, name, _, _ in Formatter().parse(job.arguments) if name} - {"output"}
        values = {name: getattr(inputs, name) for name in names}
        for value in values.values():
            if isinstance(value, Path):
                _read_through(value)
        return [sys.executable, *(word.format(output=output, **values) for word in job.arguments.split())]


def _restored(runs: list[dict[str, Any]], **fields: Any) -> Result:
    return Result([Run(**run) for run in runs], **fields | {"reused": True})


def _read_through(source: Path) -> None:
    for file in filter(Path.is_file, [source, *source.rglob("*")]):
        with open(file, "rb") as data, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(data, nowhere)


def _last_compiled() -> float:
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or lsa_dask.__path__[0])
    return max((file.stat().st_mtime for file in cache.rglob("*.nbi")), default=0)
