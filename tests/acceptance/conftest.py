import itertools

import pytest

import lsa_dask
from tests.acceptance.support import Written


@pytest.fixture
def fit(tmp_path):
    """Fit through the API, each time into a new folder, and read the result back from its files."""
    numbers = itertools.count()

    def run(source, **settings):
        folder = tmp_path / f"model-{next(numbers)}"
        return Written(folder, lsa_dask.fit(source, folder, **settings))

    return run
