"""`transform`: folds new documents into a frozen space, and adds them to an output folder."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.blocks.sparse import Csr
from lsa_dask.corpus import Corpus
from lsa_dask.corpus.listing import digest
from lsa_dask.errors import InputError
from lsa_dask.pipeline.job import Job, begin, stored_settings
from lsa_dask.pipeline.parse import Parser, Recipe, row_counts
from lsa_dask.pipeline.project import Projector, project
from lsa_dask.runtime import Progress, task
from lsa_dask.settings import Settings, flag, names_in
from lsa_dask.storage import Location, Staged
from lsa_dask.store import shards
from lsa_dask.store.model import Entry, StoredDocuments, StoredModel
from lsa_dask.store.shards import Shard
from lsa_dask.store.vectors import write_vectors


def transform(
    model: StoredModel, source: Any, output: Location, settings: Settings, progress: Progress | None
) -> dict[str, Any]:
    """Returns the output's manifest, whose counts are those of this run."""
    with begin(output, "transform", settings, progress) as job:
        runtime, earlier = job.runtime, _earlier_output(job, model)
        entries, reading = earlier.entries if earlier else [], digest(settings.of("input"))
        with runtime.stage("plan"):
            done = [entry.partition for entry in entries if entry.partition["reading"] == reading]
            corpus = job.plan(
                source,
                settings,
                [model.folder / "manifest.json"],
                skip={fingerprint for each in done for fingerprint in each["sources"].values()},
                allow_empty=True,
                optional=_inherited_columns(settings, model.settings),
            )
            known = {each["key"] for each in done}
            partitions = [p for p in corpus.partitions if p.key is None or p.key not in known]
        with runtime.stage("parse"):
            parser = Parser(runtime, job.out, Recipe.of(settings, model.lexicon))
            found = parser.parse(partitions)
            schema = _joint_schema(earlier, corpus, any(shard.rows for shard in found))
            entries, first = _without_sources(job, entries, corpus.sources), _next_number(entries)
            for number, (shard, partition) in enumerate(zip(found, partitions, strict=True), first):
                origin = {"key": partition.key, "sources": partition.sources, "reading": reading}
                entries.append(Entry(number, shard, origin, []))
            if found and (earlier or not corpus.unique_ids):
                stale = parser.stale_rows([entry.shard for entry in entries], settings)
                entries = _without_documents(job, entries, dict(enumerate(stale)), superseded=True)
        with runtime.stage("documents"):
            pending = [entry for entry in entries if entry.shard.rows and not entry.parts]
            projector = Projector.of(runtime, model) if pending else None
            projected = project(projector, job.out, pending, settings) if projector else None
            written = {entry.number: entry for entry in projected.entries} if projected else {}
            entries = [written.get(entry.number, entry) for entry in entries]
        added = [entry for entry in entries if entry.number >= first]
        staged = projected.staged if projected else []
        if not any(entry.parts for entry in entries):
            staged.append(_write_no_rows(job, corpus, model.k))
        manifest = {
            "model_id": model.id,
            "k": model.k,
            "settings": stored_settings(settings),
            "inputs": corpus.inputs,
            "schema": schema,
            "notes": corpus.notes
            + (["Nothing is new."] if earlier and not any(e.parts for e in added) else []),
            "counts": _counts(added, parser.reused) | {"total_documents": sum(e.shard.rows for e in entries)},
        }
        return job.commit(manifest, entries, staged)


def _earlier_output(job: Job, model: StoredModel) -> StoredDocuments | None:
    if not job.out.previous or job.settings.overwrite:
        return None
    earlier = StoredDocuments(job.out.location)
    remedy = "Choose another output, or add --overwrite to start this one afresh."
    if earlier.manifest["model_id"] != model.id:
        raise InputError(
            f"{earlier.folder} holds vectors of the model {earlier.manifest['model_id']}, which cannot be "
            f"mixed with those of {model.id}. {remedy}"
        )
    for name in names_in("output"):
        if (value := getattr(earlier.settings, name)) != getattr(job.settings, name):
            raise InputError(
                f"{earlier.folder} was written with {flag(name)} {value}. Keep to that. {remedy}"
            )
    return earlier


def _inherited_columns(settings: Settings, fitted: Settings) -> list[str]:
    """The fit's columns, which new data may lack: it has no labels yet, say."""
    names: list[str] = []
    for name in ("text", "id", "keep", "label"):
        if (value := getattr(settings, name)) and value == getattr(fitted, name):
            names += [value] if isinstance(value, str) else value
    return names


