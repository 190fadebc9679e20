"""A stand-in for a fit: every file of version v holds the value v, and sizes differ between versions."""

import pyarrow as pa

from lsa_dask.storage import claim, read_manifest, read_table, write_table

NAMES = ["documents/part-0.parquet", "documents/part-1.parquet", "terms/day=2027-01-01/part-0.parquet"]


def table(version):
    return pa.table({"version": [version] * version, "row": range(version)})


def shard(version):
    return f"state/counts/{version:032x}.parquet"


def prepare(out, version):
    staged = [out.stage(name) for name in [*NAMES, "spectrum.parquet"]]
    for location in [*(file.location for file in staged), out.location / shard(version)]:
        write_table(location, table(version))
    (out.work / "solver.json").write_json(version)
    return {"version": version}, staged, [shard(version)]


def fit(folder, version):
    with claim(folder, "model") as out:
        return out.commit(*prepare(out, version))


def in_view(folder):
    """The version in each file that a reader's glob would find."""
    names = [name for name in folder.files() if name.endswith(".parquet") and not name.startswith("state/")]
    return [read_table(folder / name)["version"][0].as_py() for name in names]


def assert_tidy(folder, version, others=()):
    manifest = read_manifest(folder, "model")
    assert manifest["version"] == version
    assert set(folder.files()) == {*manifest["files"], "manifest.json", "_lsa-dask.model", *others}
    assert in_view(folder) == [version] * 4
    if folder.is_local:
        assert "_running" not in folder.children()
