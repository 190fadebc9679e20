import pyarrow as pa
import pytest

import lsa_dask
from tests.cli.conftest import cli  # noqa: F401
from tests.retrieval.oracle import PLAIN, Oracle, make_texts


@pytest.fixture(scope="session")
def texts():
    return make_texts(400, seed=0)


@pytest.fixture(scope="session")
def oracle(texts):
    return Oracle(texts, k=7)


@pytest.fixture(scope="session")
def model(texts, tmp_path_factory):
    table = pa.table({"id": range(len(texts)), "text": texts})
    return lsa_dask.fit(table, tmp_path_factory.mktemp("model"), k=7, shard_size="8kB", **PLAIN)


@pytest.fixture
def fit(tmp_path_factory):
    """Fit texts, with the ids 0, 1, ... unless `columns` has others."""

    def call(texts, columns=None, **settings):
        table = pa.table({"id": range(len(texts)), "text": texts} | (columns or {}))
        return lsa_dask.fit(table, tmp_path_factory.mktemp("model"), **settings)

    return call
