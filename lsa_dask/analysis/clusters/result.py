"""Clusters as users hold them, and the rule that puts a document in one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask.analysis.clusters import assign
from lsa_dask.analysis.columns import nullable
from lsa_dask.analysis.documents import PartRef, Vectors, directions, read_directions
from lsa_dask.analysis.result import Result
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.projection import Folded, Subspace
from lsa_dask.pipeline.scoring import Scorer
from lsa_dask.runtime import Node, Runtime, task

if TYPE_CHECKING:
    import pandas


class Placed(NamedTuple):
    """Each row's cluster, from 0, or −1 if it has no term; and its cosine with that cluster's centre."""

    labels: np.ndarray
    cosines: np.ndarray


@dataclass(frozen=True)
class ClusterScorer(Scorer):
    centres: np.ndarray

    def to_json(self) -> dict[str, Any]:
        return {"centres": self.centres.tolist()}

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([("cluster", pa.int32()), ("similarity", pa.float32())])

    @property
    def width(self) -> int:
        return self.centres.shape[1]

    def score(self, space: Subspace, cells: Csr, folded: Folded) -> pa.Table:
        return self.of_directions(directions(folded))

    def of_directions(self, vectors: Vectors) -> pa.Table:
        return self.table(self.place(vectors.values, vectors.has_terms))

    def place(self, rows: np.ndarray, has_terms: np.ndarray) -> Placed:
        """`rows` may leave out those with no term."""
        labels, products = assign.nearest(rows, self.centres)
        lengths = np.maximum(np.linalg.norm(self.centres, axis=1), 1e-12).astype(np.float32)
        placed = Placed(np.full(len(has_terms), -1, np.int32), np.zeros(len(has_terms), np.float32))
        wanted = has_terms if len(rows) == len(has_terms) else slice(None)
        placed.labels[has_terms] = labels[wanted]
        placed.cosines[has_terms] = np.clip(products / lengths[labels], -1, 1)[wanted]
        return placed

    def table(self, placed: Placed) -> pa.Table:
        valid = placed.labels >= 0
        columns = [nullable(placed.labels + 1, valid), nullable(placed.cosines, valid)]
        return pa.Table.from_arrays(columns, schema=self.schema)


class Clusters(Result[ClusterScorer]):
    """Clusters, numbered from 1 by falling size. `summary` has their terms and typical documents."""

    KIND, GROUPS = "cluster", "clusters"

    @property
    def labels(self) -> dict[int, str]:
        return {each["cluster"]: each["label"] for each in self.manifest["clusters"]}

    @property
    def centres(self) -> np.ndarray:
        """The mean unit vector of each cluster, on the principal axes."""
        return self.scorer.centres.copy()

    @property
    def inertia(self) -> float:
        """The sum of squared distances from unit vectors to their centres."""
        return self.manifest["inertia"]

    @property
    def hierarchy(self) -> "pandas.DataFrame":
        """Ward's merges, in order. Nodes 1 to n are the clusters, and each merge makes the next node."""
        return self._frame("hierarchy")

    @property
    def linkage(self) -> np.ndarray:
        """`hierarchy` as `scipy.cluster.hierarchy.dendrogram` takes it: leaf i is the cluster i + 1."""
        merges = self.manifest["hierarchy"]
        rows = [(m["left"] - 1, m["right"] - 1, m["height"], m["clusters"]) for m in merges]
        return np.array(rows, np.float64).reshape(-1, 4)

    @staticmethod
    def _scorer(stored: dict[str, Any]) -> ClusterScorer:
        return ClusterScorer(np.array(stored["centres"]))

    def _scored(self, refs: Sequence[PartRef], runtime: Runtime | None) -> list[Node]:
        return [task(self.scorer.of_directions, task(read_directions, ref)) for ref in refs]
