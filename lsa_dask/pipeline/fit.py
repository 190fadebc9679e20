"""`fit`: the stages in order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lsa_dask import arrays
from lsa_dask.corpus import Corpus
from lsa_dask.corpus.listing import digest
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.weighted import WeightedMatrix
from lsa_dask.pipeline import axes, refresh
from lsa_dask.pipeline.assemble import assemble
from lsa_dask.pipeline.checkpoints import FolderCheckpoints
from lsa_dask.pipeline.factor import Factors, by_documents, factor
from lsa_dask.pipeline.job import Job, begin, stored_settings
from lsa_dask.pipeline.parse import Parser, Recipe, row_counts
from lsa_dask.pipeline.project import Projector, project
from lsa_dask.runtime import Progress
from lsa_dask.runtime.progress import log
from lsa_dask.settings import Settings
from lsa_dask.storage import Location, Staged, write_table
from lsa_dask.store.model import Entry, StoredModel
from lsa_dask.store.shards import Shard
from lsa_dask.text import Lexicon


def fit(
    source: Any, output: Location, settings: Settings, old: StoredModel | None, progress: Progress | None
) -> StoredModel:
    lexicon = read_lexicon(settings)
    with begin(output, "model", settings, progress) as job:
        with job.runtime.stage("plan"):
            reuse = [entry.partition for entry in old.entries] if old else []
            corpus = job.plan(source, settings, [old.folder / "manifest.json"] if old else [], reuse=reuse)
            recipe = Recipe.of(settings, lexicon, ordered=bool(settings.window))
            request = digest(corpus.key, stored_settings(settings), recipe.digest()) if corpus.key else None
        if finished := _finished(job, request, old):
            log.info("%s is up to date.", output)
            return finished
        with job.runtime.stage("parse"):
            parser = Parser(job.runtime, job.out, recipe, old)
            found = _parse(parser, corpus, settings)
        fitted = _fit(job, corpus, found, lexicon, old)
        manifest, entries, staged, space = fitted
        manifest["counts"] |= row_counts(found, parser.reused)
        manifest["request"] = request
        return StoredModel(output, job.commit(manifest, entries, staged, {"space": space}))


def read_lexicon(settings: Settings) -> Lexicon:
    return Lexicon.from_settings(settings, lambda name: Location(name, settings.storage_options).read_bytes())


def _finished(job: Job, request: str | None, old: StoredModel | None) -> StoredModel | None:
    """The model in the output folder, if this very job wrote it. Any other is replaced only when asked."""
    if not (previous := job.out.previous):
        return None
    parent = (previous.get("refresh") or {}).get("from")
    if (
        request
        and previous.get("request") == request
        and (old.id if old else None) in (parent, previous["id"])
    ):
        try:
            return StoredModel(job.out.location)
        except InputError:
            if not job.settings.overwrite:
                raise
    if not job.settings.overwrite:
        raise InputError(
            f"{job.out.location} holds a model of other inputs or settings. Add --overwrite to replace it, "
            "or choose another output."
        )
    return None


def _parse(parser: Parser, corpus: Corpus, settings: Settings) -> list[Shard]:
    found = parser.parse(corpus.partitions)
    if not corpus.unique_ids:
        found = parser.parse_without(corpus.partitions, found, parser.stale_rows(found, settings))
    if not any(shard.rows for shard in found):
        counts = row_counts(found, set())
        if counts["filtered_rows"]:
            cause = f"--where {' '.join(settings.where)} matches none of its {counts['filtered_rows']:,} rows"
        else:
            cause = (
                f"all {counts['rejected_rows']:,} records are malformed"
                if counts["rejected_rows"]
                else "it has no rows"
            )
        raise InputError(f"There are no documents in the input: {cause}. Check the input and the settings.")
    return found


def _fit(
    job: Job, corpus: Corpus, found: Sequence[Shard], lexicon: Lexicon, old: StoredModel | None
) -> tuple[dict[str, Any], list[Entry], list[Staged], dict[str, Any]]:
    out, runtime, settings = job.out, job.runtime, job.settings
    matrix = assemble(runtime, out.location, found, settings)
    identity = digest([shard.name for shard in found], settings.of("space"), settings.window, old and old.id)
    checkpoints = FolderCheckpoints(runtime, out.work / f"solve-{digest(identity, matrix.vocabulary.bounds)}")
    earlier = guess = n_kept = None
    if old:
        with runtime.stage("weights"):
            earlier = Projector.of(runtime, old)
        transposed = by_documents(matrix, settings)
        guess = refresh.guess_from(earlier, matrix, out.location, found, transposed, settings.seed)
        # --resolution may choose another number each night, and the old frame has room for one number only.
        if settings.align and (settings.k, settings.resolution) == (old.settings.k, old.settings.resolution):
            n_kept = old.k if settings.resolution != "high" or old.k == settings.k else None
    factors = factor(matrix, settings, guess, checkpoints, n_kept)
    notes, refreshed = [*corpus.notes, *_notes(factors, matrix, settings)], None

    with runtime.stage("terms"):
        oriented = axes.orient(matrix, factors)
        frame = Frame(factors.sigma, settings.scaling, None, oriented.offset)
        if old and earlier:
            rotation, drift = refresh.compare(
                earlier, old.manifest["counts"]["terms"], matrix, factors, oriented.signs
            )
            if settings.align and rotation is None:
                notes.append(
                    f"This model has {len(factors.sigma)} dimensions and the earlier one {old.k}, so its "
                    "vectors are on its own principal axes. Retrain what was trained on the earlier ones."
                )
            frame = frame._replace(rotation=rotation if settings.align else None)
            refreshed, earlier, guess = (
                {"from": old.id, "aligned": frame.rotation is not None, **drift},
                None,
                None,
            )
        whole_counts = all(shard.whole_counts for shard in found)
        spaces, term_files = axes.write_terms(matrix, factors, oriented, frame, out, settings, whole_counts)
    with runtime.stage("documents"):
        nbytes = matrix.vocabulary.n_terms * (4 * len(frame.sigma) + 48)
        pairs = enumerate(zip(found, corpus.partitions, strict=True))
        entries = [Entry(number, shard, partition.describe(), []) for number, (shard, partition) in pairs]
        entries, staged = project(
            Projector(runtime, spaces, nbytes, matrix.weighting, frame), out, entries, settings
        )

    ratios = factors.sigma**2 / factors.variance
    spectrum = out.stage("spectrum.parquet")
    columns = {"singular_value": factors.sigma, "variance_ratio": ratios, "residual": factors.residuals}
    write_table(spectrum.location, arrays.table({"component": np.arange(1, len(ratios) + 1), **columns}))
    manifest = {
        # The same job gives the same id, so what was derived from a model outlives its being fitted again.
        "id": digest(identity, settings.of("output"), factors.sigma.tolist())[:16],
        "k": len(factors.sigma),
        "settings": stored_settings(settings),
        "inputs": corpus.inputs,
        "columns": corpus.columns,
        "notes": notes,
        "counts": {
            "empty_documents": matrix.n_rows - matrix.n_documents,
            "terms": matrix.vocabulary.n_terms,
            "cells": matrix.vocabulary.n_cells,
            "dropped_terms": matrix.vocabulary.dropped,
        },
        "convergence": factors.convergence | {"resumed_passes": checkpoints.resumed_passes},
        "spectrum": {
            "singular_values": factors.sigma.tolist(),
            "variance_ratios": ratios.tolist(),
            "computed": factors.computed.tolist(),
            "total_variance": factors.variance,
        },
        "leading_terms": oriented.leading,
        "refresh": refreshed,
    }
    space = {
        "lexicon": lexicon.to_json(),
        "pivot": matrix.weighting.pivot,
        "rotation": None if frame.rotation is None else frame.rotation.tolist(),
        "offset": None if frame.offset is None else frame.offset.tolist(),
        "terms": [[file.name for file in pair] for pair in term_files],
    }
    return manifest, entries, [spectrum, *staged, *(f for pair in term_files for f in pair)], space


def _notes(factors: Factors, matrix: WeightedMatrix, settings: Settings) -> list[str]:
    notes, rank = [], len(factors.computed)
    if rank < settings.k:
        notes.append(
            f"The matrix of {matrix.n_documents:,} documents and {matrix.vocabulary.n_terms:,} terms has "
            f"rank {rank}, so only {rank} of the {settings.k} dimensions asked for exist."
        )
    if len(factors.sigma) < rank:
        notes.append(f"--resolution {settings.resolution} keeps {len(factors.sigma)} of {rank} dimensions.")
    if not factors.convergence["converged"]:
        notes.append(
            f"The solver did not reach --tol {settings.tol:g}: singular values may be off by "
            f"{factors.convergence['error']:.1e}. Choose a smaller -k or a larger --tol."
        )
    return notes
