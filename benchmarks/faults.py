"""Breaks real jobs, and checks what they leave and what their reruns give. Exits 1 at the first miss.

    python -m benchmarks.faults [FAULT...] [--kills 20] [--seed 0] [--documents 6000]

Needs Linux and the `test` extra; the full disks need root, and the S3 faults MinIO (.ci/install-s3).
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import lsa_dask
from lsa_dask.runtime import Progress
from lsa_dask.settings import flag
from lsa_dask.storage import Location
from tests.production.support import At, write_day, written
from tests.s3_server import SECRET, Bucket, Server, find_minio

K, OLD_K, SHARD_SIZE = 24, 4, "200kB"
STAGES = ("plan", "parse", "vocabulary", "weights", "matrix", "solve", "axes", "terms", "documents")


class Trial:
    """A lake, the model that it should give, and jobs on it. With a bucket, their outputs are there."""

    def __init__(self, work: Path, n_documents: int, bucket: Bucket | None = None, seed: int = 0) -> None:
        self.seed = seed
        self.work, self.lake, self.bucket = work, work / "lake", bucket
        self.root = bucket.url if bucket else str(work)
        self.options = bucket.storage_options if bucket else None
        for day in range(1, 13):
            write_day(self.lake, day, n_documents // 12, n_words=6000)

    @cached_property
    def right(self) -> lsa_dask.Model:
        return self.fit(self.work / "right")

    def fit(self, output: str | Path, k: int = K, **settings) -> lsa_dask.Model:
        settings = {"shard_size": SHARD_SIZE, "storage_options": self.options, "id": "none"} | settings
        return lsa_dask.fit(self.lake, output, k, **settings)

    def command(self, output: str | Path, *more: str) -> list:
        return ["fit", self.lake, "-o", output, "-k", K, "--shard-size", SHARD_SIZE, "--id", "none", *more]

    def start(self, arguments: list, stderr: int = subprocess.PIPE) -> subprocess.Popen:
        environment = os.environ | (self.bucket.environment if self.bucket else {})
        command = [sys.executable, "-m", "lsa_dask", *map(str, arguments)]
        return subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, stderr=stderr)

    def pace(self, arguments: list) -> list[float]:
        """The seconds from each line of an undisturbed job's progress to the next, and then to its result."""
        with self.start(arguments, stderr=subprocess.STDOUT) as job:
            lines = [(time.monotonic(), line) for line in job.stdout]
        assert job.returncode == 0, lines
        result = next(i for i, (_, line) in enumerate(lines) if line.startswith("Model"))
        return np.diff([moment for moment, _ in lines[: result + 1]]).tolist()

    def kill(self, arguments: list, pace: list[float], rng: random.Random) -> None:
        """SIGKILL at a random moment of a random stage, so that short stages get their share."""
        stage = len(pace) - 1 if rng.random() < 0.25 else rng.randrange(len(pace))  # the last is the commit
        with self.start(arguments) as job:
            for _ in range(stage + 1):
                job.stderr.readline()
            time.sleep(rng.uniform(0, pace[stage]))
            job.kill()

    def check(self, model: lsa_dask.Model, wanted: lsa_dask.Model | None = None) -> None:
        """Bit for bit the right model, in a folder that holds nothing else."""
        wanted = wanted or self.right
        for folder in ("documents", "terms"):
            np.testing.assert_equal(written(model, folder), written(wanted, folder))
        assert set(model.stored.folder.files()) == {
            *model.info()["files"],
            "manifest.json",
            "_lsa-dask.model",
        }

    def state(self, output: str | Path, old: lsa_dask.Model | None) -> str:
        """What a reader finds after a fault: no model, or a whole one."""
        try:
            model = lsa_dask.load(output, self.options)
        except lsa_dask.InputError as error:
            assert not old and "incomplete" in str(error), error
            return "incomplete"
        is_old = old and model.id == old.id
        for folder in ("documents", "terms"):
            np.testing.assert_equal(written(model, folder), written(old if is_old else self.right, folder))
        return "the old model" if is_old else "the new model"


