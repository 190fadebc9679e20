"""The stages of `discriminant`: find the labels, sum the classes, then score every row."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.analysis.discriminant import fisher
from lsa_dask.analysis.discriminant.labels import FOLDS, Labelled, conditions_in, fingerprint, read_labels
from lsa_dask.analysis.discriminant.result import ClassScorer, Discriminant, as_written
from lsa_dask.analysis.documents import Vectors, read_directions
from lsa_dask.analysis.job import Analysis, Call, Findings, run, whole_number
from lsa_dask.blocks.tall import add
from lsa_dask.errors import InputError
from lsa_dask.runtime import task, tree

MOST_CLASSES = 5000
Judges = dict[int, fisher.Fisher]  # for each held-out fold, the discriminant that has not seen it


def find_discriminant(
    call: Call, label: str | None = None, labels: Any = None, test: Any = None, seed: int = 0
) -> Discriminant:
    if not isinstance(label, str | None):
        raise InputError("`label` names a column. Pass the labels themselves, with their ids, as `labels`.")
    name = label or call.settings.label or "label"
    conditions, seed = conditions_in(test), whole_number(seed, "--seed", 0)
    options = {"label": name, "labels": labels is not None, "test": conditions, "seed": seed}
    work = partial(_find, label=name, source=labels, test=conditions, seed=seed)
    inputs = None if labels is None else partial(fingerprint, label=name, source=labels, test=conditions)
    return run(Discriminant, call, options, work, inputs)


def _find(job: Analysis, label: str, source: Any, test: dict[str, list[str]], seed: int) -> Findings:
    runtime, k, n_folds = job.runtime, job.model.k, 2 if test else FOLDS
    with runtime.stage("labels"):
        rows = read_labels(job, label, source, test, seed)
        rows, (classes,) = runtime.run(rows, [tree(_distinct, [task(_classes, node) for node in rows])])
        if len(classes) > MOST_CLASSES:
            raise InputError(
                f"The column {label!r} has more than {MOST_CLASSES:,} different values, which is the limit. "
                "Give a column of classes, not of ids, texts or measurements."
            )
    job.require(row_bytes=12 * k + 8 * len(classes) * bool(job.out) + 64)
    runtime.budget.require(24 * n_folds * k * (k + len(classes)), f"the scatter of {k:,} dimensions")
    vectors = [task(read_directions, ref) for ref in job.refs]
    with runtime.stage("scatter"):
        parts = [task(_sums, *pair, classes, n_folds) for pair in zip(vectors, rows, strict=True)]
        (sums,) = runtime.compute([tree(add, parts, fan_in=2)])
        training = sums[0] if test else sums.sum(axis=0)
        _check(sums, training, classes, label, test)
        scorer = ClassScorer(classes, fisher.fit(training))
        judges = {1: scorer.fisher} if test else _cross_validators(sums)
    with runtime.stage("documents"):
        pairs = list(zip(vectors, rows, strict=True))
        writes = job.write_documents([task(_table, *pair, scorer, bool(test)) for pair in pairs])
        (confusion,) = job.compute(
            [tree(_add_counts, [task(_confusion, *p, classes, judges) for p in pairs])], writes
        )
    if scorer.fisher.shrunk:
        job.notes.append(
            f"The training rows do not vary in all {k:,} dimensions within their classes, so their scatter "
            "was shrunk. More labelled rows, or a smaller -k, would make the probabilities firmer."
        )
    if (fitted := job.model.settings).global_weight == "mutual-information":
        job.notes.append(
            f"The model's term weights were learned from {fitted.label!r}, in the held-out rows too, so the "
            "accuracy may be far too high. Fit on the training rows alone, and score others with transform."
        )
    facts = _facts(scorer, fisher.sizes_in(training), confusion, job.notes)
    facts |= {"held_out_by": "test" if test else "cross-validation"}
    facts |= {"unlabelled_rows": job.rows_with_terms - int(fisher.sizes_in(sums.sum(axis=0)).sum())}
    cells = pa.schema({"label": classes.type, "predicted": classes.type, "count": pa.int64()})
    return Findings(scorer, facts, {"classes": None, "confusion": cells})


def _classes(rows: Labelled) -> pa.Array:
    return _distinct([rows.labels.drop_null()])


def _distinct(labels: list[pa.Array]) -> pa.Array:
    return pa.concat_arrays(labels).unique().sort()[: MOST_CLASSES + 1]


def _usable(vectors: Vectors, rows: Labelled, classes: pa.Array, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """The fold's rows that have both terms and a label, and their classes."""
    wanted = vectors.has_terms & arrays.present(rows.labels) & (rows.folds == fold)
    codes = pc.index_in(rows.labels.filter(arrays.to_arrow(wanted)), classes)
    return np.flatnonzero(wanted), arrays.to_numpy(codes, np.int32)