def _joint_schema(earlier: StoredDocuments | None, corpus: Corpus, has_rows: bool) -> dict[str, str]:
    """Tools read a folder's files as one table, so all must have the same columns."""
    before = earlier.manifest["schema"] if earlier else {}
    if not has_rows:
        return before
    now = {field.name: str(field.type) for field in corpus.schema if field.name != "text"}
    for name in {**before, **now} if before else ():
        kinds = before.get(name, "absent"), now.get(name, "absent")
        if kinds[0] != kinds[1] and ("null" not in kinds or "absent" in kinds):
            raise InputError(
                f"The column {name!r} is {kinds[0]} in the output so far and {kinds[1]} in the new input. "
                "Make them agree, choose another output, or add --overwrite to start this one afresh."
            )
    return {name: before[name] if kind == "null" and before else kind for name, kind in now.items()}


def _next_number(entries: Sequence[Entry]) -> int:
    return max((entry.number for entry in entries), default=-1) + 1


def _without_sources(job: Job, entries: Sequence[Entry], changed: Collection[str]) -> list[Entry]:
    """Forget the rows of files that have changed, and keep those of the files that share their shards."""
    kept, stale = [], {}
    for entry in entries:
        sources = {place: mark for place, mark in entry.partition["sources"].items() if place not in changed}
        if len(sources) == len(entry.partition["sources"]):
            kept.append(entry)
        elif sources:
            if sum(n for _, n in entry.shard.origins) != entry.shard.documents:
                raise InputError(
                    "A file of --counts input has changed, and its rows cannot be told from the others'. "
                    "Add --overwrite, and transform all of the files."
                )
            gone = [place in changed for place, _ in entry.shard.origins]
            stale[len(kept)] = np.flatnonzero(np.repeat(gone, [n for _, n in entry.shard.origins]))
            kept.append(replace(entry, partition=entry.partition | {"key": None, "sources": sources}))
    return _without_documents(job, kept, stale, superseded=False)


def _without_documents(
    job: Job, entries: Sequence[Entry], stale: dict[int, Any], superseded: bool
) -> list[Entry]:
    """`stale` has the documents to drop from some entries. Those lose their parts, to be projected again."""
    nodes = {
        i: task(_rewrite, job.out.location, entries[i].shard, rows, job.out.generation, superseded)
        for i, rows in stale.items()
        if rows is not None
    }
    rewritten = dict(zip(nodes, job.runtime.compute(list(nodes.values())), strict=True))
    return [replace(e, shard=rewritten[i], parts=[]) if i in rewritten else e for i, e in enumerate(entries)]


def _rewrite(folder: Location, shard: Shard, stale: np.ndarray, generation: str, superseded: bool) -> Shard:
    rows, cells = shards.read_rows(folder, shard), shards.read_cells(folder, shard)
    stays = np.ones(shard.documents, bool)
    stays[stale] = False
    origins = shards.origins_of(shard.origins, stays)
    if shard.rows != shard.documents:
        stays = stays.repeat(np.diff(shards.first_rows(rows), append=shard.rows))
    lengths = cells.row_lengths
    in_use = stays.repeat(lengths)
    return shards.write(
        folder,
        digest(shard.name, generation),
        rows.filter(arrays.to_arrow(stays)),
        Csr(arrays.offsets_of(lengths[stays]), cells.indices[in_use], cells.data[in_use]),
        shards.read_tally(folder, shard),  # only its keys are of use here, and spare ones do no harm
        rejects=shards.read_rejects(folder, shard),
        documents=shard.documents - len(stale),
        filtered=shard.filtered,
        superseded=shard.superseded + len(stale) * superseded,
        origins=origins,
    )


def _write_no_rows(job: Job, corpus: Corpus, k: int) -> Staged:
    """So that readers of `documents/` find a table. The first rows replace it."""
    staged = job.out.stage("documents/part-empty.parquet")
    columns = {field.name: pa.nulls(0, field.type) for field in corpus.schema if field.name != "text"}
    after = {"n_terms": np.zeros(0, np.int64)} | (
        {"snippet": arrays.from_strings([])} if job.settings.snippet else {}
    )
    ids = {"id": columns.pop("id")}
    write_vectors(staged.location, ids, np.zeros((0, k), np.float32), after | columns, job.settings.wide)
    return staged


def _counts(added: Sequence[Entry], reused: set[str]) -> dict[str, Any]:
    parts = [part for entry in added for part in entry.parts]
    tokens, unknown = sum(entry.shard.tokens for entry in added), sum(part.unknown_tokens for part in parts)
    return row_counts([entry.shard for entry in added], reused) | {
        "empty_documents": sum(part.empty_rows for part in parts),
        "tokens": round(tokens),
        "unknown_tokens": round(unknown),
        "unknown_share": unknown / tokens if tokens else 0.0,
    }
