"""What a look at the start of a file tells."""

import base64
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from lsa_dask.corpus.columns import Roles
from lsa_dask.corpus.spans import Span


@dataclass(frozen=True)
class Reading:
    """How to read a file: its format, that format's options, its columns, and the types of those in use."""

    format: str
    options: dict[str, Any] = field(default_factory=dict)
    roles: Roles = field(default_factory=lambda: Roles([]))
    types: dict[str, pa.DataType] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        types = base64.b64encode(pa.schema(self.types).serialize()).decode()
        return vars(self) | {"roles": vars(self.roles), "types": types}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Reading":
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored["types"])))
        return replace(cls(**stored), roles=Roles(**stored["roles"]), types=types_in(schema, schema.names))


class Survey(NamedTuple):
    """`spans` is None if only a pass over the whole file can find them, and empty if it has no rows."""

    reading: Reading
    nbytes: int
    spans: list[Span] | None


EMPTY = Survey(Reading("empty"), 0, [])


def types_in(schema: pa.Schema, names: list[str]) -> dict[str, pa.DataType]:
    return {column.name: column.type for column in schema if column.name in names}
