"""The benchmark suite on a tiny corpus, so that it keeps working. Nothing here judges a time."""

import gzip
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from benchmarks import accuracy, call, corpora, debian, report
from benchmarks.__main__ import main
from benchmarks.cases import CASES, SOLVERS, Case, Job
from benchmarks.harness import Harness, Result, Run
from benchmarks.measure import measure
from lsa_dask import cli
from tests.acceptance.support import DEMO

# The sample has too few documents for k = 500, and the report's own tests open it in a browser.
SMALL = [
    case for case in CASES if case.corpus.startswith("newsgroups") and case.peers and case.feature != "k500"
]
# The randomized solvers are only roughly right.
ROUGH = ("scikit-learn randomized", "gensim")


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    pq.write_table(pyarrow.csv.read_csv(DEMO), folder / "newsgroups.parquet")
    return Harness([folder], tmp_path_factory.mktemp("work"))


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """Compiling every installed package only makes times fair."""
    monkeypatch.setattr("benchmarks.harness.compile_bytecode", lambda: None)


@pytest.fixture
def sample(harness):
    return harness.folders[0] / "newsgroups.parquet"


@pytest.mark.parametrize("case", SMALL, ids=lambda case: case.feature)
def test_our_job_and_its_peers_give_the_same_answer(case, harness, tmp_path, capsys):
    """In this process, since starting one for each job would take minutes."""
    results = {}
    for number, job in enumerate((*case.ours, *case.peers)):
        output = tmp_path / f"out-{number}"
        _, _, module, *arguments = harness.command(case, job, output)
        assert not (cli.run if module == "lsa_dask" else call.main)(arguments)
        values = case.measure.read(json.loads(capsys.readouterr().out), output)
        assert values
        results[job.name] = Result([Run(1, 1, values, {})], values=values)

    found = {job.name: report.accuracy(case, job, results) for job in (*case.ours, *case.peers)}
    ours, reference = case.ours[0].name, case.reference.name
    if case.measure.compare:
        assert found[ours] <= 1e-3
        for job in set(case.peers) - {case.reference}:
            assert found[job.name] <= (0.1 if case.measure is accuracy.SIGMA and job.name in ROUGH else 1e-3)
    else:
        assert found[ours] == pytest.approx(found[reference], rel=0.15)


def test_a_run_prints_ratios_saves_them_and_skips_a_missing_corpus(harness, tmp_path, capsys):
    options = ["--corpora", harness.folders[0], "--work", harness.work, "--json", tmp_path / "raw.json"]
    assert main(["run", "transform/newsgroups", "fit/books", "--repeats", "1", *map(str, options)]) == 0

    printed = capsys.readouterr().out
    raw = json.loads((tmp_path / "raw.json").read_text())["cases"]["transform/newsgroups"]
    ours, peer = (result["runs"][0]["seconds"] for result in raw.values())
    assert "fit/books is skipped. There is no books/" in printed
    assert f"| {peer / ours:.2f}× |" in printed.splitlines()[-1]


@pytest.mark.parametrize("in_process", [False, True])
def test_a_slow_peer_is_stopped_and_remembered(harness, tmp_path, in_process):
    def job(name, seconds):
        script = "import json, time, benchmarks.call as call\n"
        script += f"print(json.dumps(dict(seconds=call.timed(time.sleep, {seconds})[0])))"
        (tmp_path / f"{seconds}.py").write_text(script)
        return Job(name, str(tmp_path / f"{seconds}.py"))

    peers = job("quick", 0.02), job("slow", 1000)
    case = Case(
        f"sleep-{in_process}", "newsgroups", (job("ours", 0.01),), peers, accuracy.NOTHING, in_process
    )
    results = harness.run(case)

    assert results["slow"].stopped_after == 1.3 * results["quick"].seconds
    [row] = report.summary_rows(case, results)
    assert row[4] == "quick"
    assert replace(harness, reuse_peers=True).run(case)["quick"].runs == results["quick"].runs


def test_the_reference_is_stopped_only_once_its_values_are_known(harness, tmp_path):
    def job(name, value, seconds=0):
        told = {"seconds": 0.01, "spectrum": {"singular_values": [value]}}
        script = f"import json, time, benchmarks.call as call; call.timed(time.sleep, {seconds})\n"
        (tmp_path / f"{value}.py").write_text(script + f"print(json.dumps({told}))")
        return Job(name, str(tmp_path / f"{value}.py"))

    peers = job("rough", 3), job(SOLVERS["arpack"], 2, seconds=0.3)
    case = Case("reference", "newsgroups", (job("ours", 2.5),), peers, in_process=True)
    for stopped in (False, True):
        results = harness.run(case)
        assert bool(results[SOLVERS["arpack"]].stopped_after) == stopped
        assert report.accuracy(case, case.ours[0], results) == 0.25


def test_a_failure_is_reported_and_the_rest_still_runs(harness):
    jobs = Job("broken", "-m no_such_module"), Job("whole", "-c pass")
    case = Case("failing", "newsgroups", jobs, measure=accuracy.NOTHING)
    results = harness.run(case)
    assert "no_such_module" in results["broken"].failure and results["whole"].runs
    assert report.summary_rows(case, results)[0][2] == "failed"


def test_each_stage_is_set_beside_its_limit(harness, capsys):
    assert main(["limits", "newsgroups", "--corpora", str(harness.folders[0]), "--repeats", "1"]) == 0
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if "×" in line]
    *stages, whole = (float(row[1]) for row in rows)
    assert len(stages) == 7 and sum(stages) == pytest.approx(whole, abs=0.05)


def test_the_exactness_check_passes(sample, capsys):
    assert main(["exact", str(sample), "-k", "10"]) == 0
    assert capsys.readouterr().out.count("yes") == 4


@pytest.mark.parametrize("form", corpora.FORMATS)
def test_each_format_holds_the_same_corpus(fit, sample, tmp_path, form):
    converted = corpora.find(f"newsgroups:{form}", [sample.parent], tmp_path)
    np.testing.assert_allclose(
        fit(converted, k=5, lines=form == "txt").values, fit(sample, k=5).values, rtol=1e-3
    )


def test_a_repeated_corpus_has_fresh_ids(sample, tmp_path):
    table = pq.read_table(corpora.find("newsgroups:x10", [sample.parent], tmp_path))
    assert table["id"].to_pylist() == list(range(3000))
    assert table["text"].to_pylist() == pq.read_table(sample)["text"].to_pylist() * 10


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="needs dpkg-deb")
def test_a_corpus_is_cut_from_a_package(tmp_path):
    control = b"Package: made\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: a test\n"
    files = {
        "DEBIAN/control": control,
        "usr/a.html": b"<style>p {}</style><p>Salt &amp; pepper</p>",
        "usr/b.dict.dz": gzip.compress(b"too short\nthree words here\nthree  words here\n"),
    }
    for name, data in files.items():
        (tmp_path / "root" / name).parent.mkdir(0o755, parents=True, exist_ok=True)
        (tmp_path / "root" / name).write_bytes(data)
    subprocess.run(["dpkg-deb", "-b", tmp_path / "root", tmp_path / "made_1.deb"], check=True)

    debian.write(debian.short_lines(debian.texts(["made"], tmp_path)), tmp_path / "short")
    assert pq.read_table(tmp_path / "short")["text"].to_pylist() == ["Salt & pepper", "three words here"]


def test_peak_memory_is_the_childs_own():
    small, large = (measure([sys.executable, "-c", f"x = b'x' * {size}"]) for size in (1, 200_000_000))
    assert small.peak_bytes < 50_000_000 < 200_000_000 < large.peak_bytes
