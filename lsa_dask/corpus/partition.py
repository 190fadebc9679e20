"""What a plan consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from lsa_dask.runtime import Node
from lsa_dask.storage import Location


@dataclass(frozen=True, eq=False)
class Partition:
    """About one shard of text. Equal keys mean equal rows; the key is None where that cannot be known.

    `load()` is a task that gives the Batch. `sources` maps each file that it reads to its fingerprint.
    """

    key: str | None
    nbytes: int
    load: Callable[[], Node]
    sources: dict[str, str | None] = field(default_factory=dict)
    details: Callable[[], dict[str, Any]] = dict

    def describe(self) -> dict[str, Any]:
        """What a later plan needs to make this partition again without opening its files."""
        return {"key": self.key, "nbytes": self.nbytes, "sources": self.sources, **self.details()}


@dataclass(frozen=True, eq=False)
class Corpus:
    """A planned input. `nbytes` is a first estimate of its text; `unique_ids` says that no id can repeat."""

    split: Callable[[], list[Partition]]
    schema: pa.Schema
    inputs: list[dict[str, Any]]
    notes: list[str]
    columns: dict[str, Any]
    key: str | None
    nbytes: int
    unique_ids: bool
    sources: dict[str, str | None] = field(default_factory=dict)  # empty files too
    names: dict[str, str] = field(default_factory=dict)  # of the sources, as generated ids spell them
    hive_columns: list[str] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)

    @cached_property
    def partitions(self) -> list[Partition]:
        """In input order. The first use passes over large files that have no index, to find their records."""
        return self.split()
