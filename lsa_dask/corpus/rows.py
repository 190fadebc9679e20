"""What a format yields: rows, the records that it could not read, and where both came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus.columns import Roles


class Reject(NamedTuple):
    line: int
    reason: str
    record: str
    remedy: str = "Correct it"


@dataclass(frozen=True)
class Rows:
    """A stretch of one input. `numbers` go into generated ids; `lines` are where a user finds the rows."""

    table: pa.Table
    numbers: np.ndarray
    lines: np.ndarray | None = None
    rejects: list[Reject] = field(default_factory=list)

    def only(self, keep: np.ndarray) -> "Rows":
        lines = None if self.lines is None else self.lines[keep]
        return Rows(self.table.filter(arrays.to_arrow(keep)), self.numbers[keep], lines, self.rejects)

    def without(self, reasons: Mapping[int, str], remedy: str = "Correct it") -> "Rows":
        """Turns some rows into rejects."""
        if not reasons:
            return self
        places = self.numbers if self.lines is None else self.lines
        rejects = [Reject(int(places[i]), why, _show(self.table, i), remedy) for i, why in reasons.items()]
        keep = np.ones(len(self.numbers), bool)
        keep[list(reasons)] = False
        return replace(self.only(keep), rejects=self.rejects + rejects)


class Origin(NamedTuple):
    """Where rows came from. Generated ids start with `name`, or are bare row numbers without one."""

    place: str
    name: str | None
    roles: Roles
    hive: Mapping[str, str | None]
    encoding: str = "UTF-8"
    source: int | None = 0  # among the partition's; None where each row's number is that of its source


def _show(table: pa.Table, row: int) -> str:
    def value(column: pa.ChunkedArray) -> Any:
        try:
            return column[row].as_py()
        except UnicodeDecodeError as error:
            return error.object

    return repr({name: value(table[name]) for name in table.column_names})
