"""Each row's label and whether it is held out, from kept columns or from a table joined on id."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from lsa_dask import arrays
from lsa_dask.analysis.discriminant.join import joined
from lsa_dask.analysis.discriminant.source import plan_labels
from lsa_dask.analysis.documents import PartRef, read_columns, schema_of
from lsa_dask.analysis.job import Analysis
from lsa_dask.corpus.columns import Request, find, listed
from lsa_dask.corpus.schema import plain
from lsa_dask.corpus.shuffle import hashes
from lsa_dask.corpus.where import matches
from lsa_dask.errors import InputError
from lsa_dask.runtime import Node, task
from lsa_dask.settings import Settings
from lsa_dask.settings.values import conditions as parse_conditions

FOLDS = 5
_NOT_KEPT = ("id", "n_terms", "snippet")


class Labelled(NamedTuple):
    """`labels` are null where unknown. Under --test, fold 1 is held out; otherwise each is, in turn."""

    labels: pa.Array
    folds: np.ndarray


def conditions_in(test: Any) -> dict[str, list[str]]:
    try:
        return Request(Settings(where=parse_conditions(() if test is None else test))).conditions
    except ValueError:
        raise InputError(f"--test must be COL=VALUE, such as split=test, not {test!r}.") from None


def read_labels(
    job: Analysis, label: str, source: Any, test: Mapping[str, list[str]], seed: int
) -> list[Node]:
    """A `Labelled` task for each part. A test column that the model does not keep is the source's."""
    schema, folder = schema_of(job.refs[0]), job.model.folder
    kept = {name: found for name in test if (found := find(name, schema.names, folder))}
    if source is None:
        for name, flag in ((label, "--label"), *((name, "--test") for name in test)):
            if (found := find(name, schema.names, folder)) is None:
                columns = [column for column in schema.names if column not in _NOT_KEPT]
                raise InputError(
                    f"{flag} {name}: {folder} keeps no such column. Its kept columns are {listed(columns)}. "
                    f"Fit with --keep {name}, or give a table of ids and labels with --labels FILE."
                )
            kept[name] = found
        others: Sequence[Node | None] = [None] * len(job.refs)
    else:
        kept.pop(label, None)
        others = joined(job, source, _from_source(job, label, test))
    return [
        task(_labelled, ref, kept, other, label, test, seed)
        for ref, other in zip(job.refs, others, strict=True)
    ]


def fingerprint(job: Analysis, label: str, source: Any, test: Mapping[str, list[str]]) -> str | None:
    return plan_labels(job, source, _from_source(job, label, test)).key


def _from_source(job: Analysis, label: str, test: Mapping[str, list[str]]) -> list[str]:
    kept = schema_of(job.refs[0]).names
    return [label, *(name for name in test if name != label and not find(name, kept, job.model.folder))]


def _labelled(
    ref: PartRef,
    kept: dict[str, str],
    other: pa.Table | None,
    label: str,
    test: Mapping[str, list[str]],
    seed: int,
) -> Labelled:
    table = read_columns(ref, list(dict.fromkeys([*kept.values(), *([] if test else ["id"])])))

    def column(name: str) -> pa.ChunkedArray:
        return table[kept[name]] if name in kept or other is None else other[name]

    if test:
        try:
            held = [matches(column(name), name, values, "the labelled rows") for name, values in test.items()]
        except InputError as error:
            raise InputError(str(error).replace("--where", "--test", 1)) from None
        folds = np.all(held, axis=0).astype(np.int8)
    else:
        # By id, so that a document's sentences are held out together, however the rows are partitioned.
        salted = hashes(table["id"]) ^ np.random.SeedSequence(seed).generate_state(1, np.uint64)
        folds = (hashes(arrays.to_arrow(salted)) % np.uint64(FOLDS)).astype(np.int8)
    return Labelled(_as_labels(arrays.combined(column(label)), label), folds)


def _as_labels(values: pa.Array, name: str) -> pa.Array:
    """Numbers and truth values stay what they are. Blanks and NaN are no label."""
    kind = plain(values.type)
    if types.is_nested(kind):
        raise InputError(
            f"The column {name!r} holds {kind}, and a discriminant needs one label for each document. Choose "
            "one label of each list, or make a column of true and false for each label."
        )
    if types.is_integer(kind) or types.is_boolean(kind):
        return values.cast(kind)
    if types.is_floating(kind):
        numbers = values.cast(pa.float64())
        return pc.if_else(pc.is_finite(numbers), numbers, pa.nulls(len(numbers), pa.float64()))
    try:
        words = pc.utf8_trim_whitespace(values.cast(pa.string()))
    except pa.ArrowException:
        raise InputError(f"The column {name!r} holds {kind}. Give labels as text or numbers.") from None
    return pc.if_else(pc.binary_length(words).cast(pa.bool_()), words, pa.nulls(len(words), pa.string()))
