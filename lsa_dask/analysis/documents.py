"""The files of `documents/` as tasks read them, whatever their scaling, layout and rotation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import Frame, unit
from lsa_dask.matrix.projection import Folded
from lsa_dask.storage import Location, read_table
from lsa_dask.store.model import Part, StoredDocuments, StoredModel
from lsa_dask.store.shards import Shard
from lsa_dask.store.vectors import vector_names, vectors_of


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
    lengths = ref.part.lengths
    return _read(ref, arrays.numbers(read_table(ref.folder / lengths)["length"]) if lengths else None)


def read_directions(ref: PartRef) -> Vectors:
    """Rows of DΣ scaled to length 1."""
    values, has_terms = _read(ref, None)
    return Vectors(unit(values)[0], has_terms)


def directions(folded: Folded) -> Vectors:
    """The same for new documents."""
    return Vectors(unit(folded.principal)[0], folded.n_terms > 0)


def read_columns(ref: PartRef, columns: Sequence[str], rows: np.ndarray | None = None) -> pa.Table:
    """Those columns of all the part's rows, or of the numbered ones."""
    table = read_table(ref.file, columns)
    return table if rows is None else table.take(arrays.to_arrow(rows.astype(np.int64)))


def schema_of(ref: PartRef) -> pa.Schema:
    """The columns beside the vectors: id, n_terms, the snippet, kept columns and a sentence's place."""
    with ref.file.open() as file:
        schema = pq.read_schema(file)
    vectors = set(vector_names(ref.k, ref.wide))
    return pa.schema([field for field in schema if field.name not in vectors])


def key_columns(schema: pa.Schema, sentences: bool) -> list[str]:
    """What names a row."""
    return ["id", "sentence"] if sentences and "sentence" in schema.names else ["id"]


def _read(ref: PartRef, lengths: np.ndarray | None) -> Vectors:
    table = read_table(ref.file, ["n_terms", *vector_names(ref.k, ref.wide)])
    values = ref.frame.read_documents(vectors_of(table, ref.k, ref.wide), lengths)
    return Vectors(values, arrays.numbers(table["n_terms"]) > 0)
