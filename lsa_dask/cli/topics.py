"""`lsa-dask topics`."""

import argparse

from lsa_dask.cli import findings, options
from lsa_dask.cli.calls import open_model
from lsa_dask.cli.terminal import table


def register(commands: options.Commands) -> None:
    parser = findings.add_analysis(
        commands, "topics", run, "[-n N]", "find rotated topics and their documents"
    )
    parser.add_argument("-n", type=int, metavar="N", help="the number of topics (default: 25, or k if less)")
    parser.add_argument(
        "--from", dest="from_", metavar="OLD_TOPICS", help="keep the numbers of matching topics"
    )


def run(args: argparse.Namespace) -> None:
    model = open_model(args)
    findings.run_analysis(args, model.topics, _lines, n=args.n, from_=args.from_)


def _lines(manifest: findings.Manifest) -> list[str]:
    topics, followed = manifest["topics"], "retired" in manifest
    facts = [("Topics", f"{len(topics):,}; {manifest['unassigned']:,} documents belong to none")]
    if followed:
        kept = sum(topic["match"] is not None for topic in topics)
        retired = ", ".join(map(str, manifest["retired"])) or "none"
        facts.append(("Numbers", f"{kept:,} kept, {len(topics) - kept:,} new; retired: {retired}"))
    rows = [
        (
            str(t["topic"]),
            t["size"],
            *[_match(t["match"]) for _ in range(followed)],
            t["label"],
            findings.first(t),
        )
        for t in topics
    ]
    header = ["Topic", "Documents", *["Match"] * followed, "Label", "Best document"]
    return findings.page(manifest, facts, table(rows, header, ">>" + ">" * followed))


def _match(cosine: float | None) -> str:
    return "new" if cosine is None else f"{cosine:.2f}"
