"""Clustering beside scikit-learn's KMeans: `python -m benchmarks.clustering prose:x10 --corpora DIR`.

Both sides are whole processes that read a model's vectors and write each document's cluster. Ours also
finds descriptive terms, typical documents and the hierarchy.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import lsa_dask
from benchmarks import corpora, harness
from benchmarks.measure import measure
from lsa_dask.cli.terminal import show, table

HEADER = ["job", "seconds", "range", "peak MB", "inertia", "speed-up", "inertia / peer's"]


def run(command: str, **values: object) -> tuple[float, float, float]:
    """Seconds, peak bytes and inertia."""
    arguments = [word.format(**values) for word in command.split()]
    done = measure([sys.executable, *arguments], os.environ | {"PYTHONPATH": str(harness.ROOT)})
    if done.status:
        raise SystemExit(f"{command} exited with status {done.status}:\n{done.stderr}")
    return done.seconds, done.peak_bytes, json.loads(done.stdout)["inertia"]


def compare(model: str, scratch: Path, n: int, memory: str, seeds: int) -> list[list[str]]:
    ours = "-m lsa_dask cluster {model} -n {n} --seed {seed} -o {output} --json -q"
    jobs = {
        "lsa-dask": ours,
        f"lsa-dask, --memory {memory}": f"{ours} --memory {memory}",
        "scikit-learn": "-m benchmarks.peers.kmeans {model} {output} {n} {seed}",
    }
    run(ours, model=model, n=n, seed=0, output=scratch / "warm-up")  # fills the kernel and page caches
    runs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in jobs}
    for seed in range(seeds):
        for number, (name, command) in enumerate(jobs.items()):
            runs[name].append(run(command, model=model, n=n, seed=seed, output=scratch / f"{seed}-{number}"))
    peer_seconds, _, peer_inertia = map(median, zip(*runs["scikit-learn"], strict=True))
    rows = []
    for name, measured in runs.items():
        times, peaks, inertias = zip(*measured, strict=True)
        seconds, inertia = median(times), median(inertias)
        figures = f"{seconds:.2f}", f"{min(times):.2f}-{max(times):.2f}", f"{max(peaks) / 1e6:,.0f}"
        ratios = f"{peer_seconds / seconds:.2f}x", f"{inertia / peer_inertia:.4f}"
        rows.append([name, *figures, f"{inertia:,.0f}", *ratios])
    return rows


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.clustering", description=__doc__)
    parser.add_argument("corpus", help="such as prose or prose:x10")
    parser.add_argument("--corpora", type=Path, action="append", required=True, help="a folder of corpora")
    parser.add_argument("--work", type=Path, help="a folder that keeps corpora and models between runs")
    parser.add_argument("-n", type=int, default=20, help="the number of clusters")
    parser.add_argument("--memory", default="1GB", help="the budget of our second job")
    parser.add_argument("--seeds", type=int, default=3, help="each side runs once with each")
    args = parser.parse_args(argv)
    harness.compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).resolve()
        # A floor that grows with the copies keeps the same terms.
        copies = int(args.corpus.partition(":x")[2] or 1)
        folder = work / f"clustered-{args.corpus.replace(':', '-')}"
        model = lsa_dask.fit(corpora.find(args.corpus, args.corpora, work), folder, min_df=2 * copies)
        show(table(compare(model.path, Path(scratch), args.n, args.memory, args.seeds), HEADER, "<>>>>>>"))


if __name__ == "__main__":
    main()
