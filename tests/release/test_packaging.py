"""What is built, and what it asks for. `make check-install` installs it."""

import ast
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import lsa_dask
from lsa_dask import cli, extras
from tests.acceptance.support import BANKS, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LITTER = [
    "cluster_configs/certs/dask.key",
    "reviews.csv",
    "model/manifest.json",
    "lsa_dask/__pycache__/a.nbi",
]


def files_in(folder):
    found = (path for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path.relative_to(ROOT).as_posix() for path in found if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """Built in a copy of the checkout, with what a user of it leaves there."""
    copy = tmp_path_factory.mktemp("dist") / "checkout"
    skipped = shutil.ignore_patterns(".git", ".venv", ".*_cache", ".hypothesis", "__pycache__", "dist", "out")
    shutil.copytree(ROOT, copy, ignore=skipped)
    for name in LITTER:
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).write_text("private")
    subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=copy, check=True, capture_output=True)
    return copy / "dist"


def test_the_wheel_holds_the_whole_package_and_nothing_else(dist):
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files_in("lsa_dask")
        scripts = wheel.read(f"lsa_dask-{lsa_dask.__version__}.dist-info/entry_points.txt")
    assert b"lsa-dask = lsa_dask.cli:main" in scripts


def test_the_sdist_holds_the_project_and_no_keys_or_data_of_its_user(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert not names & set(LITTER)
    assert names >= {"Makefile", "CHANGELOG.md", "cluster_configs/make-certs.sh", "jobs/demo.toml"}
    assert names >= set().union(*map(files_in, ["lsa_dask", "docs", "data_samples", "tests"]))


def test_every_imported_library_is_declared():
    modules = set()
    for file in ROOT.glob("lsa_dask/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                modules |= {name.partition(".")[0] for name in names}
    modules -= {"lsa_dask", *sys.stdlib_module_names, *(module for module, _ in extras.EXTRAS.values())}
    # Each of these comes with a declared library, which chooses its version.
    modules -= {"distributed", "llvmlite", "markupsafe"}
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}
    homes = packages_distributions()
    assert {m for m in modules if not declared & set(map(canonicalize_name, homes[m]))} == set()


@pytest.mark.parametrize("extra", extras.EXTRAS)
def test_a_missing_extra_gives_the_command_that_installs_it(extra, monkeypatch):
    extras.require(extra, "This")
    monkeypatch.setitem(sys.modules, extras.EXTRAS[extra][0], None)
    with pytest.raises(ImportError) as raised:
        extras.require(extra, "This")
    [requirement] = PROJECT["optional-dependencies"][extra]
    assert str(raised.value).endswith(f"pip install '{requirement}'")


def test_without_the_report_extra_only_drawing_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    model = lsa_dask.fit(BANKS, tmp_path / "model", k=2)
    assert model.id in model._repr_html_()
    assert cli.run(["report", model.path, "-o", str(tmp_path / "page.html")]) == 2
    assert "pip install 'vl-convert-python" in capsys.readouterr().err
    with pytest.raises(extras.MissingExtra):
        model.plot_spectrum().save(tmp_path / "spectrum.png")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
