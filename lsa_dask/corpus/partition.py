"""What a plan consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from lsa_dask.corpus.catalog import NO_FILES
from lsa_dask.runtime import Node
from lsa_dask.storage import Location


@dataclass(frozen=True, eq=False)
class Partition:
    """About one shard of text. Equal keys mean equal rows; the key is None where that cannot be known.

    `load()` is a task that gives the Batch. `sources()` has a row for each span of a file that it reads.
    """

    key: str | None
    nbytes: int
    load: Callable[[], Node]
    sources: Callable[[], pa.Table] = lambda: NO_FILES
    details: Callable[[], dict[str, Any]] = dict

    def describe(self) -> dict[str, Any]:
        """With its sources, what a later plan needs to make this partition again without opening them."""
        return {"key": self.key, "nbytes": self.nbytes, **self.details()}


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
    files: pa.Table = field(default_factory=lambda: NO_FILES)  # their identities, those of empty ones too
    locations: list[Location] = field(default_factory=list)

    @cached_property
    def partitions(self) -> list[Partition]:
        """In input order. The first use passes over large files that have no index, to find their records."""
        return self.split()
