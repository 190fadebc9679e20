import pytest

import lsa_dask
from tests.cli.conftest import cli  # noqa: F401
from tests.mining.support import FIT, planted


@pytest.fixture(scope="session")
def corpus():
    return planted()


@pytest.fixture(scope="session")
def model(corpus, tmp_path_factory):
    """Of several parts, with a few rows that have no term."""
    return lsa_dask.fit(corpus, tmp_path_factory.mktemp("mining") / "model", **FIT, shard_size="40kB")


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    return {
        "topics": model.topics(6, folder / "topics"),
        "clusters": model.cluster(6, folder / "clusters"),
        "classes": model.discriminant("theme", folder / "classes", test="split=test"),
    }
