"""The dry run: what a fit would need, from a sample of its text and the cost model in docs/scaling.md."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lsa_dask import corpus
from lsa_dask.blocks.operator import count_groups, narrowest_bytes, widest_block
from lsa_dask.blocks.tiles import is_wide
from lsa_dask.corpus import Corpus
from lsa_dask.linalg import svd
from lsa_dask.matrix import vocabulary
from lsa_dask.pipeline.assemble import term_limits
from lsa_dask.pipeline.fit import read_lexicon
from lsa_dask.pipeline.parse import Parser, Recipe, shard_bytes
from lsa_dask.runtime import Progress, Runtime, start, task, temporary_folder
from lsa_dask.runtime.budget import INTERPRETER
from lsa_dask.runtime.local import LocalRuntime
from lsa_dask.settings import Settings
from lsa_dask.storage import Location, claim
from lsa_dask.store import shards
from lsa_dask.store.model import StoredModel

_SAMPLE_SHARDS = 4
_HEAPS_EXPONENT = 0.6  # of natural text, for a sample too small to show its own


class Sizes(NamedTuple):
    rows: int
    terms: int
    cells: int
    shard_files_bytes: int
    tally_bytes: int
    row_bytes: int  # ids, snippets and kept columns


def estimate(
    source: Any, output: Location, settings: Settings, old: StoredModel | None, progress: Progress | None
) -> dict[str, Any]:
    with start(settings, progress) as runtime, temporary_folder(settings.work_dir) as scratch:
        size, folder = shard_bytes(settings, runtime), scratch / "sample"
        # Parsed here: the output stays untouched, and workers share no other folder with us.
        with (
            start(replace(settings, memory=None), runtime.progress, local=True) as local,
            local.stage("sample"),
        ):
            planned = corpus.plan(source, settings, local, folder, size)
            runtime.check_access(planned.locations, [])
            few = (
                corpus.plan(planned.locations, settings, local, folder, size)
                if planned.locations
                else planned
            )
            sizes, share = _measure(local, few, planned.nbytes / max(few.nbytes, 1), folder, settings)
        plan = {
            "output": str(output),
            "inputs": planned.inputs,
            "text_bytes": planned.nbytes,
            "shards": max(len(few.partitions), math.ceil(planned.nbytes / size)),
            "sampled_share": share,
            "documents": sizes.rows,
            "terms": sizes.terms,
            "cells": sizes.cells,
            **costs(runtime, sizes, settings),
            "notes": list(planned.notes),
        }
    if share < 1:
        plan["notes"].append(
            f"Sizes are extrapolated from {share:.1%} of the text; terms are the least certain."
        )
    if plan["memory"]["least_bytes"] > runtime.memory:
        plan["notes"].append(
            "This is not expected to fit: raise --memory, or keep fewer terms with --min-df."
        )
    if old:
        plan["notes"].append("Files that have not changed since the earlier model will not be parsed again.")
    return plan


def costs(runtime: Runtime, sizes: Sizes, settings: Settings) -> dict[str, Any]:
    dtype = svd.first_precision(sizes.cells, settings.tol)
    short = max(1, sizes.rows if is_wide(sizes.rows, sizes.terms) and not settings.window else sizes.terms)
    k = min(settings.k, short)
    matrix = sizes.cells * (4 + dtype.itemsize) + 8 * max(sizes.rows, sizes.terms)
    width = svd.block_width(k, runtime.budget.keeps(matrix), widest_block(runtime, short, dtype))
    shape = svd.shape_for(k, width, runtime.task_memory)
    block, basis = (
        short * min(short, n) * dtype.itemsize for n in (shape.width, shape.capacity + shape.width)
    )
    axes = 4 * k * sizes.terms
    kept = max(matrix + basis, matrix + axes, sizes.tally_bytes)
    local, budget = isinstance(runtime, LocalRuntime), runtime.budget
    processes = budget.processes
    groups = count_groups(runtime, sizes.cells, short, dtype)
    running = budget.process_threads * min(budget.task, 2 * block + 12 * shard_bytes(settings, runtime))
    return {
        "threads": runtime.threads,
        "passes": svd.usual_passes(k, shape.width, settings.tol)
        if short > shape.capacity + shape.width
        else 1,
        "matrix_bytes": matrix,
        "memory": {
            "budget_bytes": runtime.memory,
            "peak_bytes": INTERPRETER + min(budget.kept, kept // processes) + running,
            "least_bytes": budget.memory_for(narrowest_bytes(runtime, short, dtype)),
        },
        "disk": {
            "model_bytes": sizes.shard_files_bytes + 4 * k * sizes.rows + sizes.row_bytes // 2 + axes,
            "spill_bytes": max(0, kept - budget.kept * processes),
        },
        # Each worker fetches the parts of the block that it lacks, and sends on each of its groups' sums.
        "traffic_bytes_per_pass": 0 if local else block * (processes + groups) * (processes - 1) // processes,
    }


def _measure(
    runtime: Runtime, sample: Corpus, scale: float, folder: Location, settings: Settings
) -> tuple[Sizes, float]:
    """The whole corpus's sizes, which is `scale` times the sample, and the share of it that was parsed."""
    every = sample.partitions
    chosen = every[:: math.ceil(len(every) / _SAMPLE_SHARDS)]
    scale *= max(sum(p.nbytes for p in every), 1) / max(sum(p.nbytes for p in chosen), 1)
    with claim(folder.parent / "shards", "model") as out:
        found = Parser(
            runtime, out, Recipe.of(settings, read_lexicon(settings), bool(settings.window))
        ).parse(chosen)
        files = (out.location / shards.FOLDER).files()
        limits = term_limits(found, settings)._replace(max_terms=None)
        half, whole = (
            vocabulary.build(runtime, [task(shards.read_tally, out.location, s) for s in some], 0, 1, limits)
            for some in (found[::2], found)
        )
    exponent, more = _HEAPS_EXPONENT, sum(s.cells for s in found) / max(sum(s.cells for s in found[::2]), 1)
    if half.n_terms and more > 1.2:
        exponent = float(np.clip(math.log(whole.n_terms / half.n_terms, more), 0, 1))
    terms = min(round(whole.n_terms * scale**exponent), settings.max_terms or math.inf)
    # Terms too rare for the sample will mostly pass --min-df in the whole.
    cells: float = whole.n_cells if scale == 1 else sum(shard.cells for shard in found)
    if settings.window:
        cells = min(settings.window * sum(shard.tokens for shard in found), terms**2 / scale)
    linear = cells, sum(files.values()), sum(s.tally_bytes for s in found)
    row_bytes = sum(size for name, size in files.items() if ".rows." in name)
    rows = round(scale * sum(shard.rows for shard in found))
    return Sizes(rows, int(terms), *(round(scale * n) for n in (*linear, row_bytes))), min(1, 1 / scale)
