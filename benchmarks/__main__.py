"""Whole-process benchmarks of lsa-dask beside its peers."""

import argparse
import os
import platform
import sys
import tempfile
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

from benchmarks import corpora, harness, report
from benchmarks.cases import CASES
from lsa_dask.cli.terminal import show, table


def list_cases(args: argparse.Namespace) -> int:
    show(table((case.name, [job.name for job in case.ours + case.peers]) for case in CASES))
    return 0


def run(args: argparse.Namespace) -> int:
    for pattern in args.cases:
        if not any(fnmatch(case.name, pattern) for case in CASES):
            raise SystemExit(f"No case matches {pattern}: `python -m benchmarks list` names them.")
    harness.compile_bytecode()
    versions = ", ".join(f"{name} {version(name)}" for name in ("lsa-dask", "scikit-learn", "numba", "dask"))
    show(
        [f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}", ""]
    )
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for case in CASES:
            if any(fnmatch(case.name, pattern) for pattern in args.cases):
                results = harness.run_case(case, args.corpora, work, args.repeats, args.first_run)
                show(report.describe(case, results))
    return 0


def exact(args: argparse.Namespace) -> int:
    from benchmarks.exactness import compare

    checks = compare(args.corpus, args.k, args.tol)
    show(table([(*check, check.found <= check.limit) for check in checks], ["", "found", "limit", "met"]))
    return 0 if all(check.found <= check.limit for check in checks) else 1


def repeat(args: argparse.Namespace) -> int:
    corpora.repeat(args.corpus, args.output, args.times)
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("list", help="name the cases").set_defaults(do=list_cases)

    command = commands.add_parser("run", help="time cases")
    command.set_defaults(do=run)
    command.add_argument("cases", nargs="*", default=["*"], help="names or patterns, such as 'fit/*'")
    command.add_argument(
        "--corpora", type=Path, action="append", required=True, help="a folder of corpora; may be repeated"
    )
    command.add_argument("--work", type=Path, help="a folder that keeps derived corpora between runs")
    command.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    command.add_argument(
        "--no-first-run", dest="first_run", action="store_false", help="skip the run with no compiled kernels"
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