def kill_driver(trial: Trial, kills: int, overwrite: bool) -> str:
    old = trial.fit(trial.work / "old", OLD_K, snippet=0) if overwrite else None
    more, rng, seen = ["--overwrite"] * overwrite, random.Random(trial.seed), Counter()
    pace = trial.pace(trial.command(f"{trial.root}/timed"))
    for number in range(kills):
        output = f"{trial.root}/killed-{number}"
        if old:
            trial.fit(output, OLD_K, snippet=0)
        trial.kill(trial.command(output, *more), pace, rng)
        swapping = (Location(output, trial.options) / "_running/journal.json").exists()
        seen[trial.state(output, old) + " in mid-swap" * swapping] += 1
        trial.check(trial.fit(output, overwrite=overwrite))
    return f"{kills} kills left {dict(seen)}; each rerun was identical"


def kill_transform(trial: Trial, kills: int) -> str:
    model, rng, seen = trial.right, random.Random(trial.seed), Counter()
    pace = trial.pace(["transform", model.path, trial.lake, "-o", trial.work / "whole"])
    whole = pq.read_table(trial.work / "whole/documents")
    for number in range(kills):
        output = trial.work / f"killed-{number}"
        first = model.transform(trial.lake / "date=2025-01-01", output)
        trial.kill(["transform", model.path, trial.lake, "-o", output], pace, rng)
        added = model.transform(trial.lake, output)["counts"]["documents"]
        assert added in (0, len(whole) - first["counts"]["documents"])
        assert pq.read_table(output / "documents") == whole
        seen["the first day" if added else "all days"] += 1
    return f"{kills} kills left {dict(seen)}; each rerun was identical"


def kill_workers(trial: Trial, stages: tuple[str, ...] = STAGES) -> str:
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    loopback |= {"worker_dashboard_address": "127.0.0.1:0", "local_directory": str(trial.work)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="2GiB", **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        fit = partial(trial.fit, scheduler=cluster.scheduler_address)
        wanted = fit(f"{trial.root}/undisturbed")
        for number, stage in enumerate(stages):
            client.wait_for_workers(2, timeout=60)
            victim = sorted(client.run(os.getpid).values())[number % 2]
            # Once the stage's first graph is on its way; the solver is left to make some passes.
            after = {"plan": None, "solve": 3}.get(stage, 0)
            progress = At(stage, partial(os.kill, victim, signal.SIGKILL), after)
            trial.check(fit(f"{trial.root}/{stage}", progress=progress), wanted)
            assert progress.fired, stage
    return f"a worker killed in each of {', '.join(stages)}: each job finished, with identical vectors"


@contextmanager
def small_disk(folder: Path) -> Iterator[Callable[[int], None]]:
    """Gives a function that leaves so many bytes free."""

    def leave(nbytes: int) -> None:
        disk = os.statvfs(folder)
        used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
        subprocess.run(["mount", "-o", f"remount,size={used + nbytes}", folder], check=True)

    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], check=True)
    try:
        yield leave
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fails_cleanly(trial: Trial, arguments: list, cause: str) -> str:
    with trial.start([*arguments, "-q"]) as job:
        message = job.stderr.read()
    assert job.returncode == 1 and cause in message and message.count("\n") == 1, message
    assert SECRET not in message
    return message.strip()


def fill_output(trial: Trial, shares: tuple[float, ...] = (0.02, 0.2, 0.4, 0.6, 0.8, 0.97)) -> str:
    size = sum(trial.right.info()["files"].values())
    # With another snippet length the two models share no file.
    old = trial.fit(trial.work / "old", OLD_K, snippet=0)
    with small_disk(trial.work / "disk") as leave:
        for share in shares:
            for earlier in (None, old):
                output = trial.work / f"disk/{share}-{bool(earlier)}"
                if earlier:
                    trial.fit(output, OLD_K, snippet=0)
                leave(int(share * size))
                fails_cleanly(trial, trial.command(output, "--overwrite"), "space")
                assert trial.state(output, earlier) != "the new model"
                leave(10 * size)
                trial.check(trial.fit(output, overwrite=True))
    return f"{2 * len(shares)} jobs ran out of room, and said so; each rerun was identical"


