"""`lsa-dask cluster`."""

import argparse

from lsa_dask.cli import findings, options
from lsa_dask.cli.calls import open_model
from lsa_dask.cli.terminal import table

_LARGEST_TREE = 60


def register(commands: options.Commands) -> None:
    parser = findings.add_analysis(
        commands, "cluster", run, "[-n N]", "cluster documents, and describe the clusters"
    )
    parser.add_argument(
        "-n", type=int, metavar="N", help="the number of clusters (default: chosen from the data)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="seeds the start (default: 0)")


def run(args: argparse.Namespace) -> None:
    findings.run_analysis(args, open_model(args).cluster, _lines, n=args.n, seed=args.seed)


def _lines(manifest: findings.Manifest) -> list[str]:
    clusters, choice = manifest["clusters"], manifest["choice"]
    how = f", chosen by the silhouette of {choice['sample']:,} documents" if choice else ""
    facts = [("Clusters", f"{len(clusters):,}{how}"), ("Inertia", f"{manifest['inertia']:,.2f}")]
    rows = [
        (str(c["cluster"]), c["size"], f"{c['cohesion']:.2f}", c["label"], findings.first(c))
        for c in clusters
    ]
    header = ["Cluster", "Documents", "Cohesion", "Descriptive terms", "Typical document"]
    tree = _tree(manifest, 2 * len(clusters) - 1) if 2 < len(clusters) <= _LARGEST_TREE else []
    return findings.page(manifest, facts, table(rows, header, ">>>"), tree and ["Hierarchy", *tree])


def _tree(manifest: findings.Manifest, node: int) -> list[str]:
    """A line for each cluster under the node."""
    clusters = manifest["clusters"]
    if node <= len(clusters):
        return [f" {node}  {clusters[node - 1]['label']}"]
    merge = manifest["hierarchy"][node - len(clusters) - 1]
    left, right = _tree(manifest, merge["left"]), _tree(manifest, merge["right"])
    return [
        "+-" + left[0],
        *("| " + line for line in left[1:]),
        "`-" + right[0],
        *("  " + line for line in right[1:]),
    ]
