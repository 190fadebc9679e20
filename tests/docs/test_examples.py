"""Runs each page's examples in order, in a scratch copy of a checkout's samples.

| block | what happens |
| --- | --- |
| `sh`, `python` | it is run; a page's Python blocks share their names |
| the same, starting with `# Needs ...` | it cannot run here, so it is only parsed |
| `toml` | it is checked as a job file |
| `text` or `toml` starting with `# NAME.EXT` | it is saved under that name |

`s3://my-bucket` stands for a bucket on the local S3 server.
"""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from lsa_dask import cli
from lsa_dask.cli.app import parser
from lsa_dask.cli.options import given_settings
from lsa_dask.settings import resolve
from tests.acceptance.support import ROOT
from tests.docs.pages import PAGES, blocks

BUCKET = "s3://my-bucket"
MARK = "# Needs "


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("cluster_configs", "data_samples", "docs", "jobs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DASK_SCHEDULER_ADDRESS", raising=False)


@pytest.fixture
def bucket(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    # A cached file system keeps the environment that it was made in.
    s3.fs.clear_instance_cache()
    yield s3.url
    s3.fs.clear_instance_cache()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_examples_run(page, checkout, request):
    names = {"__name__": "__main__"}
    for line, language, code in blocks(page):
        place, runs = f"{page}:{line}", not code.startswith(MARK)
        if runs and language in ("sh", "python"):
            assert "://" not in code.replace(BUCKET, ""), f"{place}: start the block with '{MARK}...'"
            if BUCKET in code:
                code = code.replace(BUCKET, request.getfixturevalue("bucket"))
        if language == "sh":
            for words in commands(code):
                (run if runs else parse)(words, place)
        elif language == "python":
            program = compile("\n" * line + code, ROOT / page, "exec")
            if runs:
                exec(program, names)
        else:
            assert language in ("toml", "text", "json", ""), f"{place}: nothing checks a {language} block"
            named = re.match(r"# ([\w-]+\.\w+)\n", code)
            file = Path(named[1] if named else "block")
            file.write_text(code, encoding="utf-8")
            if language == "toml":
                resolve({}, file)


def commands(script):
    parts = re.split(r"\n| && ", script.replace("\\\n", " "))
    return [words for part in parts if (words := shlex.split(part, comments=True))]


def run(words, place):
    """In this process, since starting one for each command would take minutes."""
    match words:
        case ["lsa-dask", *arguments]:
            assert cli.run(arguments) == 0, f"{place}: {shlex.join(words)}"
        case ["python", script, *_] if script.startswith("jobs/"):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(sys, "argv", words[1:])
                assert not runpy.run_path(script)["main"](), f"{place}: {shlex.join(words)}"
        case _:
            pytest.fail(f"{place}: cannot run {shlex.join(words)}. Start the block with '{MARK}...'")


def parse(words, place):
    if words[0] == "lsa-dask":
        resolve(given_settings(parser().parse_args(words[1:])))
