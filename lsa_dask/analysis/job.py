"""What the three analyses share while they run: a runtime, an optional output folder, and the commit."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from lsa_dask.analysis.documents import PartRef, key_columns, parts_of
from lsa_dask.analysis.replaced import reading
from lsa_dask.analysis.result import Result, keyed
from lsa_dask.digests import digest
from lsa_dask.errors import InputError
from lsa_dask.pipeline.job import begin
from lsa_dask.runtime import Node, Progress, Runtime, start, task, temporary_folder
from lsa_dask.settings import Settings, values
from lsa_dask.storage import Location, Output, Staged, write_table
from lsa_dask.store.model import FORMAT_VERSION, StoredModel
from lsa_dask.version import __version__

R = TypeVar("R", bound=Result[Any])


class Call(NamedTuple):
    """Where and how an analysis runs. Without `output`, nothing is written."""

    model: StoredModel
    output: Location | None
    settings: Settings
    progress: Progress | None = None


class Findings(NamedTuple):
    """`facts` go into the manifest. `tables` become top-level Parquet files, with these types if empty."""

    scorer: Any
    facts: dict[str, Any]
    tables: Mapping[str, pa.Schema | None]


@dataclass
class Analysis:
    model: StoredModel
    runtime: Runtime
    settings: Settings
    out: Output | None
    refs: list[PartRef]
    cleanup: ExitStack
    notes: list[str] = field(default_factory=list)
    staged: list[Staged] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        return key_columns(self.model)

    @property
    def rows_with_terms(self) -> int:
        return sum(ref.rows_with_terms for ref in self.refs)

    @cached_property
    def scratch(self) -> Location:
        if self.out:
            return self.out.work
        return self.cleanup.enter_context(temporary_folder(self.settings.work_dir))

    def require(self, row_bytes: float, term_bytes: float = 0) -> None:
        """Refuse a budget in which a task cannot hold one part."""
        ref = max(self.refs, key=lambda ref: ref.rows * row_bytes + ref.shard.terms * term_bytes)
        self.runtime.budget.require(
            ref.rows * row_bytes + ref.shard.terms * term_bytes,
            f"a file of {ref.rows:,} documents",
            "fit the model with this --memory or a smaller --shard-size",
        )

    def write(self, folder: str, tables: Sequence[Node]) -> list[Node]:
        """Tasks that write a file for each table, or none if there is no output."""
        if not self.out:
            return []
        files = [self.out.stage(f"{folder}/part-{number:06}.parquet") for number in range(len(tables))]
        self.staged += files
        return [task(_write, file.location, table) for file, table in zip(files, tables, strict=True)]

    def write_documents(self, scored: Sequence[Node]) -> list[Node]:
        tables = [task(keyed, *pair, self.keys) for pair in zip(self.refs, scored, strict=True)]
        return self.write("documents", tables)

    def compute(self, wanted: Sequence[Node], writes: Sequence[Node]) -> list[Any]:
        return self.runtime.compute([*wanted, *writes])[: len(wanted)]


def run(
    kind: type[R],
    call: Call,
    options: dict[str, Any],
    work: Callable[[Analysis], Findings],
    fingerprint: Callable[[Analysis], str | None] | None = None,
) -> R:
    """A finished job is not repeated. `fingerprint` tells its other inputs apart, or gives None."""
    model, output, settings, progress = call
    started, out = time.perf_counter(), None
    request = {
        "format_version": FORMAT_VERSION,
        "model_id": model.id,
        "model_generation": model.manifest["generation"],
        "options": options,
    }
    with reading(model), ExitStack() as stack:
        if output:
            job = stack.enter_context(begin(output, kind.KIND, settings, progress))
            runtime, out = job.runtime, job.out
        else:
            runtime = stack.enter_context(start(settings, progress))
        runtime.check_access([model.folder / "manifest.json"], [output] if output else [])
        analysis = Analysis(model, runtime, settings, out, parts_of(model), stack)
        if out and fingerprint:
            request["inputs"] = fingerprint(analysis) or out.generation
        if out and out.previous and not settings.overwrite:
            if request.items() <= out.previous.items():
                return kind.load(model, out.location)
            raise InputError(
                f"{output} already holds an earlier result. Add --overwrite to replace it, or choose "
                "another output."
            )
        scorer, facts, tables = work(analysis)
        state = scorer.to_json()
        timings = {**runtime.timings, "total": time.perf_counter() - started}
        rows = sum(ref.rows for ref in analysis.refs)
        manifest = request | {
            "version": __version__,
            "kind": kind.KIND,
            "id": digest(model.id, state)[:16],
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "counts": {"documents": rows, "empty_documents": rows - analysis.rows_with_terms},
            **facts,
            "notes": analysis.notes,
            "timings": {stage: round(seconds, 4) for stage, seconds in timings.items()},
        }
        if out:
            manifest = _commit(out, manifest, analysis.staged, state, tables)
        return kind(model, manifest, scorer, output)


def whole_number(value: Any, flag: str, least: int) -> int:
    return values.checked(flag, values.whole(least), value)


def _commit(
    out: Output,
    manifest: dict[str, Any],
    staged: list[Staged],
    state: dict[str, Any],
    tables: Mapping[str, pa.Schema | None],
) -> dict[str, Any]:
    scorer = out.stage("state/scorer.json")
    scorer.location.write_json(state)
    summaries = [out.stage(f"{name}.parquet") for name in tables]
    for file, (name, schema) in zip(summaries, tables.items(), strict=True):
        write_table(file.location, pa.Table.from_pylist(manifest[name], schema))
    documents = [file.name for file in staged if file.name.startswith("documents/")]
    manifest = manifest | {"documents": documents, "state": {"scorer": scorer.name}}
    return out.commit(manifest, [*staged, scorer, *summaries])


def _write(location: Location, table: pa.Table) -> None:
    # Floats neither repeat nor compress, and trying takes longer than writing them.
    others = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    repetitive, compression = [name for name in others if name != "id"], dict.fromkeys(others, "snappy")
    write_table(location, table, use_dictionary=repetitive, compression=compression, write_statistics=others)
