"""What this machine can do on all its cores, and the least time that leaves for each stage of a fit."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks import corpora, harness, report, tables
from benchmarks.cases import PRESET_FIT, Case
from benchmarks.measure import measure

CORES = os.cpu_count() or 1
LARGE = 128 << 20  # beyond a processor's caches
SMALL = 128 << 10  # within a core's own
IMPORTS = "import os, numpy, pyarrow.parquet, numba, dask; os._exit(0)"


class Rates(NamedTuple):
    """Bytes or operations a second."""

    memory: float
    cache: float
    fresh: float
    gemm: float
    decode: float
    write: float


MEANINGS = (
    "GB/s read plus written, copying large arrays",
    "GB/s read plus written, adding arrays within a core's cache",
    "GB/s of new memory, touched for the first time",
    "GFLOP/s of float32 matrix products",
    "GB/s of this corpus's text, from Parquet to Arrow",
    "GB/s into new files, without waiting for the disk",
)

# The stages, and the least seconds for the bytes and operations that they cannot avoid.
FORMULAS = {
    ("start-up and exit", "plan"): "imports",
    ("parse",): "text / decode + text / memory + 8 * cells / write",
    ("vocabulary", "weights"): "8 * cells / memory",
    ("matrix",): "8 * cells / memory + matrix / fresh",
    ("solve",): "passes * (max(matrix / memory, 8 * block * cells / cache) + 4 * side * block * k / gemm)",
    ("axes", "terms"): "transposed * 4 * k * cells / cache + 4 * k * terms / write",
    ("documents",): "4 * k * cells / cache + 4 * k * documents / write",
}

Work = Callable[[], float]


def _rate(prepare: Callable[[], Work]) -> float:
    """The best of five rounds in which every core does the same work, which returns its amount."""
    works, best = [prepare() for _ in range(CORES)], 0.0
    with ThreadPoolExecutor(CORES) as pool, threadpool_limits(1):
        for _ in range(5):
            start = time.perf_counter()
            amount = sum(pool.map(lambda work: work(), works))
            best = max(best, amount / (time.perf_counter() - start))
    return best


def _copying() -> Work:
    source, target = np.ones((2, LARGE), np.uint8)
    return lambda: np.copyto(target, source) or 2 * LARGE


@numba.njit(nogil=True)
def _add(source: np.ndarray, target: np.ndarray, times: int) -> int:
    for _ in range(times):
        for at in range(len(source)):
            target[at] += source[at]
    return 3 * source.nbytes * times


def _adding() -> Work:
    source, target = np.ones((2, SMALL // 4), np.float32)
    return lambda: _add(source, target, 10_000)


def _touching() -> Work:
    # As NumPy allocates it: in huge pages, where the system has them.
    return lambda: np.empty(LARGE, np.uint8)[::4096].fill(1) or LARGE


def _multiplying() -> Work:
    left, right, product = np.ones((3, 1024, 1024), np.float32)
    return lambda: np.matmul(left, right, out=product).size * 2 * 1024


def _decoding(source: Path) -> Work:
    def work() -> float:
        amount = 0
        for batch in pq.ParquetFile(tables.parts(source)[0]).iter_batches(
            1024, columns=["text"], use_threads=False
        ):
            if (amount := amount + batch.nbytes) > LARGE // 2:
                break
        return amount

    return work


def _writing(folder: Path) -> Work:
    block = os.urandom(1 << 20)

    def work() -> float:
        # Removed later, so that freeing the pages is not timed.
        with tempfile.NamedTemporaryFile(dir=folder, buffering=0, delete=False) as file:
            return sum(file.write(block) for _ in range(64))

    return work


def rates(source: Path, work: Path) -> Rates:
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        return Rates(
            _rate(_copying),
            _rate(_adding),
            _rate(_touching),
            _rate(_multiplying),
            _rate(lambda: _decoding(source)),
            _rate(lambda: _writing(Path(scratch))),
        )


def sizes(source: Path, manifest: dict[str, Any]) -> dict[str, int]:
    counts, solve = manifest["counts"], manifest["convergence"]
    texts = (tables.read(part, "text")["text"] for part in tables.parts(source))
    return {
        "text": sum(pc.sum(pc.binary_length(column)).as_py() for column in texts),
        **{name: counts[name] for name in ("documents", "terms", "cells")},
        "matrix": solve["matrix_bytes"],
        "k": manifest["k"],
        "passes": solve["passes"],
        "block": solve["block"],
        "side": counts[solve["side"]],
        "transposed": int(solve["side"] == "documents"),
    }


def describe(corpus: str, runner: harness.Harness) -> list[str]:
    [result] = runner.run(Case("limits", corpus, (PRESET_FIT,))).values()
    if result.failure:
        raise SystemExit(1)
    source = corpora.find(corpus, runner.folders, runner.work)
    found, amounts = rates(source, runner.work), sizes(source, result.runs[0].facts)
    imports = min(measure([sys.executable, "-c", IMPORTS], harness.environment()).seconds for _ in range(3))

    machine = [
        [name, f"{rate / 1e9:.3g} {unit}"]
        for name, rate, unit in zip(Rates._fields, found, MEANINGS, strict=True)
    ]
    machine.append(["imports", f'{imports:.2f} s for `python -c "{IMPORTS}"`'])
    taken, names = report.stage_seconds(result), {**found._asdict(), **amounts, "imports": imports}
    # Evaluated, so that the formula shown is the one used.
    least = {stages: eval(formula, names) for stages, formula in FORMULAS.items()}
    rows = [
        _row(", ".join(stages), sum(taken.get(stage, 0) for stage in stages), least[stages], f"`{formula}`")
        for stages, formula in FORMULAS.items()
    ]
    rows.append(_row("all", result.seconds, sum(least.values()), ""))
    return [
        *report.markdown(["limit", f"on {CORES} cores"], machine),
        "",
        f"{corpus}: " + ", ".join(f"{name} = {value:,}" for name, value in amounts.items()),
        "",
        *report.markdown(["stage", "seconds", "least", "ratio", "least seconds"], rows),
        "",
    ]


def _row(name: str, taken: float, least: float, formula: str) -> list[str]:
    return [name, f"{taken:.2f}", f"{least:.3f}", f"{taken / least:.1f}×", formula]
