"""The Python API. Every command is one call of it."""

import copy
import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pyarrow as pa

from lsa_dask.corpus import as_texts
from lsa_dask.errors import InputError
from lsa_dask.pipeline import fit as fitting
from lsa_dask.pipeline.encode import Encoder
from lsa_dask.runtime import Progress
from lsa_dask.settings import Settings, inherit, resolve, storage_options_in
from lsa_dask.settings.resolve import Config
from lsa_dask.storage import Location
from lsa_dask.store.model import StoredModel

if TYPE_CHECKING:
    import dask.array
    import dask.dataframe

Path = str | os.PathLike[str]


def fit(
    source: Any,
    output: Path,
    k: int | None = None,
    *,
    config: Config = None,
    from_: "Path | Model | None" = None,
    progress: Progress | None = None,
    **settings: Any,
) -> "Model":
    """Fit a space to `source`, and write the model to the folder or URL `output`.

    `source` is a path, glob or URL (or a list of them), a list of texts, an Arrow table, or a pandas or Dask
    DataFrame. `settings` are the fields of `Settings`; they beat those in the TOML file `config`. `from_` is
    an earlier model to refresh.
    """
    chosen, old = _resolve({"k": k, **settings}, config, from_)
    return Model(fitting.fit(source, Location(output, chosen.storage_options), chosen, old, progress))


def plan(
    source: Any,
    output: Path,
    k: int | None = None,
    *,
    config: Config = None,
    from_: "Path | Model | None" = None,
    progress: Progress | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """What `fit` would need with these arguments, estimated from a sample of the text. Nothing is kept."""
    from lsa_dask.pipeline.estimate import estimate

    chosen, old = _resolve({"k": k, **settings}, config, from_)
    return estimate(source, Location(output, chosen.storage_options), chosen, old, progress)


def load(path: Path, storage_options: Mapping[str, Any] | None = None) -> "Model":
    """Open a model. Vectors are read only when they are needed."""
    return Model(StoredModel(Location(path, storage_options)))


def _resolve(
    given: dict[str, Any], config: Config, from_: "Path | Model | None"
) -> tuple[Settings, StoredModel | None]:
    if from_ is None:
        return resolve(given, config), None
    model = from_ if isinstance(from_, Model) else load(from_, storage_options_in(given, config))
    return resolve(given, config, model.stored.manifest["settings"]), model.stored


class Model:
    """A fitted space. Get one from `fit` or `load`."""

    def __init__(self, stored: StoredModel) -> None:
        self.stored = stored

    def __repr__(self) -> str:
        counts = self.stored.manifest["counts"]
        return f"<Model {self.id}: {counts['documents']:,} documents, {counts['terms']:,} terms, k={self.k}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.stored,)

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
        config: Config = ...,
        progress: Progress | None = ...,
        **settings: Any,
    ) -> dict[str, Any]: ...

    def transform(
        self,
        source: Any,
        output: Path | None = None,
        *,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> np.ndarray | dict[str, Any]:
        """Fold new documents into the space.

        With a list of texts alone, returns their vectors as a float32 array. With `output`, takes any source
        that `fit` takes, adds its documents to that folder, and returns the folder's manifest.
        """
        if output is None:
            if settings or config:
                raise InputError("Settings apply to a transform into a folder: pass `output` too.")
            return self._encoder.transform(_texts(source))
        from lsa_dask.pipeline.transform import transform

        chosen = self._settings(settings, config)
        return transform(self.stored, source, Location(output, chosen.storage_options), chosen, progress)

    def _settings(self, given: dict[str, Any], config: Config) -> Settings:
        options = {"storage_options": self.stored.folder.storage_options or None}
        return inherit(self.stored.manifest["settings"] | options, given, config)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.stored)


def _texts(source: Any) -> pa.Array:
    if (texts := as_texts(source)) is None:
        raise InputError(
            "Without an output folder, transform takes a list of texts, such as [text] or frame['text']. "
            "For files and tables, pass `output` too."
        )
    return texts
