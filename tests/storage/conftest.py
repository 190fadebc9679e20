import pytest

from lsa_dask.storage import Location, lease


@pytest.fixture(params=["local", "s3"])
def root(request, tmp_path):
    """A folder that does not exist yet, with an awkward name, on each kind of store."""
    if request.param == "local":
        return Location(tmp_path / "my [1] *.é")
    s3 = request.getfixturevalue("s3")
    return Location(f"{s3.url}/my [1] *.é", s3.storage_options)


@pytest.fixture(autouse=True)
def short_leases(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)
