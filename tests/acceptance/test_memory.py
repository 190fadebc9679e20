"""Peak RSS of the whole process against --memory."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.acceptance.support import DEMO, Written, measured_fit, write_corpus

BUDGET = 600_000_000


@pytest.fixture(autouse=True)
def compiled_kernels(fit):
    """The processes that are measured should find the kernels in the cache."""
    fit(DEMO, k=5)


def texts_of(numbers):
    """A text for each row of word numbers."""
    words = pc.binary_join_element_wise("w", pa.array(numbers.ravel()).cast(pa.string()), "")
    offsets = np.arange(0, numbers.size + 1, numbers.shape[1], dtype=np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, words), " ")


def fit_within_budget(folder, numbers, *flags):
    source = write_corpus(folder / "in", texts_of(numbers))
    done = measured_fit(source, "-o", folder / "model", "--memory", BUDGET, "--workers", 2, *flags)
    assert done.status == 0, done.stderr
    assert done.peak_bytes <= BUDGET
    return Written(folder / "model")


def test_half_a_million_terms_at_k_300_fit_the_budget_or_are_refused(tmp_path):
    source = write_corpus(tmp_path / "in", texts_of(np.arange(500_000).reshape(1000, 500)))

    done = measured_fit(source, "-o", tmp_path / "model", "--min-df", 1, "-k", 300, "--memory", BUDGET)

    assert done.peak_bytes <= BUDGET
    if done.status:
        assert done.status == 2, done.stderr
        assert "--memory" in done.stderr
        assert "solve: done" not in done.stderr
    else:
        # The rows are orthonormal, so one singular value is repeated a thousand times.
        np.testing.assert_allclose(Written(tmp_path / "model").values, np.ones(300), rtol=1e-3)


def test_twenty_documents_of_many_terms_need_little(tmp_path):
    found = fit_within_budget(tmp_path, np.arange(200_000).reshape(20, -1), "--min-df", 1)
    assert found.manifest["counts"]["terms"] == 200_000
    assert found.manifest["k"] == 20
    assert found.manifest["convergence"]["block"] <= 20


@pytest.mark.parametrize("times", [1, 10])
def test_ten_times_the_documents_fit_the_same_budget(tmp_path, times):
    numbers = np.random.default_rng(0).zipf(1.2, (40_000, 50)) % 3000
    found = fit_within_budget(tmp_path, np.tile(numbers, (times, 1)), "-k", 20, "--tol", 1e-2)
    assert len(found.documents) == 40_000 * times
    assert found.manifest["counts"]["terms"] == 3000


def test_a_million_words_used_once_are_merged_within_the_budget(tmp_path):
    rows = np.arange(1_000_000)
    found = fit_within_budget(tmp_path, np.column_stack([rows + 100, rows % 7, rows % 11 + 7]), "-k", 3)
    assert found.manifest["counts"]["terms"] == 18
    assert found.manifest["counts"]["dropped_terms"]["min_df"] == 1_000_000
