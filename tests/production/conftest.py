import pytest

from lsa_dask.corpus import formats
from tests.production.support import write_day


@pytest.fixture
def lake(tmp_path):
    """Days 1 to 4, of 150 documents each."""
    for day in range(1, 5):
        write_day(tmp_path / "lake", day)
    return tmp_path / "lake"


@pytest.fixture
def parsed(monkeypatch):
    """Called, it gives the folders of the files whose rows were read since the last call."""
    folders, read = set(), formats.read

    def recording(files, pieces, work):
        folders.update(file.location.parent.name for file in files)
        return read(files, pieces, work)

    def taken():
        found = sorted(name.removeprefix("date=2025-01-") for name in folders)
        folders.clear()
        return found

    monkeypatch.setattr(formats, "read", recording)
    return taken
