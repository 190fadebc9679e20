"""A model's terms: `terms/` for users, and beside it in `state/terms/` the keys that lead to their rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask import arrays
from lsa_dask.matrix.projection import TermSpace
from lsa_dask.matrix.tally import inverse
from lsa_dask.matrix.vocabulary import Terms
from lsa_dask.storage import Location, read_table, write_table
from lsa_dask.store.shards import PLAIN, keys_of
from lsa_dask.store.vectors import join_slabs, vector_slabs, write_vectors


def spellings(terms: Terms) -> pa.Array:
    """For each row, the term's spellings: the commonest first, and equally common ones in sorting order."""
    order = inverse(terms.rows)
    if terms.tally.forms is None:
        offsets, found = np.arange(len(order) + 1), arrays.take(terms.tally.keys.strings, order)
    else:
        offsets, found, counts = terms.tally.forms.take(order)
        ranked = arrays.table(
            {"row": np.arange(len(order)).repeat(np.diff(offsets)), "n": -counts, "s": found}
        )
        found = found.take(pc.sort_indices(ranked, [(name, "ascending") for name in ranked.column_names]))
    return pa.ListArray.from_arrays(arrays.to_arrow(offsets.astype(np.int32)), found)


def names(forms: pa.Array) -> pa.Array:
    """Terms as users see them: by their commonest spelling, so that nobody has to read stems."""
    return forms.values.take(forms.offsets[:-1])


def write(
    files: tuple[Location, Location],
    terms: Terms,
    forms: pa.Array,
    space: TermSpace,
    means: np.ndarray | None,
    wide: bool,
    whole_counts: bool,
) -> None:
    order = inverse(terms.rows)
    count = terms.tally.total[order]
    after = {
        "df": terms.tally.df[order].astype(np.int64),
        "count": count.astype(np.int64) if whole_counts else count,
        "weight": space.weights,
        "forms": forms,
    }
    write_vectors(files[0], {"term": names(forms)}, space.vectors, after, wide)
    state = {"hash": space.keys.hashes, "key": space.keys.strings, "row": space.rows}
    by_row = {"length": space.lengths, "mean": means}
    state |= {name: values[space.rows] for name, values in by_row.items() if values is not None}
    write_table(files[1], arrays.table(state), **PLAIN)


def read_space(files: tuple[Location, Location], k: int, wide: bool) -> TermSpace:
    state = read_table(files[1])
    rows = arrays.numbers(state["row"])
    lengths = arrays.numbers(state["length"])[inverse(rows)] if "length" in state.column_names else None
    slabs = vector_slabs(files[0], len(rows), k, wide, "weight")
    vectors, weights = join_slabs(slabs, len(rows), k, np.float64)
    return TermSpace(keys_of(state), rows, weights, vectors, lengths)
