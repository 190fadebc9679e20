"""A model's folder, opened."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.projection import TermSpace, space_bytes
from lsa_dask.matrix.weights import Weighting
from lsa_dask.settings import Settings
from lsa_dask.storage import Location, read_manifest, read_table
from lsa_dask.store import terms
from lsa_dask.store.shards import Shard
from lsa_dask.text import Lexicon
from lsa_dask.version import __version__

FORMAT_VERSION = 1


def check_format(folder: Location, manifest: dict[str, Any]) -> None:
    version = manifest.get("format_version")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{folder} has format_version {version}, and lsa-dask {__version__} reads {FORMAT_VERSION}. "
            "Upgrade lsa-dask to open it."
        )


@dataclass(frozen=True)
class Part:
    """A file of `documents/`: the rows from `start` up to `stop` of a count shard.

    Under `--scaling unit`, `lengths` names the file with the lengths that its vectors had. For sentences,
    `sources` names the file with the vectors of their documents.
    """

    file: str
    start: int
    stop: int
    empty_rows: int
    unknown_tokens: float
    lengths: str | None = None
    sources: str | None = None

    @property
    def files(self) -> list[str]:
        return [name for name in (self.file, self.lengths, self.sources) if name]


@dataclass(frozen=True)
class Entry:
    """A count shard, the input partition that it came from, and its files, which carry its `number`."""

    number: int
    shard: Shard
    partition: dict[str, Any]
    parts: list[Part]

    @property
    def files(self) -> list[str]:
        return self.shard.files + [name for part in self.parts for name in part.files]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"shard": vars(self.shard), "parts": list(map(vars, self.parts))}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts = [Part(**part) for part in stored["parts"]]
        return cls(stored["number"], Shard(**stored["shard"]), stored["partition"], parts)


class StoredDocuments:
    """One generation of a folder with `documents/`: a model, or the output of a transform."""

    KIND = "transform"

    def __init__(self, folder: Location, manifest: dict[str, Any] | None = None) -> None:
        self.folder = folder
        self.manifest = manifest or read_manifest(folder, self.KIND)
        check_format(folder, self.manifest)
        self.k: int = self.manifest["k"]

    @cached_property
    def settings(self) -> Settings:
        return Settings(**self.manifest["settings"])

    @cached_property
    def entries(self) -> list[Entry]:
        """In the order of the rows."""
        return list(map(Entry.from_json, self._state("shards").read_json()))

    @property
    def parts(self) -> list[Part]:
        return [part for entry in self.entries for part in entry.parts]

    def read_sources(self) -> list[pa.Table | None]:
        """For each entry, the spans of files that it came from, or None if its documents were in memory."""
        if "sources" not in self.manifest["state"]:
            return [None] * len(self.entries)
        table = read_table(self._state("sources"))
        numbers = np.array([entry.number for entry in self.entries])
        starts, stops = (np.searchsorted(arrays.numbers(table["shard"]), numbers + i) for i in (0, 1))
        return [
            table[a:b].drop_columns("shard") if b > a else None for a, b in zip(starts, stops, strict=True)
        ]

    def _state(self, name: str) -> Location:
        return self.folder / self.manifest["state"][name]


class StoredModel(StoredDocuments):
    KIND = "model"

    def __init__(self, folder: Location, manifest: dict[str, Any] | None = None) -> None:
        super().__init__(folder, manifest)
        self.id: str = self.manifest["id"]
        space = self._state("space").read_json()
        self.lexicon = Lexicon.from_json(space["lexicon"])
        self.weighting = Weighting(self.settings.local_weight, self.settings.normalize, space["pivot"])
        rotation, offset = (None if space[n] is None else np.array(space[n]) for n in ("rotation", "offset"))
        sigma = np.array(self.manifest["spectrum"]["singular_values"])
        self.frame = Frame(sigma, self.settings.scaling, rotation, offset)
        #: For each hash partition of the vocabulary, its file in `terms/` and its file in `state/terms/`.
        self.term_files = [(folder / public, folder / state) for public, state in space["terms"]]

    @property
    def space_bytes(self) -> int:
        return space_bytes(self.manifest["counts"]["terms"], self.k)

    def read_space(self, partition: int) -> TermSpace:
        return terms.read_space(self.term_files[partition], self.k, self.settings.wide)
