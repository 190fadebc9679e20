"""The files of `documents/` as tasks read them, whatever their scaling, layout and rotation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import Frame, unit
from lsa_dask.matrix.projection import Folded
from lsa_dask.storage import Location, open_parquet, read_table
from lsa_dask.store.model import Part, StoredDocuments, StoredModel
from lsa_dask.store.shards import Shard
from lsa_dask.store.vectors import join_slabs, vector_names, vector_slabs


@dataclass(frozen=True)
class PartRef:
    """All that a task needs to read a `Part`. `first` is its first row's number among all the parts'."""

    folder: Location
    shard: Shard
    part: Part
    frame: Frame
    wide: bool
    first: int

    @property
    def rows(self) -> int:
        return self.part.stop - self.part.start

    @property
    def rows_with_terms(self) -> int:
        return self.rows - self.part.empty_rows

    @property
    def k(self) -> int:
        return len(self.frame.sigma)

    @property
    def shard_place(self) -> tuple[Location, str]:
        """Tells its shard from those of all folders."""
        return self.folder, self.shard.name

    @cached_property
    def file(self) -> Location:
        return self.folder / self.part.file


class Vectors(NamedTuple):
    """A float32 vector on the principal axes for every row; zero where the row has no term."""

    values: np.ndarray
    has_terms: np.ndarray


def parts_of(model: StoredModel, *outputs: StoredDocuments) -> list[PartRef]:
    """The model's parts in the order of their rows, then those of each output of `transform`."""
    refs, first = [], 0
    for stored in (model, *outputs):
        if stored is not model:
            check_model(model, stored.folder, stored.manifest["model_id"])
        frame = model.frame._replace(scaling=stored.settings.scaling)
        for entry in stored.entries:
            for part in entry.parts:
                refs.append(PartRef(stored.folder, entry.shard, part, frame, stored.settings.wide, first))
                first += part.stop - part.start
    return refs


def check_model(model: StoredModel, folder: Location | str, model_id: str) -> None:
    if model_id != model.id:
        raise InputError(
            f"{folder} was made from the model {model_id}, but {model.folder} is the model {model.id}. "
            "Make it again from this model."
        )


def read_vectors(ref: PartRef) -> Vectors:
    """Rows of DΣ, with the lengths that they have."""
    values, has_terms = _joined(ref, _slabs(ref))
    if ref.part.lengths:
        values *= arrays.numbers(read_table(ref.folder / ref.part.lengths)["length"])[:, None]
    return Vectors(values, has_terms)


def read_directions(ref: PartRef) -> Vectors:
    """Rows of DΣ scaled to length 1."""
    return _joined(ref, direction_slabs(ref))


def direction_slabs(ref: PartRef) -> Iterator[Vectors]:
    """The same, a few rows at a time."""
    return (Vectors(unit(values)[0], has_terms) for values, has_terms in _slabs(ref))


def directions(folded: Folded) -> Vectors:
    """As `read_directions`, for new documents."""
    return Vectors(unit(folded.principal)[0], folded.n_terms > 0)


def read_columns(ref: PartRef, columns: Sequence[str], rows: np.ndarray | None = None) -> pa.Table:
    """Those columns of all the part's rows, or of the numbered ones."""
    table = read_table(ref.file, columns)
    return table if rows is None else table.take(arrays.to_arrow(rows.astype(np.int64)))


def schema_of(ref: PartRef) -> pa.Schema:
    """The columns beside the vectors: id, n_terms, the snippet, kept columns and a sentence's place."""
    with open_parquet(ref.file) as file:
        schema = file.schema_arrow
    vectors = set(vector_names(ref.k, ref.wide))
    return pa.schema([field for field in schema if field.name not in vectors])


def key_columns(model: StoredModel) -> list[str]:
    """What names a row."""
    return ["id", "sentence"] if model.settings.unit == "sentence" else ["id"]


def _slabs(ref: PartRef) -> Iterator[Vectors]:
    for values, n_terms in vector_slabs(ref.file, ref.rows, ref.k, ref.wide, "n_terms"):
        yield Vectors(ref.frame.read_documents(values), n_terms > 0)


def _joined(ref: PartRef, slabs: Iterable[Vectors]) -> Vectors:
    return Vectors(*join_slabs(slabs, ref.rows, ref.k, bool))
