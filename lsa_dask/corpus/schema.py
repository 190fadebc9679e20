"""Column types: which are text, and the one type that holds several inputs' values without loss."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyarrow import types

from lsa_dask.errors import InputError

TEXT = pa.large_string()
TOKENS = pa.list_(pa.string())
CELL = pa.struct([("term", pa.string()), ("count", pa.float64())])


def plain(kind: pa.DataType) -> pa.DataType:
    """The type without its encoding, which differs between writers of the same data."""
    if isinstance(kind, pa.JsonType):
        return pa.string()
    if types.is_dictionary(kind):
        return plain(kind.value_type)
    if types.is_large_string(kind) or types.is_string_view(kind):
        return pa.string()
    if types.is_large_binary(kind) or types.is_binary_view(kind):
        return pa.binary()
    return kind


def without_views(kind: pa.DataType) -> pa.DataType:
    """Polars hands over its strings as views, which most of Arrow's kernels do not take."""
    if types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if types.is_struct(kind):
        return pa.struct([field.with_type(without_views(field.type)) for field in kind])
    if _is_list(kind):
        inner = without_views(kind.value_type)
        return kind if inner == kind.value_type else pa.large_list(inner)
    if types.is_binary_view(kind):
        return pa.large_binary()
    return TEXT if types.is_string_view(kind) else kind


def _is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def text_type(kind: pa.DataType) -> pa.DataType | None:
    """What a column of this type becomes as text, if it can."""
    stringy = (pa.string(), pa.binary(), pa.null())
    if _is_list(kind):
        return TOKENS if plain(kind.value_type) in stringy else None
    return TEXT if plain(kind) in stringy else None


def leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[pa.Field]:
    """Every field, and those nested in it under dotted names."""
    for field in fields:
        yield pa.field(prefix + field.name, field.type)
        if types.is_struct(field.type):
            yield from leaves(field.type, f"{prefix}{field.name}.")


def common_type(name: str, places: dict[pa.DataType, str]) -> pa.DataType:
    """`places` gives each type that the column has, with one input where it does."""
    kinds = list(dict.fromkeys(plain(kind) for kind in places if kind != pa.null()))
    if len(kinds) <= 1:
        return kinds[0] if kinds else pa.string()
    if pa.string() in kinds or (pa.uint64() in kinds and all(map(types.is_integer, kinds))):
        if not any(types.is_nested(kind) or types.is_binary(kind) for kind in kinds):
            return pa.string()
    else:
        try:
            schemas = [pa.schema([(name, kind)]) for kind in kinds]
            return pa.unify_schemas(schemas, promote_options="permissive")[0].type
        except pa.ArrowException:
            pass
    found = " and ".join(f"{kind} in {place}" for kind, place in places.items())
    raise InputError(f"Column {name!r} holds {found}. Give it one type in all inputs.")
