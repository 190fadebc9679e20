"""jobs/nightly.py, over its sample lake."""

import json

import pyarrow.parquet as pq

import lsa_dask
from jobs import nightly, sample_lake
from lsa_dask.storage import Location
from tests.acceptance.support import ROOT, snapshot


def test_ten_nights_with_some_missed(tmp_path, parsed):
    lake, root = tmp_path / "lake", tmp_path / "root"

    def night(day):
        assert nightly.main([str(lake), str(root), f"--date=2025-01-{day:02}", "--refresh-days=4"]) == 0
        return json.loads((root / "current.json").read_text())

    for day in range(1, 11):
        sample_lake.write_day(lake, day)
        if day in (3, 5):
            continue
        current = night(day)
        if day == 4:
            assert parsed() == ["03", "04"]
        parsed()
        assert current["date"] == f"2025-01-{1 if day < 6 else 6 if day < 10 else 10:02}"
        assert len(pq.read_table(root / current["vectors"] / "documents")) == 250 + 5 * day
    assert lsa_dask.load(root / current["model"]).info()["refresh"]["compatible"]
    assert sorted(path.name for path in (root / "models").iterdir()) == ["2025-01-06", "2025-01-10"]
    before = snapshot(root / "models")
    assert night(10) == night(2) == current and snapshot(root / "models") == before and parsed() == []


def test_an_incompatible_model_waits_while_the_old_one_serves(tmp_path, s3, caplog):
    lake, config = tmp_path / "lake", tmp_path / "job.toml"
    root = Location(f"{s3.url}/lsa", s3.storage_options)
    options = "".join(
        f'{name} = "{s3.storage_options[name]}"\n' for name in ("key", "secret", "endpoint_url")
    )
    options += 'client_kwargs = {region_name = "eu-west-1"}'

    def night(day, settings, *more):
        config.write_text(
            f"{settings}\n{(ROOT / 'jobs/nightly.toml').read_text()}[storage_options]\n{options}"
        )
        return nightly.main([str(lake), str(root), f"--date=2025-01-0{day}", f"--config={config}", *more])

    sample_lake.write_day(lake, 1)
    assert night(1, "") == 0
    sample_lake.write_day(lake, 8)
    assert night(8, 'scaling = "unit"') == 2 and "--retrained" in caplog.text
    current = (root / "current.json").read_json()
    assert current["date"] == "2025-01-01"
    assert (root / current["vectors"] / "manifest.json").read_json()["counts"]["total_documents"] == 260
    assert night(8, 'scaling = "unit"', "--retrained") == 0
    assert (root / "current.json").read_json()["date"] == "2025-01-08"
