"""`lsa-dask discriminant`."""

import argparse

from lsa_dask.cli import findings, options
from lsa_dask.cli.calls import open_model
from lsa_dask.cli.terminal import table

_LARGEST_CONFUSION = 25


def register(commands: options.Commands) -> None:
    parser = findings.add_analysis(
        commands,
        "discriminant",
        run,
        "--label COL [--test COL=VALUE]",
        "fit Fisher's projection and classifier",
    )
    parser.add_argument(
        "--label", metavar="COL", help="the class column (default: the fit's --label, or label)"
    )
    parser.add_argument(
        "--test", action="append", metavar="COL=VALUE", help="the rows to hold out (default: cross-validate)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="seeds the folds (default: 0)")
    section = parser.add_argument_group("labels from a file")
    section.add_argument(
        "--labels", metavar="FILE", help="a table of ids and labels, in place of a kept column"
    )
    section.add_argument("--id", metavar="COL", help="its column of ids")
    section.add_argument("--delimiter", metavar="CHAR", help="its field separator")
    section.add_argument("--encoding", metavar="NAME", help="its encoding")
    section.add_argument("--sheet", metavar="NAME", help="its sheet, in a workbook")


def run(args: argparse.Namespace) -> None:
    names = "label", "labels", "test", "seed", "id", "delimiter", "encoding", "sheet"
    given = {name: getattr(args, name) for name in names}
    findings.run_analysis(args, open_model(args).discriminant, _lines, **given)


def _lines(manifest: findings.Manifest) -> list[str]:
    classes = manifest["classes"]
    rows = f"{manifest['training_rows']:,} rows in {sum(each['size'] > 0 for each in classes):,} classes"
    facts = [
        ("Trained on", f"{rows}; {manifest['unlabelled_rows']:,} have no label"),
        ("Accuracy", _accuracy(manifest)),
    ]
    scores = [
        (str(i), str(c["label"]), c["size"], c["held_out"], _percent(c["precision"]), _percent(c["recall"]))
        for i, c in enumerate(classes, 1)
    ]
    header = ["#", "Class", "Trained on", "Held out", "Precision", "Recall"]
    return findings.page(manifest, facts, table(scores, header, "><>>>>"), _confusion(manifest))


def _accuracy(manifest: findings.Manifest) -> str:
    if manifest["accuracy"] is None:
        return "not measured: too few rows to hold any out"
    how = "test rows" if manifest["held_out_by"] == "test" else "rows, by five-fold cross-validation"
    return (
        f"{manifest['accuracy']:.1%} on {manifest['held_out_rows']:,} {how} "
        f"(always guessing the largest class: {manifest['baseline']:.1%})"
    )


def _confusion(manifest: findings.Manifest) -> list[str]:
    labels, cells = [each["label"] for each in manifest["classes"]], manifest["confusion"]
    if len(labels) > _LARGEST_CONFUSION:
        wrong = sorted((c for c in cells if c["label"] != c["predicted"]), key=lambda c: -c["count"])[:10]
        worst = [(str(c["label"]), str(c["predicted"]), c["count"]) for c in wrong]
        return table(worst, ["Most confused", "With", "Rows"]) if worst else []
    counts = {(c["label"], c["predicted"]): c["count"] for c in cells}
    rows = [(str(i), *(counts.get((a, b), ".") for b in labels)) for i, a in enumerate(labels, 1)]
    numbers = [str(i) for i in range(1, len(labels) + 1)]
    title = "Confusion: classes down, predictions across"
    return [title, *table(rows, ["#", *numbers], ">" * (len(labels) + 1))]


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"
