import csv
from pathlib import Path

import pytest

DEMO = Path(__file__).resolve().parents[2] / "data_samples" / "demo.csv"


@pytest.fixture(scope="session")
def demo():
    with DEMO.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def texts(demo):
    return [row["text"] for row in demo]


@pytest.fixture(scope="session")
def labels(demo):
    return [row["label"] for row in demo]


@pytest.fixture
def never_computes():
    """A context in which any Dask computation fails the test."""
    import dask

    return lambda: dask.config.set(scheduler=lambda *_, **__: pytest.fail("a lazy call computed"))
