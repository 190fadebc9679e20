"""--where: compares a column with values that were typed as text."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from lsa_dask.errors import InputError


def matches(column: pa.ChunkedArray, name: str, wanted: list[str], place: str) -> np.ndarray:
    """Which rows hold any of the values. An empty value stands for a missing one."""
    found = column.is_null().to_numpy() & ("" in wanted)
    for value in wanted:
        if column.null_count == len(column):
            break
        try:
            found = found | _equal(column, value).fill_null(False).to_numpy()
        except (pa.ArrowException, ValueError):
            if value:
                raise InputError(
                    f"--where {name}={value}: that column of {place} holds {column.type}, and {value!r} is "
                    "no such value. Write numbers as 1.5, dates as 2024-12-31 and truth as true or false."
                ) from None
    return found


def may_equal(folder: str, wanted: list[str]) -> bool:
    """Whether rows under a partition folder could match, whichever type a file gives that column."""

    def loose(value: str) -> str:
        return value.strip().casefold().lstrip("0")

    return any(
        loose(folder).startswith(loose(value)) or loose(value).startswith(loose(folder)) for value in wanted
    )


def _equal(column: pa.ChunkedArray, value: str) -> pa.ChunkedArray:
    kind = column.type
    if types.is_timestamp(kind):
        moment = datetime.fromisoformat(value.strip())
        if kind.tz and not moment.tzinfo:
            column = pc.local_timestamp(column)
        if len(value.strip()) <= len("2024-12-31"):  # a date stands for its whole day
            return pc.equal(column.cast(pa.date32()), moment.date())
        return pc.equal(column, moment)
    if types.is_integer(kind):
        return pc.equal(
            column.cast(pa.decimal128(38, 9)), pa.scalar(value.strip()).cast(pa.decimal128(38, 9))
        )
    is_string = types.is_string(kind) or types.is_large_string(kind)
    return pc.equal(column, pa.scalar(value if is_string else value.strip()).cast(kind))
