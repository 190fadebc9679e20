"""What every analysis of a model builds on."""

import copy
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pyarrow as pa

from lsa_dask.analysis.replaced import reading
from lsa_dask.corpus import as_texts
from lsa_dask.errors import InputError
from lsa_dask.pipeline.encode import Encoder
from lsa_dask.runtime import Progress
from lsa_dask.settings import Settings, flag, inherit, names_in
from lsa_dask.settings.resolve import Config
from lsa_dask.storage import Location
from lsa_dask.store.model import StoredModel

if TYPE_CHECKING:
    import dask.array
    import dask.dataframe

Path = str | os.PathLike[str]


class Space:
    """A stored model's facts and tables, and the folding in of new documents."""

    def __init__(self, stored: StoredModel) -> None:
        self.stored = stored

    def __repr__(self) -> str:
        counts = self.stored.manifest["counts"]
        return f"<Model {self.id}: {counts['documents']:,} documents, {counts['terms']:,} terms, k={self.k}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.stored,)

    @property
    def id(self) -> str:
        return self.stored.id

    @property
    def k(self) -> int:
        return self.stored.k

    @property
    def path(self) -> str:
        return str(self.stored.folder)

    @property
    def settings(self) -> Settings:
        return self.stored.settings

    @property
    def singular_values(self) -> np.ndarray:
        return self.stored.frame.sigma.copy()

    def info(self) -> dict[str, Any]:
        """The manifest: settings, sizes, what was dropped and why, accuracy and timings."""
        return copy.deepcopy(self.stored.manifest)

    def documents(self) -> "dask.dataframe.DataFrame":
        """`documents/` as a lazy Dask DataFrame."""
        from lsa_dask.store.collections import frame

        return frame([self.stored.folder / part.file for part in self.stored.parts])

    def terms(self) -> "dask.dataframe.DataFrame":
        """`terms/` as a lazy Dask DataFrame."""
        from lsa_dask.store.collections import frame

        return frame([public for public, _ in self.stored.term_files])

    def vectors(self) -> "dask.array.Array":
        """The document vectors as a lazy Dask array, in the order of `documents()`."""
        from lsa_dask.store.collections import vectors

        return vectors(self.stored)

    @overload
    def transform(self, source: Any) -> np.ndarray: ...

    @overload
    def transform(
        self,
        source: Any,
        output: Path,
        *,
        with_: Any = ...,
        config: Config = ...,
        progress: Progress | None = ...,
        **settings: Any,
    ) -> dict[str, Any]: ...

    def transform(
        self,
        source: Any,
        output: Path | None = None,
        *,
        with_: Any = None,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> np.ndarray | dict[str, Any]:
        """Fold new documents into the space.

        With a list of texts alone, returns their vectors as a float32 array. With `output`, takes any source
        that `fit` takes, adds its documents to that folder, and returns the folder's manifest. `with_` is
        topics, clusters or a discriminant, or their folder, or a list of such: each adds its columns.
        """
        if output is None:
            if with_ is not None:
                raise InputError(
                    "`with_` adds columns to a folder: pass `output` too, or call result.predict(texts)."
                )
            if settings or config:
                raise InputError("Settings apply to a transform into a folder: pass `output` too.")
            with reading(self.stored):
                return self._encoder.transform(_texts(source))
        from lsa_dask.pipeline.transform import transform

        chosen = self._settings(settings, config)
        folder, scorers = Location(output, chosen.storage_options), []
        if with_ is not None:
            from lsa_dask.analysis.saved import open_results

            scorers = [each.attached() for each in open_results(self.stored, with_, chosen.storage_options)]
        with reading(self.stored):
            return transform(self.stored, source, folder, chosen, progress, scorers)

    def _settings(self, given: dict[str, Any], config: Config) -> Settings:
        options = {"storage_options": self.stored.folder.storage_options or None}
        return inherit(self.stored.manifest["settings"] | options, given, config)

    def _run_settings(self, given: dict[str, Any], config: Config, *also: str) -> Settings:
        """For a job that reads no corpus. An ignored `where`, say, would look like a filter."""
        settings = self._settings(given, config)
        for name in names_in("input", "output"):
            if given.get(name) is not None and name not in also:
                raise InputError(f"{flag(name)} has no bearing on a search or an analysis. Drop it.")
        return settings

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder.of(self.stored)


def _texts(source: Any) -> pa.Array:
    if (texts := as_texts(source)) is None:
        raise InputError(
            "Without an output folder, transform takes a list of texts, such as [text] or frame['text']. "
            "For files and tables, pass `output` too."
        )
    return texts
