"""Benchmarks of lsa-dask beside its peers."""

import argparse
import json
import os
import platform
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks import corpora, debian, harness, report
from benchmarks.cases import CASES, Case
from lsa_dask.cli.terminal import show, table


def list_cases(args: argparse.Namespace) -> int:
    def named(case: Case) -> list[str]:
        return [f"[{job.name}]" if job.spare else job.name for job in case.ours + case.peers]

    show(table((case.name, "; ".join(named(case))) for case in CASES))
    return 0


def _matching(patterns: list[str]) -> list[Case]:
    for pattern in patterns:
        if not any(fnmatch(case.name, pattern) for case in CASES):
            raise SystemExit(f"No case matches {pattern}: `python -m benchmarks list` names them.")
    return [case for case in CASES if any(fnmatch(case.name, pattern) for pattern in patterns)]


def _machine() -> str:
    names = ("lsa-dask", "scikit-learn", "scipy", "gensim", "numba", "dask")
    versions = ", ".join(f"{name} {version(name)}" for name in names)
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}"


@contextmanager
def _work(args: argparse.Namespace) -> Iterator[Path]:
    harness.compile_bytecode()
    show([_machine(), ""])
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        yield work


def run(args: argparse.Namespace) -> int:
    skipped = _matching(args.skip)
    cases = [case for case in _matching(args.cases) if case not in skipped]
    if not args.all_peers:
        cases = [replace(case, peers=tuple(job for job in case.peers if not job.spare)) for case in cases]
    rows, failed = [], False
    raw: dict[str, Any] = {"machine": _machine(), "cases": {}}
    with _work(args) as work:
        runner = harness.Harness(args.corpora, work, args.repeats, args.slack, args.reuse_peers)
        for case in cases:
            try:
                results = runner.run(case)
            except corpora.Missing as missing:
                show([f"{case.name} is skipped. {missing}", ""])
                continue
            except Exception:  # a long run should not be lost to one case whose inputs cannot be built
                traceback.print_exc()
                rows.append([case.name, "", "failed", *[""] * (len(report.SUMMARY) - 3)])
                failed = True
                continue
            show(report.describe(case, results))
            rows += report.summary_rows(case, results)
            failed |= any(result.failure for result in results.values())
            raw["cases"][case.name] = {name: asdict(result) for name, result in results.items()}
            if args.json:
                args.json.write_text(json.dumps(raw))
    show(report.markdown(report.SUMMARY, rows))
    return int(failed or not rows)


def limits(args: argparse.Namespace) -> int:
    from benchmarks.limits import describe

    with _work(args) as work:
        for corpus in args.names:
            show(describe(corpus, harness.Harness(args.corpora, work, args.repeats)))
    return 0


def build_corpora(args: argparse.Namespace) -> int:
    if unknown := set(args.names) - set(debian.RECIPES):
        raise SystemExit(f"There is no recipe for {unknown.pop()}. Choose from {', '.join(debian.RECIPES)}.")
    for name in args.names or debian.RECIPES:
        if not (args.folder / name).exists():
            debian.build(name, args.folder / name, args.folder / "packages")
        show([str(args.folder / name)])
    return 0


def exact(args: argparse.Namespace) -> int:
    from benchmarks.exactness import compare

    checks = compare(args.corpus, args.k, args.tol)
    show(table([(*check, check.found <= check.limit) for check in checks], ["", "found", "limit", "met"]))
    return 0 if all(check.found <= check.limit for check in checks) else 1


def repeat(args: argparse.Namespace) -> int:
    corpora.repeat(args.corpus, args.output, args.times)
    return 0


def _add_timing_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--corpora", type=Path, action="append", default=[], help="a folder of corpora; may be repeated"
    )
    command.add_argument(
        "--work", type=Path, help="a folder that keeps derived corpora, models and peers' results"
    )
    command.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("list", help="name the cases").set_defaults(do=list_cases)

    command = commands.add_parser("run", help="time cases")
    command.set_defaults(do=run)
    command.add_argument("cases", nargs="*", default=["*"], help="names or patterns, such as 'fit/*'")
    _add_timing_options(command)
    command.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="cases to leave out")
    command.add_argument(
        "--slack",
        type=float,
        default=harness.Harness.slack,
        help="stop a peer at this many times the fastest peer's time; 0 stops none",
    )
    command.add_argument(
        "--reuse-peers", action="store_true", help="take the peers' last results from --work"
    )
    command.add_argument(
        "--all-peers", action="store_true", help="also run the peers that `list` has in brackets"
    )
    command.add_argument("--json", type=Path, metavar="FILE", help="save every run here")

    command = commands.add_parser("limits", help="set a fit's stages beside what this machine can do")
    command.set_defaults(do=limits)
    command.add_argument("names", nargs="+", metavar="CORPUS")
    _add_timing_options(command)

    command = commands.add_parser("corpora", help="build corpora from Debian's packages")
    command.set_defaults(do=build_corpora)
    command.add_argument("folder", type=Path)
    command.add_argument(
        "names", nargs="*", metavar="CORPUS", help=f"of {', '.join(debian.RECIPES)}; all by default"
    )

    command = commands.add_parser(
        "exact", help="compare terms, weights and singular values with scikit-learn"
    )
    command.set_defaults(do=exact)
    command.add_argument("corpus", type=Path, help="a Parquet file or folder with a text column")
    command.add_argument("-k", type=int, default=100)
    command.add_argument("--tol", type=float, default=1e-3)

    command = commands.add_parser("repeat", help="write a corpus several times over, with fresh ids")
    command.set_defaults(do=repeat)
    command.add_argument("corpus", type=Path)
    command.add_argument("output", type=Path)
    command.add_argument("--times", type=int, default=10)

    args = parser.parse_args(argv)
    return args.do(args)


if __name__ == "__main__":
    sys.exit(main())
