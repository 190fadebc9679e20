"""`transform`: folds new documents into a frozen space, and adds them to an output folder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus import Corpus
from lsa_dask.errors import InputError
from lsa_dask.pipeline.job import Job, begin, stored_settings
from lsa_dask.pipeline.ledger import Ledger
from lsa_dask.pipeline.parse import Parser, Recipe, row_counts
from lsa_dask.pipeline.project import Projector, project
from lsa_dask.pipeline.scoring import Attached, attach, no_rows
from lsa_dask.runtime import Progress
from lsa_dask.settings import Settings, flag, names_in
from lsa_dask.storage import Location, Staged
from lsa_dask.store.model import Entry, StoredDocuments, StoredModel
from lsa_dask.store.vectors import write_vectors


def transform(
    model: StoredModel,
    source: Any,
    output: Location,
    settings: Settings,
    progress: Progress | None,
    scorers: Sequence[Attached] = (),
) -> dict[str, Any]:
    """Returns the output's manifest, whose counts are those of this run."""
    with begin(output, "transform", settings, progress) as job:
        runtime, earlier = job.runtime, _earlier_output(job, model)
        ledger = Ledger(job, earlier)
        with runtime.stage("plan"):
            corpus = job.plan(
                source,
                settings,
                [model.folder / "manifest.json"],
                skip=ledger.done,
                names=ledger.files,
                allow_empty=True,
                optional=_inherited_columns(settings, model.settings),
            )
            scored = earlier.manifest.get("scorers", []) if earlier and earlier.parts else None
            scorers = attach(scorers, corpus.schema.names, scored)
            partitions = list(filter(ledger.lacks, corpus.partitions))
        with runtime.stage("parse"):
            parser = Parser(runtime, job.out, Recipe.of(settings, model.lexicon))
            found = parser.parse(partitions)
            schema = _joint_schema(earlier, corpus, any(shard.rows for shard in found))
            ledger.add(corpus, partitions, found)
            entries = ledger.entries
            job.delete_unpacked()
        with runtime.stage("documents"):
            pending = [entry for entry in entries if entry.shard.rows and not entry.parts]
            projector = Projector.of(runtime, model) if pending else None
            projected = project(projector, job.out, pending, settings, scorers) if projector else None
            written = {entry.number: entry for entry in projected.entries} if projected else {}
            entries = [written.get(entry.number, entry) for entry in entries]
        added = [entry for entry in entries if entry.number >= ledger.first]
        staged = projected.staged if projected else []
        if not any(entry.parts for entry in entries):
            staged.append(_write_no_rows(job, corpus, model.k, scorers))
        manifest = {
            "model_id": model.id,
            "k": model.k,
            "settings": stored_settings(settings),
            "inputs": corpus.inputs,
            "schema": schema,
            "scorers": [each.to_json() for each in scorers],
            "notes": corpus.notes + (_changes(ledger, added) if earlier else []),
            "counts": _counts(added, parser.reused) | {"total_documents": sum(e.shard.rows for e in entries)},
        }
        return job.commit(manifest, entries, ledger.sources, staged)


def _earlier_output(job: Job, model: StoredModel) -> StoredDocuments | None:
    if not job.out.previous or job.settings.overwrite:
        return None
    earlier = StoredDocuments(job.out.location)
    remedy = "Choose another output, or add --overwrite to start this one afresh."
    if earlier.manifest["version"] == "0.1.0":
        raise InputError(f"{earlier.folder} was written before format 1, and cannot be added to. {remedy}")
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


def _changes(ledger: Ledger, added: Sequence[Entry]) -> list[str]:
    if ledger.replaced:
        return [f"Removed {ledger.replaced:,} earlier documents, since their files were read again."]
    return [] if any(entry.parts for entry in added) else ["Nothing is new."]


def _write_no_rows(job: Job, corpus: Corpus, k: int, scorers: Sequence[Attached]) -> Staged:
    """So that readers of `documents/` find a table. The first rows replace it."""
    staged = job.out.stage("documents/part-empty.parquet")
    columns = {field.name: pa.nulls(0, field.type) for field in corpus.schema if field.name != "text"}
    after = {"n_terms": np.zeros(0, np.int64)} | (
        {"snippet": arrays.from_strings([])} if job.settings.snippet else {}
    )
    ids, columns = {"id": columns.pop("id")}, columns | no_rows(scorers)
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
