"""The vocabulary and weights stages: from count shards to the weighted matrix."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.matrix import vocabulary
from lsa_dask.matrix.columns import ShardNodes
from lsa_dask.matrix.vocabulary import Limits, Vocabulary
from lsa_dask.matrix.weighted import WeightedMatrix, weigh_terms
from lsa_dask.runtime import Runtime, task
from lsa_dask.settings import Settings
from lsa_dask.storage import Location
from lsa_dask.store import shards
from lsa_dask.store.shards import Shard

_REMEDIES = {
    "min_length": ("as too short", "lower --min-length"),
    "numbers": ("as numbers", "add --keep-numbers"),
    "stop_words": ("as stop words", "pass --stop-words none"),
    "start_words": ("as not among the start words", "check --start-words"),
    "too_long": ("as too long", "check that the column holds text"),
    "min_df": ("by --min-df", "lower --min-df"),
    "max_df": ("by --max-df", "raise --max-df"),
}


def assemble(
    runtime: Runtime, folder: Location, found: Sequence[Shard], settings: Settings
) -> WeightedMatrix:
    with runtime.stage("vocabulary"):
        limits = term_limits(found, settings)
        tallies = [task(shards.read_tally, folder, shard) for shard in found]
        nbytes = sum(shard.tally_bytes for shard in found)
        n_partitions = count_partitions(runtime, found, settings, _most_terms(found, limits))
        terms = vocabulary.build(runtime, tallies, nbytes, n_partitions, limits)
        if not terms.n_terms:
            raise InputError(_why_empty(terms, found))
    with runtime.stage("weights"):
        nodes = [
            ShardNodes(
                cells=task(shards.read_cells, folder, shard),
                labels=task(_labels, folder, shard, settings.label),
                sequence=task(shards.read_sequence, folder, shard),
                n_rows=shard.rows,
            )
            for shard in found
        ]
        return weigh_terms(runtime, nodes, terms, settings)


def count_partitions(runtime: Runtime, found: Sequence[Shard], settings: Settings, n_terms: int) -> int:
    """Enough that one task can merge a partition, hold its term vectors, and hold its terms' cells."""
    merging = 4 * sum(shard.tally_bytes for shard in found)
    vectors = 3 * 4 * n_terms * min(settings.k, n_terms, sum(shard.rows for shard in found))
    cells = sum(shard.cells for shard in found)
    if settings.window:
        cells = min(2 * settings.window * int(sum(shard.tokens for shard in found)), len(found) * n_terms**2)
    elif n_terms <= sum(shard.rows for shard in found) and settings.global_weight != "mutual-information":
        cells = 0  # they will stay by document
    nbytes = max(merging, vectors, 3 * 8 * cells)
    busy = min(runtime.threads, 1 + nbytes // (8 << 20))
    # Writing vectors takes Parquet's buffers too, which only a tight budget has no room for.
    needed = max(nbytes / runtime.piece_bytes, 2 * vectors / runtime.task_memory)
    return busy * max(1, math.ceil(needed / busy))


def term_limits(found: Sequence[Shard], settings: Settings) -> Limits:
    # Shares leave out blank rows, which must change nothing, unless the weights count them too.
    blank_rows_count = settings.global_weight == "smooth-idf"
    n = sum(shard.rows if blank_rows_count else shard.rows_with_tokens for shard in found)
    least, most = (df * n if isinstance(df, float) else df for df in (settings.min_df, settings.max_df))
    return Limits(least, most, settings.max_terms)


def _most_terms(found: Sequence[Shard], limits: Limits) -> int:
    sketches = [np.array(shard.sketch, np.uint64) for shard in found]
    by_cells = sum(shard.cells for shard in found) / max(limits.min_df, 1)
    return int(
        min(vocabulary.estimate_distinct(sketches, shards.SKETCH), by_cells, limits.max_terms or math.inf)
    )


def _labels(folder: Location, shard: Shard, label: str) -> pa.Array:
    return arrays.combined(shards.read_rows(folder, shard, [label])[label])


def _why_empty(terms: Vocabulary, found: Sequence[Shard]) -> str:
    filters = [(n, *_REMEDIES[name]) for name, n in terms.dropped.items() if n]
    n_documents = sum(shard.documents for shard in found)
    if not filters:
        return f"There is no text in the {n_documents:,} documents. Check that --text names the right column."
    removed = ", ".join(f"{n:,} {how}" for n, how, _ in filters)
    remedies = ", or ".join(remedy for _, _, remedy in filters)
    return (
        f"No term is left of the {n_documents:,} documents. Terms removed: {removed}. "
        f"To keep some, {remedies}; --preset raw turns all filters off."
    )
