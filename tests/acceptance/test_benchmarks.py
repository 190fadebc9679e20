"""The benchmark harness on a tiny corpus, so that it keeps working. Nothing here judges a time."""

import re
import sys

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from benchmarks import corpora, harness, report
from benchmarks.__main__ import main
from benchmarks.cases import ARPACK, CASES, Case
from benchmarks.measure import measure
from tests.acceptance.support import DEMO


@pytest.fixture
def prose(tmp_path):
    pq.write_table(pyarrow.csv.read_csv(DEMO), tmp_path / "prose.parquet")
    return tmp_path / "prose.parquet"


@pytest.mark.parametrize("name", ["fit/prose", "ngrams/prose", "sentences/prose", "window/prose"])
def test_our_job_and_its_peer_factor_the_same_matrix(prose, tmp_path, name):
    whole = next(case for case in CASES if case.name == name)
    case = Case(name, whole.ours[:1], tuple(job for job in whole.peers if job.name == ARPACK))

    results = harness.run_case(case, [prose.parent], tmp_path, repeats=1, cold=False)

    ours, peer = (result.runs[0] for result in results.values())
    assert len(peer.singular_values) == 100
    assert report.worst_error(ours.singular_values, peer.singular_values) <= 1e-3
    assert re.search(rf"{ARPACK} .* 1\.00x +100%", "\n".join(report.describe(case, results)))


def test_the_exactness_check_passes(prose, capsys):
    assert main(["exact", str(prose), "-k", "10"]) == 0
    assert capsys.readouterr().out.count("yes") == 4


@pytest.mark.parametrize("form", corpora.FORMATS)
def test_each_format_holds_the_same_corpus(fit, prose, tmp_path, form):
    converted = corpora.find(f"prose:{form}", [prose.parent], tmp_path)
    np.testing.assert_allclose(
        fit(converted, k=5, lines=form == "txt").values, fit(prose, k=5).values, rtol=1e-3
    )


def test_a_repeated_corpus_has_fresh_ids(prose, tmp_path):
    table = pq.read_table(corpora.find("prose:x10", [prose.parent], tmp_path))
    assert table["id"].to_pylist() == list(range(3000))
    assert table["text"].to_pylist() == pq.read_table(prose)["text"].to_pylist() * 10


def test_peak_memory_is_the_childs_own():
    small, large = (measure([sys.executable, "-c", f"x = b'x' * {size}"]) for size in (1, 200_000_000))
    assert small.peak_bytes < 50_000_000 < 200_000_000 < large.peak_bytes
