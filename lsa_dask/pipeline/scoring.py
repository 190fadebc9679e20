"""What `transform --with` asks of a saved analysis, and how its columns join the output."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from lsa_dask.blocks.sparse import Csr
from lsa_dask.errors import InputError
from lsa_dask.matrix.projection import Folded, Subspace

_AFRESH = "choose another output, or add --overwrite to start this one afresh."


class Scorer(ABC):
    """A small picklable rule that gives each document some columns."""

    @property
    @abstractmethod
    def schema(self) -> pa.Schema: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """The numbers that it holds for each document or term while it scores."""

    @abstractmethod
    def score(self, space: Subspace, cells: Csr, folded: Folded) -> pa.Table:
        """A row for each row of `cells`, which `space` has folded in."""


class Attached(NamedTuple):
    """A scorer in an output. Equal ids mean equal scores, and `prefix` starts its columns' names."""

    id: str
    name: str
    scorer: Scorer
    prefix: str = ""

    @property
    def names(self) -> list[str]:
        return [self.prefix + name for name in self.scorer.schema.names]

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "prefix": self.prefix, "columns": self.names}


def attach(
    given: Sequence[Attached], taken: Collection[str], earlier: Sequence[dict[str, Any]] | None
) -> list[Attached]:
    """Name the scorers' columns apart from `taken` and each other, or as an `earlier` run did."""
    by_id = {each.id: each for each in given}
    if earlier is None:
        names = [name.casefold() for name in (*taken, *(n for each in by_id.values() for n in each.names))]
        attached = [
            each._replace(prefix=f"{each.name}_") if any(names.count(n) > 1 for n in each.names) else each
            for each in by_id.values()
        ]
    elif by_id.keys() == {each["id"] for each in earlier}:
        attached = [by_id[each["id"]]._replace(prefix=each["prefix"]) for each in earlier]
    else:
        before = ", ".join(f"{each['name']} ({each['id']})" for each in earlier) or "nothing"
        now = ", ".join(f"{each.name} ({each.id})" for each in given) or "nothing"
        raise InputError(
            f"The output's rows were scored with {before}, and this run would score with {now}. Give the "
            f"same --with as before, {_AFRESH}"
        )
    seen = {name.casefold() for name in taken}  # SQL engines ignore case
    for each in attached:
        for name in each.names:
            if name.casefold() in seen:
                raise InputError(
                    f"--with {each.name} would add a second column named {name!r}. Rename the folder or the "
                    f"kept column, then {_AFRESH}"
                )
            seen.add(name.casefold())
    return attached


def columns_of(attached: Sequence[Attached], space: Subspace, cells: Csr, folded: Folded) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for each in attached:
        columns |= zip(each.names, each.scorer.score(space, cells, folded).columns, strict=True)
    return columns


def no_rows(attached: Sequence[Attached]) -> dict[str, pa.Array]:
    return {
        each.prefix + field.name: pa.nulls(0, field.type) for each in attached for field in each.scorer.schema
    }