def _sums(vectors: Vectors, rows: Labelled, classes: pa.Array, n_folds: int) -> np.ndarray:
    return np.stack(
        [
            fisher.sums_of(vectors.values, *_usable(vectors, rows, classes, f), len(classes))
            for f in range(n_folds)
        ]
    )


def _check(
    sums: np.ndarray, training: np.ndarray, classes: pa.Array, label: str, test: dict[str, list[str]]
) -> None:
    sizes = fisher.sizes_in(training)
    shown = " ".join(f"--test {name}={value}" for name, values in test.items() for value in values)
    if not fisher.sizes_in(sums.sum(axis=0)).any():
        raise InputError(f"No document with terms has a label in the column {label!r}. Fill it in.")
    if test and not fisher.sizes_in(sums[1]).any():
        raise InputError(f"{shown} matches no document that has terms and a label. Check the value.")
    if not sizes.any():
        raise InputError(f"{shown} matches every labelled document, and leaves none to train on. Narrow it.")
    if np.count_nonzero(sizes) == 1:
        raise InputError(
            f"The training rows have a single class in the column {label!r}, "
            f"{classes[int(sizes.argmax())].as_py()!r}. A discriminant needs two or more: label other rows."
        )
    if sizes.max() == 1 and len(classes) > 20:
        raise InputError(f"No two training rows share a value of {label!r}. Give a column of classes.")


def _cross_validators(sums: np.ndarray) -> Judges:
    rests = {fold: np.delete(sums, fold, axis=0).sum(axis=0) for fold in range(FOLDS)}
    return {fold: fisher.fit(rest) for fold, rest in rests.items() if fisher.sizes_in(rest).any()}


def _confusion(vectors: Vectors, rows: Labelled, classes: pa.Array, judges: Judges) -> Counter[int]:
    """How often each cell, numbered row by row, occurs."""
    found: Counter[int] = Counter()
    for fold, judge in judges.items():
        places, codes = _usable(vectors, rows, classes, fold)
        cells, counts = np.unique(
            codes * len(classes) + judge.predict(vectors.values, places), return_counts=True
        )
        found.update(dict(zip(cells.tolist(), counts.tolist(), strict=True)))
    return found


def _add_counts(found: list[Counter[int]]) -> Counter[int]:
    return sum(found, Counter())


def _table(vectors: Vectors, rows: Labelled, scorer: ClassScorer, has_test: bool) -> pa.Table:
    table = as_written(scorer.of_directions(vectors)).append_column("label", rows.labels)
    return table.append_column("test", arrays.to_arrow((rows.folds == 1) & has_test))


def _facts(
    scorer: ClassScorer, sizes: np.ndarray, confusion: Counter[int], notes: list[str]
) -> dict[str, Any]:
    labels, cells = scorer.labels.to_pylist(), []
    actual, predicted, right = np.zeros((3, len(labels)), np.int64)
    for cell, count in sorted(confusion.items()):
        i, j = divmod(cell, len(labels))
        cells.append({"label": labels[i], "predicted": labels[j], "count": count})
        actual[i] += count
        predicted[j] += count
        right[i] += count * (i == j)
    if unseen := [repr(labels[i]) for i in np.flatnonzero((sizes == 0) & (actual > 0))]:
        notes.append(
            f"Classes with no training row are never predicted: {len(unseen):,}, such as {unseen[0]}."
        )
    means = dict(zip(scorer.fisher.classes.tolist(), scorer.fisher.means[:, :3].tolist(), strict=True))
    classes = [
        {
            "label": label,
            "size": int(sizes[i]),
            "held_out": int(actual[i]),
            "precision": _share(right[i], predicted[i]),
            "recall": _share(right[i], actual[i]),
            "centre": means.get(i),
        }
        for i, label in enumerate(labels)
    ]
    return {
        "classes": classes,
        "confusion": cells,
        "accuracy": _share(right.sum(), actual.sum()),
        "baseline": _share(actual[sizes.argmax()], actual.sum()),
        "training_rows": int(sizes.sum()),
        "held_out_rows": int(actual.sum()),
        "variance_ratios": scorer.fisher.ratios.tolist(),
    }


def _share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
