"""The analyses, with the model, their inputs and their outputs on S3 and credentials in a job file."""

import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.mining.support import assert_same, planted


def unplaced(frame):
    return frame.drop(columns="folder", errors="ignore")


@pytest.mark.parametrize("on_workers", [False, True])
def test_commands_match_local_ones_and_leak_nothing(cli, s3, tmp_path, request, on_workers):  # noqa: F811
    corpus, here = planted(rows=240), tmp_path / "here"
    here.mkdir()
    corpus[:200].to_parquet(here / "old.parquet")
    corpus[150:].to_parquet(here / "new.parquet")
    corpus[["id", "theme"]][:200].to_csv(here / "labels.csv", index=False)
    (here / "queries.txt").write_text("t0w0 c1\nt3w1\n")
    assert cli("fit", here / "old.parquet", "-o", here / "model", "-k", 8, "--shard-size", "10kB").status == 0
    s3.fs.put(f"{here}/", s3.name, recursive=True)
    options = {name: s3.storage_options[name] for name in ("key", "secret", "endpoint_url")}
    lines = [f"storage_options.{name} = {json.dumps(value)}" for name, value in options.items()]
    lines += ['storage_options.client_kwargs.region_name = "eu-west-1"']
    if on_workers:
        lines += [f'scheduler = "{request.getfixturevalue("client").scheduler.address}"']
    (tmp_path / "job.toml").write_text("\n".join(lines))

    said = []

    def both(line):
        for root, more in ((here, []), (s3.url, ["--config", "job.toml"])):
            said.append(cli(*(word.replace("@", f"{root}/") for word in line.split()), "--json", *more))
        return [each.json for each in said[-2:]]

    for line in (
        "topics @model -n 4 -o @topics",
        "topics @model --from @topics -o @topics --overwrite",
        "cluster @model -n 4 -o @clusters",
        "discriminant @model --labels @labels.csv --label theme -o @classes",
        "transform @model @new.parquet -o @out --with @topics --with @clusters --with @classes",
        "search @model --queries @queries.txt -o @hits.parquet --in @out",
    ):
        both(line)
    for name in (*(f"{n}/documents" for n in ("topics", "clusters", "classes", "out")), "hits.parquet"):
        remote = pq.read_table(f"{s3.name}/{name}", filesystem=s3.fs).to_pandas()
        assert_same(unplaced(remote), unplaced(pd.read_parquet(here / name)), atol=1e-3)
    for line in ("search @model t1w0 --in @out", "similar @model --term t1w0", "similar @model --doc 1003"):
        local, remote = (unplaced(pd.DataFrame(hits)) for hits in both(line))
        assert len(local) == 10
        assert_same(remote, local, atol=1e-5)

    stored = b"".join(s3.fs.cat(s3.name, recursive=True, on_error="omit").values())
    for secret in (options["key"], options["secret"]):
        assert secret not in str(said) and secret.encode() not in stored
