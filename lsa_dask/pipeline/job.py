"""What fit and transform share: a claimed output, a runtime, a planned corpus, and the commit."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays, corpus
from lsa_dask.corpus import Corpus
from lsa_dask.pipeline.parse import gather_rejects, shard_bytes
from lsa_dask.runtime import Progress, Runtime, start, task
from lsa_dask.settings import Settings
from lsa_dask.storage import Location, Output, Staged, claim, redact, write_table
from lsa_dask.storage.batch import remove_files
from lsa_dask.store.model import FORMAT_VERSION, Entry
from lsa_dask.version import __version__

STORED_GROUPS = ("preset", "input", "terms", "space", "output")
_UNPACKED = "unpacked"


@dataclass(frozen=True)
class Job:
    out: Output
    runtime: Runtime
    settings: Settings
    started: float

    def plan(
        self, source: Any, settings: Settings, readable: Sequence[Location] = (), **options: Any
    ) -> Corpus:
        """Plan the corpus, and check that workers can read it and `readable`, and write the output."""
        self.runtime.check_access(readable, [self.out.location])
        planned = corpus.plan(
            source,
            settings,
            self.runtime,
            self.out.work / _UNPACKED,
            shard_bytes(settings, self.runtime),
            **options,
        )
        self.runtime.check_access(planned.locations, [])
        return planned

    def delete_unpacked(self) -> None:
        """Once parsed, input that had to be unpacked only takes the room that later stages need."""
        folder = self.out.work / _UNPACKED
        if names := list(folder.files()):
            n = min(len(names), self.runtime.threads)
            self.runtime.compute([task(remove_files, folder, names[i::n]) for i in range(n)])

    def commit(
        self,
        manifest: Mapping[str, Any],
        entries: Sequence[Entry],
        sources: Iterable[pa.Table],
        staged: Iterable[Staged],
        state: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """`sources` has each entry's files. `state` is written as JSON files beside the list of shards."""
        staged = [*staged, *gather_rejects(self.runtime, self.out, [entry.shard for entry in entries])]
        names = {}
        for name, value in {"shards": [entry.to_json() for entry in entries], **(state or {})}.items():
            staged.append(file := self.out.stage(f"state/{name}.json"))
            file.location.write_json(value, indent=None)  # several times faster
            names[name] = file.name
        tables = [
            table.add_column(0, "shard", arrays.to_arrow(np.full(len(table), entry.number)))
            for entry, table in zip(entries, sources, strict=True)
            if len(table)
        ]
        if tables:
            staged.append(file := self.out.stage("state/sources.parquet"))
            write_table(file.location, pa.concat_tables(tables), use_dictionary=False, write_statistics=False)
            names["sources"] = file.name
        listed = {name for entry in entries for name in entry.files}
        timings = {**self.runtime.timings, "total": time.perf_counter() - self.started}
        whole = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            **manifest,
            "timings": {stage: round(seconds, 4) for stage, seconds in timings.items()},
            "state": names,
        }
        return self.out.commit(whole, staged, listed - {file.name for file in staged})


@contextmanager
def begin(
    output: Location, kind: str, settings: Settings, progress: Progress | None, little: bool = False
) -> Iterator[Job]:
    started = time.perf_counter()
    with claim(output, kind) as out:
        # Beside the output there is room, and it is a real disk, which the temporary folder may not be.
        scratch = out.work / "spill" if output.is_local else None
        if scratch:
            scratch.remove()  # a killed run's
        with start(settings, progress, scratch.path if scratch else None, little) as runtime:
            yield Job(out, runtime, settings, started)


def stored_settings(settings: Settings) -> dict[str, Any]:
    """Without how the job was run, and without credentials in the URLs of word lists."""
    stored = settings.of(*STORED_GROUPS)
    return {name: redact(v) if isinstance(v, str) and "://" in v else v for name, v in stored.items()}
