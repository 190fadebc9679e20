"""What a job's {placeholders} stand for. Each is made from a corpus once, untimed, and kept under `work`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import lsa_dask
from benchmarks import corpora, tables
from benchmarks.peers import retrieval, transform

QUERIES = 1000


@dataclass(frozen=True)
class Inputs:
    corpus: str
    folders: Sequence[Path]
    work: Path

    @property
    def source(self) -> Path:
        return corpora.find(self.corpus, self.folders, self.work)

    @property
    def model(self) -> Path:
        """Fitted with the preset, so that a scikit-learn pipeline can give the same vectors."""
        return self._fitted("model", preset="sklearn")

    @property
    def default_model(self) -> Path:
        return self._fitted("default-model")

    @property
    def pipeline(self) -> Path:
        return self._built(
            "pickle",
            lambda draft: transform.save(self.model, lsa_dask.load(self.model).singular_values, draft),
        )

    @property
    def index(self) -> Path:
        return self._built("index", lambda draft: retrieval.save(self.model, draft))

    @property
    def matrix(self) -> Path:
        def build(draft: Path) -> None:
            from scipy.sparse import save_npz
            from sklearn.feature_extraction.text import TfidfVectorizer

            weights = TfidfVectorizer(min_df=2, dtype=np.float32).fit_transform(tables.texts(self.source))
            save_npz(draft, weights, compressed=False)

        return self._built("npz", build)

    @property
    def counts(self) -> Path:
        def build(draft: Path) -> None:
            from sklearn.feature_extraction.text import CountVectorizer

            table, vectorizer = tables.read(self.source, "id", "text"), CountVectorizer(dtype=np.int32)
            cells = vectorizer.fit_transform(table["text"].to_pylist()).tocoo()
            terms = pa.array(vectorizer.get_feature_names_out()).take(cells.col)
            pq.write_table(
                pa.table({"id": table["id"].take(cells.row), "term": terms, "count": cells.data}), draft
            )

        return self._built("counts.parquet", build)

    @property
    def labels(self) -> Path:
        """The corpus's `label` column or else its `source`, or else ten runs of rows. A fifth is held out."""

        def build(draft: Path) -> None:
            names = [
                name
                for name in ("label", "source")
                if name in pq.read_schema(tables.parts(self.source)[0]).names
            ]
            table = tables.read(self.source, "id", *names)
            rows = np.arange(len(table))
            label = table[names[0]] if names else (rows * 10 // len(rows)).astype(str)
            split = np.where(rows % 5, "train", "test")
            pq.write_table(pa.table({"id": table["id"], "label": label, "split": split}), draft)

        return self._built("labels.parquet", build)

    @property
    def queries(self) -> Path:
        """Three words of a document each, of which the model knows at least one."""

        def build(draft: Path) -> None:
            from benchmarks.relevance import known_items

            texts = pa.array(known_items(tables.read(self.source, "id", "text"), QUERIES).queries)
            texts = texts.filter(lsa_dask.load(self.model).transform(texts).any(axis=1))
            pq.write_table(pa.table({"id": np.arange(len(texts)), "text": texts}), draft)

        return self._built("queries.parquet", build)

    @property
    def query(self) -> str:
        return tables.texts(self.queries)[0]

    @property
    def document(self) -> str:
        return tables.read(self.index / "documents", "name")["name"][0].as_py()

    def _fitted(self, name: str, **settings: Any) -> Path:
        # A repeated corpus keeps its terms under a floor that grows with it.
        floor = 2 * int(self.corpus.partition(":x")[2] or 1)
        return self._built(name, lambda draft: lsa_dask.fit(self.source, draft, min_df=floor, **settings))

    def _built(self, suffix: str, build: Callable[[Path], Any]) -> Path:
        return corpora.built(self.work, f"{self.corpus.replace(':', '.')}.{suffix}", build)
