"""Mutual information weights, from the documents of each term in each class."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask.blocks.rearrange import sum_duplicates, transpose
from lsa_dask.blocks.sparse import Csr
from lsa_dask.errors import InputError
from lsa_dask.matrix.columns import Columns, ShardNodes, non_empty, own_numbers
from lsa_dask.matrix.repartition import Piece, by_term
from lsa_dask.matrix.vocabulary import Vocabulary
from lsa_dask.matrix.weights import Weighting, mutual_information, spread, weigh
from lsa_dask.runtime import Node, Runtime, constant, task

MOST_CLASSES = 100_000


def class_weights(
    runtime: Runtime,
    shards: Sequence[ShardNodes],
    columns: Sequence[Node],
    vocabulary: Vocabulary,
    label: str,
) -> list[Node]:
    parts = [(shard.cells, kept, shard.labels) for shard, kept in zip(shards, columns, strict=True)]
    sizes: Counter[Any] = Counter()
    for found in runtime.compute([task(_class_sizes, *part, label) for part in parts]):
        sizes.update(found)
    if not 2 <= len(sizes) <= MOST_CLASSES:
        raise InputError(
            f"--label {label} has {len(sizes):,} distinct value(s) among the documents with terms, and "
            f"mutual information takes 2 to {MOST_CLASSES:,} classes. Name another column."
        )
    [classes] = runtime.persist([constant(list(sizes))])
    pieces = runtime.persist([task(_class_df, *part, classes) for part in parts])
    by_class = by_term(runtime, pieces, vocabulary.bounds, 12 * vocabulary.n_cells, len(sizes))
    class_sizes = np.array(list(sizes.values()), np.float64)
    return [task(mutual_information, counts, class_sizes) for counts in by_class]


def _class_sizes(cells: Csr, columns: Columns, labels: pa.Array, name: str) -> dict[Any, int]:
    if pa.types.is_nested(labels.type):
        raise InputError(
            f"--label {name} holds {labels.type}, and a class is one value. Name another column."
        )
    found = labels.filter(pa.array(non_empty(cells, columns))).value_counts().to_pylist()
    # A blank cell, which is how text tables say "no label", is no class. Nor is NaN.
    return {
        e["values"]: e["counts"]
        for e in found
        if e["values"] not in (None, "") and e["values"] == e["values"]
    }


def _class_df(cells: Csr, columns: Columns, labels: pa.Array, classes: list[Any]) -> Piece:
    numbers = pc.index_in(labels, pa.array(classes, labels.type)).fill_null(len(classes)).to_numpy()
    present = weigh(cells, own_numbers(columns), np.ones(columns.n_terms), Weighting("binary", "none"), float)
    by_document = transpose(present.rows, len(columns.ids))
    counts = sum_duplicates(by_document._replace(indices=numbers[by_document.indices]), len(classes) + 1)
    labelled = spread(np.arange(len(classes)), np.arange(len(classes), dtype=np.int32), len(classes) + 1, -1)
    return columns, weigh(counts, labelled, np.ones(len(labelled)), Weighting("count", "none"), float).rows
