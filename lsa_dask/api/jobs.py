"""Making and opening models."""

from collections.abc import Mapping
from typing import Any

from lsa_dask.api.model import Model
from lsa_dask.api.space import Path
from lsa_dask.pipeline import fit as fitting
from lsa_dask.runtime import Progress
from lsa_dask.settings import Settings, resolve, storage_options_in
from lsa_dask.settings.resolve import Config
from lsa_dask.storage import Location
from lsa_dask.store.model import StoredModel


def fit(
    source: Any,
    output: Path,
    k: int | None = None,
    *,
    config: Config = None,
    from_: Path | Model | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Model:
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
    from_: Path | Model | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """What `fit` would need with these arguments, estimated from a sample of the text. Nothing is kept."""
    from lsa_dask.pipeline.estimate import estimate

    chosen, old = _resolve({"k": k, **settings}, config, from_)
    return estimate(source, Location(output, chosen.storage_options), chosen, old, progress)


def load(path: Path, storage_options: Mapping[str, Any] | None = None) -> Model:
    """Open a model. Vectors are read only when they are needed."""
    return Model(StoredModel(Location(path, storage_options)))


def _resolve(
    given: dict[str, Any], config: Config, from_: Path | Model | None
) -> tuple[Settings, StoredModel | None]:
    if from_ is None:
        return resolve(given, config), None
    model = from_ if isinstance(from_, Model) else load(from_, storage_options_in(given, config))
    return resolve(given, config, model.stored.manifest["settings"]), model.stored