def fill_spill(trial: Trial) -> str:
    tight = {"ngrams": 3, "min_df": 1, "workers": 1, "memory": "410MB"}  # too many terms for this budget
    disk, output = trial.work / "disk", trial.work / "model"
    old, wanted = trial.fit(trial.work / "old", OLD_K), trial.fit(trial.work / "right", **tight)
    trial.fit(output, OLD_K)
    with small_disk(disk) as leave:
        leave(1 << 20)
        more = [
            *(f"{flag(name)}={value}" for name, value in tight.items()),
            "--work-dir",
            disk,
            "--overwrite",
        ]
        message = fails_cleanly(trial, trial.command(output, *more), "space")
        assert trial.state(output, old) == "the old model" and not any(disk.iterdir())
        leave(4 << 30)
        trial.check(trial.fit(output, work_dir=disk, overwrite=True, **tight), wanted)
    return f"the job said {message!r}; the rerun was identical"


def stop_s3(trial: Trial, stages: tuple[str, ...] = ("parse", "weights", "documents", "commit")) -> str:
    for stage in stages:
        output, back = f"{trial.root}/{stage}", threading.Timer(3, trial.bucket.start)
        trial.fit(output, OLD_K, snippet=0)

        def stop(back: threading.Timer = back) -> None:
            trial.bucket.stop()
            back.start()

        progress = _InSwap(output, trial, stop) if stage == "commit" else At(stage, stop, after=0)
        model = trial.fit(output, overwrite=True, progress=progress)
        back.join()
        trial.check(model)
    return f"S3 killed for 3 s in each of {', '.join(stages)}: each job finished, with identical vectors"


def lose_s3(trial: Trial) -> str:
    """The store stays down until the job has given up."""
    old, output = trial.fit(trial.work / "old", OLD_K, snippet=0), f"{trial.root}/model"
    trial.fit(output, OLD_K, snippet=0)
    with trial.start(trial.command(output, "--overwrite")) as job:
        next(line for line in job.stderr if "vocabulary" in line)
        trial.bucket.stop()
        started, log = time.monotonic(), job.stderr.read()
    seconds = time.monotonic() - started
    assert job.returncode == 1 and "unreachable" in log and "Traceback" not in log and SECRET not in log, log
    trial.bucket.start()
    assert trial.state(output, old) == "the old model"
    trial.check(model := trial.fit(output, overwrite=True))
    counts = model.info()["counts"]
    assert counts["reused_shards"] == counts["shards"]
    return f"the job gave up after {seconds:.0f} s; the rerun reused every shard, and was identical"


class _InSwap(Progress):
    """Calls `action` once the commit's journal is there."""

    def __init__(self, output: str, trial: Trial, action) -> None:
        self.journal, self.action = Location(output, trial.options) / "_running/journal.json", action

    def begin(self, stage: str) -> None:
        if stage == "documents":
            threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self.journal.exists():
            time.sleep(0.002)
        self.action()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="as named in the output; all by default")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--documents", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0, help="chooses the moments of the kills")
    args = parser.parse_args()
    faults = {
        "workers": kill_workers,
        "new": partial(kill_driver, kills=args.kills, overwrite=False),
        "overwrite": partial(kill_driver, kills=args.kills, overwrite=True),
        "transform": partial(kill_transform, kills=args.kills),
        "full-output": fill_output,
        "full-spill": fill_spill,
        "s3-overwrite": partial(kill_driver, kills=args.kills, overwrite=True),
        "s3-stopped": stop_s3,
        "s3-lost": lose_s3,
    }
    if set(args.faults) - set(faults):
        parser.error(f"the faults are {', '.join(faults)}")
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    for name in args.faults or faults:
        with tempfile.TemporaryDirectory() as folder:
            work, server = Path(folder), None
            try:
                if name.startswith("s3-"):
                    server = Server(find_minio() or sys.exit("Run .ci/install-s3."), work)
                    server.start()
                outcome = faults[name](Trial(work, args.documents, server and Bucket(server), args.seed))
                print(f"{name}: {outcome}", flush=True)
            finally:
                if server:
                    server.stop()


if __name__ == "__main__":
    main()
