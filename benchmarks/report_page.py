"""The report's build time, memory, size and opening time: `python -m benchmarks.report_page MODEL`."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import chromium, harness
from lsa_dask.cli.terminal import show, table


def build(model: str, page: Path, memory: str | None) -> tuple[float, int]:
    """The seconds of the whole command, and the peak of its and its child's memory together."""
    command = [sys.executable, "-m", "lsa_dask", "report", model, "-o", str(page)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command + (["--memory", memory] if memory else []), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(process.returncode)
    return time.perf_counter() - start, peak


def use(page: Path, browser_path: str) -> tuple[float, float]:
    """Seconds until every figure is drawn and the controls answer, and to redraw on another dimension."""
    with chromium.launch(browser_path) as browser:
        tab = browser.new_page(viewport={"width": 1280, "height": 900})
        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("body[data-ready]")
        opened = time.perf_counter()
        tab.select_option("#up", index=0)
        tab.evaluate("report.settled().then(() => {})")
        return opened - start, time.perf_counter() - opened


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder that `fit` wrote, with at least two dimensions")
    parser.add_argument("--memory", help="the budget, such as 1GB")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep the page under this name")
    args = parser.parse_args(argv)
    if not (browser := chromium.find()):
        raise SystemExit("Chromium is not on the PATH. `.ci/install-browser` installs Debian's.")
    with tempfile.TemporaryDirectory() as scratch:
        page = (args.keep or Path(scratch, "report.html")).resolve()
        seconds, peak = build(args.model, page, args.memory)
        row = [seconds, round(peak / 1e6), page.stat().st_size / 1e6, *use(page, browser)]
    show(table([row], ["build s", "peak MB", "page MB", "open s", "new axis s"]))


if __name__ == "__main__":
    harness.compile_bytecode()
    main()
