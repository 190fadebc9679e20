"""What topics, clusters and discriminants have in common once they are computed."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import pyarrow as pa

from lsa_dask.analysis.documents import PartRef, check_model, key_columns, parts_of, read_columns, schema_of
from lsa_dask.analysis.replaced import reading
from lsa_dask.corpus import as_texts
from lsa_dask.errors import InputError
from lsa_dask.pipeline.encode import Encoder
from lsa_dask.pipeline.scoring import Attached, Scorer
from lsa_dask.runtime import Node, Runtime, task
from lsa_dask.runtime.graph import to_dask
from lsa_dask.storage import Location, read_manifest, read_table
from lsa_dask.store.model import StoredModel, check_format

if TYPE_CHECKING:
    import dask.dataframe
    import pandas

S = TypeVar("S", bound=Scorer)
_BATCH_TEXTS = 10_000


class Result(ABC, Generic[S]):
    """A summary, and the rule that scores any document. `folder` is None unless it was saved."""

    KIND: ClassVar[str]
    #: The manifest's list with a record for each topic, cluster or class.
    GROUPS: ClassVar[str]

    def __init__(
        self, model: StoredModel, manifest: dict[str, Any], scorer: S, folder: Location | None
    ) -> None:
        self.model, self.manifest, self.scorer, self.folder = model, manifest, scorer, folder

    @classmethod
    def load(cls, model: StoredModel, folder: Location) -> Self:
        manifest = read_manifest(folder, cls.KIND)
        check_format(folder, manifest)
        check_model(model, folder, manifest["model_id"])
        return cls(model, manifest, cls._scorer((folder / manifest["state"]["scorer"]).read_json()), folder)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {len(self):,} {self.GROUPS} of the model {self.model.id}>"

    def __len__(self) -> int:
        return len(self.manifest[self.GROUPS])

    @property
    def id(self) -> str:
        """Equal for results that score alike."""
        return self.manifest["id"]

    @property
    def records(self) -> list[dict[str, Any]]:
        """`summary` as plain values."""
        return copy.deepcopy(self.manifest[self.GROUPS])

    @property
    def summary(self) -> "pandas.DataFrame":
        """A row for each topic, cluster or class."""
        return self._frame(self.GROUPS)

    def info(self) -> dict[str, Any]:
        """The manifest: options, counts, the summary, notes and timings."""
        return copy.deepcopy(self.manifest)

    def documents(self) -> "dask.dataframe.DataFrame":
        """A row for each of the model's, in its order, as a lazy Dask DataFrame."""
        import dask
        import dask.dataframe as dd
        from dask.delayed import Delayed

        from lsa_dask.store.collections import frame

        if self.folder:
            return frame([self.folder / name for name in self.manifest["documents"]])
        refs = parts_of(self.model)
        nodes = [task(_to_pandas, table, ref.first) for ref, table in zip(refs, self.tables(), strict=True)]
        schema = schema_of(refs[0])
        keys = [schema.field(name) for name in key_columns(self.model)]
        meta = _to_pandas(self._as_written(pa.schema([*keys, *self.scorer.schema]).empty_table()))
        # Dask would take the columns of arrays for text, and turn them into strings.
        with dask.config.set({"dataframe.convert-string": False}):
            frames = [Delayed(node.key, to_dask([node], None)[0]) for node in nodes]
            return dd.from_delayed(frames, meta, verify_meta=False)

    def tables(self, runtime: Runtime | None = None) -> list[Node]:
        """For each of `parts_of(model)`, a task that gives its rows of `documents()` as an Arrow table."""
        # A model that is fitted again may have the same space, and so the same id, in other files.
        if self.folder and self.manifest["model_generation"] == self.model.manifest["generation"]:
            return [task(read_table, self.folder / name) for name in self.manifest["documents"]]
        refs, keys = parts_of(self.model), key_columns(self.model)
        scored = [task(self._as_written, table) for table in self._scored(refs, runtime)]
        return [task(keyed, ref, table, keys) for ref, table in zip(refs, scored, strict=True)]

    def predict(self, texts: Any) -> "pandas.DataFrame":
        """Score a list of texts. For files and tables, use `model.transform(source, output, with_=self)`."""
        if (array := as_texts(texts)) is None:
            raise InputError(
                "predict takes a list of texts, such as [text] or frame['text']. For files and tables, use "
                "model.transform(source, output, with_=result)."
            )
        tables = [self.scorer.schema.empty_table()]
        with reading(self.model):
            for start in range(0, len(array), _BATCH_TEXTS):
                cells, keys = self._encoder.count(array[start : start + _BATCH_TEXTS])
                space = self._encoder.subspace(keys)
                tables.append(self.scorer.score(space, cells, space.fold_in(cells)))
        frame = _to_pandas(self._as_written(pa.concat_tables(tables)))
        # pandas assigns by index, so a fresh one would give a filtered frame's rows each other's scores.
        return frame.set_axis(texts.index) if hasattr(texts, "iloc") else frame

    def attached(self) -> Attached:
        return Attached(
            self.id, self.folder.name if self.folder else f"{self.KIND}_{self.id[:6]}", self.scorer
        )

    @staticmethod
    @abstractmethod
    def _scorer(stored: dict[str, Any]) -> S: ...

    @abstractmethod
    def _scored(self, refs: Sequence[PartRef], runtime: Runtime | None) -> list[Node]:
        """Tasks that give the scorer's columns for the model's own documents."""

    @staticmethod
    def _as_written(table: pa.Table) -> pa.Table:
        """The scorer's columns under the names that they have where no others stand beside them."""
        return table

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder.of(self.model)

    def _frame(self, name: str) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(copy.deepcopy(self.manifest[name]))


def keyed(ref: PartRef, scored: pa.Table, columns: list[str]) -> pa.Table:
    keys = read_columns(ref, columns)
    return pa.Table.from_arrays(keys.columns + scored.columns, keys.column_names + scored.column_names)


def _to_pandas(table: pa.Table, first: int = 0) -> "pandas.DataFrame":
    """Whole numbers stay whole beside nulls, and the index counts on from `first`."""
    import pandas

    def exact(kind: pa.DataType) -> Any:
        return pandas.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_boolean(kind) else None

    return table.to_pandas(types_mapper=exact).set_axis(pandas.RangeIndex(first, first + len(table)))
