"""How `fit` scales: with the corpus, with workers, with shards, and from one night to the next.

python -m benchmarks.scaling {size,workers,shards,refresh} --corpora CORPORA --work DIR
"""

import argparse
import json
import shutil
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import lsa_dask
from benchmarks import corpora, harness
from benchmarks.accuracy import worst_error
from benchmarks.measure import measure
from lsa_dask.cli.terminal import show, table
from lsa_dask.runtime import Progress
from lsa_dask.storage import Location

X10 = ["--preset", "sklearn", "--min-df", "20"]


def fit(source: Path, output: Path, *flags: Any, keep: bool = False) -> dict[str, Any]:
    """What the command prints, with its whole process's time and peak memory."""
    shutil.rmtree(output, ignore_errors=True)
    command = [sys.executable, "-m", "lsa_dask", "fit", source, "-o", output, "--json", "-q", *flags]
    done = measure(list(map(str, command)))
    if done.status:
        raise SystemExit(done.stderr)
    if not keep:
        shutil.rmtree(output, ignore_errors=True)
    return json.loads(done.stdout) | {"seconds": done.seconds, "peak_bytes": done.peak_bytes}


def size(args: argparse.Namespace) -> None:
    """Each run under --memory 2GB, beside what the dry run predicted for it."""
    jobs = {
        f"generated:{args.documents // 10}": [],
        f"generated:{args.documents}": [],
        "kernel": ["--preset", "sklearn", "--min-df", "2"],
    }
    for name, flags in jobs.items():
        source, model = corpora.find(name, args.corpora, args.work), args.work / "model"
        plan = fit(source, model, *flags, "--memory", "2GB", "--dry-run")
        with _most_spilled(model) as spilled:
            run = fit(source, model, *flags, "--memory", "2GB")
        text = sum(_text_bytes(file) for file in source.glob("*.parquet"))
        rows = [
            *((count, plan[count], run["counts"][count]) for count in ("documents", "terms", "cells")),
            ("passes", plan["passes"], run["convergence"]["passes"]),
            ("peak MB", plan["memory"]["peak_bytes"] // 10**6, run["peak_bytes"] // 10**6),
            ("model MB", plan["disk"]["model_bytes"] // 10**6, sum(run["files"].values()) // 10**6),
            ("spill MB", plan["disk"]["spill_bytes"] // 10**6, max(spilled) // 10**6),
        ]
        speed = f"{text / 1e9:.2f} GB in {run['seconds']:.1f} s: {text / run['seconds'] / 1e6:.1f} MB/s"
        show(
            [f"{name}: {speed}", *table(rows, ["", "predicted", "measured"], "<>>"), str(run["timings"]), ""]
        )


def workers(args: argparse.Namespace) -> None:
    """The workers are running before the clock starts, as a cluster's are."""
    source = corpora.find("prose:x10", args.corpora, args.work)
    warm_up = corpora.find("newsgroups", args.corpora, args.work)
    times: dict[str, list[float]] = {"2 threads": [], "2 workers": [], "1 worker": []}
    for _ in range(args.repeats):
        times["2 threads"].append(fit(source, args.work / "model", *X10, "--workers", 2)["seconds"])
        for n, name in ((2, "2 workers"), (1, "1 worker")):
            with _cluster(n) as client:
                on_cluster = "--scheduler", client.scheduler.address
                fit(warm_up, args.work / "model", *X10, "-k", 2, "--shard-size", "4MB", *on_cluster)
                times[name].append(fit(source, args.work / "model", *X10, *on_cluster)["seconds"])
    threads, two, one = map(median, times.values())
    show(
        table(
            (name, f"{median(runs):.1f} s", f"{min(runs):.1f}-{max(runs):.1f}")
            for name, runs in times.items()
        )
    )
    show([f"2 workers / 2 threads: {two / threads:.2f}", f"1 worker / 2 workers: {one / two:.2f}"])


def shards(args: argparse.Namespace) -> None:
    """Bytes between workers in each solver pass, for the same text in more and more shards."""
    source, rows = corpora.find("prose", args.corpora, args.work), []
    settings = {"preset": "sklearn", "min_df": 2, "overwrite": True}
    for shard_size in args.shard_sizes:
        with _cluster(2) as client, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            traffic, job = _Traffic(client), (source, args.work / "model")
            predicted = lsa_dask.plan(*job, scheduler=client.scheduler.address, **settings)
            info = lsa_dask.fit(
                *job, shard_size=shard_size, scheduler=client.scheduler.address, progress=traffic, **settings
            ).info()
        per_pass = median(b - a for a, b in zip(traffic.sent[1:], traffic.sent[2:], strict=False))
        warned = sum("large graph" in str(warning.message) for warning in caught)
        megabytes = (f"{n / 1e6:.1f}" for n in (per_pass, predicted["traffic_bytes_per_pass"]))
        rows.append((info["counts"]["shards"], *megabytes, warned, f"{info['timings']['total']:.1f}"))
        shutil.rmtree(args.work / "model")
    show(table(rows, ["shards", "MB a pass", "predicted", "large-graph warnings", "seconds"], ">>>>>"))


def refresh(args: argparse.Namespace) -> None:
    """Prose ×10 gains 5% more documents."""
    lake, old, new = args.work / "lake", args.work / "old", args.work / "new"
    shutil.rmtree(lake, ignore_errors=True)
    shutil.copytree(corpora.find("prose:x10", args.corpora, args.work), lake)
    n = fit(lake, old, *X10, keep=True)["counts"]["documents"]
    more = pq.read_table(corpora.find("prose", args.corpora, args.work))
    more = more.take(list(range(0, len(more), 2)))
    more = more.set_column(0, "id", pa.array(range(n, n + len(more))))
    pq.write_table(more, lake / "part-new.parquet", row_group_size=4096, compression="zstd")
    pairs = [(fit(lake, new, *X10), fit(lake, new, "--from", old)) for _ in range(args.repeats)]
    fresh, refreshed = (median(run["seconds"] for run in runs) for runs in zip(*pairs, strict=True))
    first, second = pairs[0]
    error = worst_error(*(run["spectrum"]["singular_values"] for run in (second, first)))
    show(
        [
            f"fresh: {fresh:.1f} s, {first['convergence']['passes']} passes, {first['timings']}",
            f"--from: {refreshed:.1f} s, {second['convergence']['passes']} passes, {second['timings']}",
            f"{second['counts']['reused_shards']} of {second['counts']['shards']} shards reused",
            f"speed-up {fresh / refreshed:.2f}x; singular values differ by {error:.1e}",
        ]
    )
    for folder in (lake, old):
        shutil.rmtree(folder)


class _Traffic(Progress):
    """Reads the workers' counters whenever a pass begins."""

    def __init__(self, client: Client) -> None:
        self.client, self.sent = client, []

    def update(self, done: int, total: int | None, detail: str = "") -> None:
        if detail:
            counters = self.client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
            self.sent.append(sum(counters.values()))


@contextmanager
def _cluster(n_workers: int) -> Iterator[Client]:
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=n_workers, threads_per_worker=1, memory_limit="8GB", **loopback) as cluster:
        client = Client(cluster, set_as_default=False)
        yield client
        client.close()


@contextmanager
def _most_spilled(model: Path) -> Iterator[list[int]]:
    sizes, finished = [0], threading.Event()

    def watch() -> None:
        while not finished.wait(2):
            files = Location(model).files()
            sizes.append(sum(size for name, size in files.items() if "/spill/" in name))

    threading.Thread(target=watch, daemon=True).start()
    yield sizes
    finished.set()


def _text_bytes(file: Path) -> int:
    return pc.sum(pc.binary_length(pq.read_table(file, columns=["text"])["text"])).as_py()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    experiments = {each.__name__: each for each in (size, workers, shards, refresh)}
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--corpora", type=Path, action="append", required=True)
    parser.add_argument("--work", type=Path, required=True, help="keeps derived corpora; `size` needs 45 GB")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--documents", type=int, default=22_000_000, help="in the larger generated corpus")
    parser.add_argument("--shard-sizes", nargs="+", default=["16MB", "1MB", "12kB"])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    harness.compile_bytecode()
    experiments[args.experiment](args)


if __name__ == "__main__":
    main()
