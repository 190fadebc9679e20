import pytest

from lsa_dask import Settings
from lsa_dask.runtime import start


@pytest.fixture
def runtime():
    with start(Settings(workers=2)) as runtime:
        yield runtime
