"""A discriminant as users hold it, and the rule that classifies a document."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from lsa_dask.analysis.columns import fixed_lists, nullable
from lsa_dask.analysis.discriminant.fisher import Fisher, slabs
from lsa_dask.analysis.documents import PartRef, Vectors, directions, read_directions
from lsa_dask.analysis.result import Result
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.projection import Folded, Subspace
from lsa_dask.pipeline.scoring import Scorer
from lsa_dask.runtime import Node, Runtime, task

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class ClassScorer(Scorer):
    """`fisher.classes` are places in `labels`, which also has those that only held-out rows had."""

    labels: pa.Array
    fisher: Fisher

    def to_json(self) -> dict[str, Any]:
        numbers = {name: np.asarray(value).tolist() for name, value in self.fisher._asdict().items()}
        return {"labels": self.labels.to_pylist(), "type": str(self.labels.type), "fisher": numbers}

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(
            {
                "predicted": self.labels.type,
                "probability": pa.float32(),
                "probabilities": pa.list_(pa.float32(), len(self.labels)),
                "discriminant": pa.list_(pa.float32(), self.fisher.axes.shape[1]),
            }
        )

    @property
    def width(self) -> int:
        return sum(self.fisher.axes.shape) + len(self.labels)

    def score(self, space: Subspace, cells: Csr, folded: Folded) -> pa.Table:
        return self.of_directions(directions(folded))

    def of_directions(self, vectors: Vectors) -> pa.Table:
        (rows, has_terms), fisher = vectors, self.fisher
        projection = np.empty((len(rows), fisher.axes.shape[1]), np.float32)
        probabilities, best = (
            np.zeros((len(rows), len(self.labels)), np.float32),
            np.empty(len(rows), np.int64),
        )
        for slab in slabs(len(rows)):
            projection[slab] = projected = fisher.project(rows[slab])
            evidence = fisher.evidence(projected)
            odds = np.exp(evidence - evidence.max(axis=1, keepdims=True))
            probabilities[slab, fisher.classes] = odds / odds.sum(axis=1, keepdims=True)
            best[slab] = fisher.classes[evidence.argmax(axis=1)]
        # Zeros rather than null lists, which many readers mishandle.
        projection[~has_terms] = probabilities[~has_terms] = 0
        columns = [
            self.labels.take(nullable(best, has_terms)),
            nullable(probabilities[np.arange(len(rows)), best], has_terms),
            fixed_lists(probabilities),
            fixed_lists(projection),
        ]
        return pa.Table.from_arrays(columns, schema=self.schema)


class Discriminant(Result[ClassScorer]):
    """Fisher's projection and classifier. `summary` has each class's size, precision and recall."""

    KIND, GROUPS = "discriminant", "classes"

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `probabilities`."""
        return self.scorer.labels.to_pylist()

    @property
    def accuracy(self) -> float | None:
        """On the `test` rows or, without those, by cross-validation. None if too few rows have labels."""
        return self.manifest["accuracy"]

    @property
    def confusion(self) -> "pandas.DataFrame":
        """Held-out rows by label (down) and prediction (across)."""
        import pandas

        places, counts = (
            {label: i for i, label in enumerate(self.classes)},
            np.zeros((len(self),) * 2, np.int64),
        )
        for cell in self.manifest["confusion"]:
            counts[places[cell["label"]], places[cell["predicted"]]] = cell["count"]
        return pandas.DataFrame(counts, *(pandas.Index(self.classes, name=n) for n in ("label", "predicted")))

    @property
    def axes(self) -> np.ndarray:
        """A column for each discriminating direction, on the principal axes."""
        return self.scorer.fisher.axes.copy()

    @staticmethod
    def _scorer(stored: dict[str, Any]) -> ClassScorer:
        fisher: dict[str, Any] = {name: np.array(value)[()] for name, value in stored["fisher"].items()}
        return ClassScorer(pa.array(stored["labels"], pa.type_for_alias(stored["type"])), Fisher(**fisher))

    def _scored(self, refs: Sequence[PartRef], runtime: Runtime | None) -> list[Node]:
        return [task(self.scorer.of_directions, task(read_directions, ref)) for ref in refs]

    @staticmethod
    def _as_written(table: pa.Table) -> pa.Table:
        return as_written(table)


def as_written(table: pa.Table) -> pa.Table:
    """Beside a transform's vectors the projection needs another name; alone, it is the `vector`."""
    return table.rename_columns({"discriminant": "vector"})
