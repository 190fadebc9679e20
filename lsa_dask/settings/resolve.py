"""Which value wins: a flag or keyword beats the job file, and the file beats the preset or the model."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from lsa_dask.errors import InputError
from lsa_dask.settings.fields import AUTO_ENCODING, PRESETS, Settings, flag, names_in

Config = str | os.PathLike[str] | None

# What scikit-learn and gensim call them.
_ELSEWHERE = {
    "n_components": "k",
    "num_topics": "k",
    "random_state": "seed",
    "ngram_range": "ngrams",
    "max_features": "max_terms",
    "vocabulary": "start_words",
    "n_jobs": "workers",
}


def resolve(
    given: Mapping[str, Any], config: Config = None, earlier: Mapping[str, Any] | None = None
) -> Settings:
    """The settings of a fit. A refresh starts from the `earlier` model's, unless another preset is named."""
    chosen = _chosen(given, config)
    if earlier and chosen.get("preset", earlier["preset"]) == earlier["preset"]:
        return Settings(**_for_new_files({**earlier, "align": True}, chosen) | chosen)
    preset = Settings(preset=chosen.get("preset", "default")).preset
    return Settings(**PRESETS[preset] | chosen)


def inherit(stored: Mapping[str, Any], given: Mapping[str, Any], config: Config = None) -> Settings:
    """The settings of a job on a stored model, whose terms and space are frozen."""
    # The fit's own job file must serve here too, even where a flag overruled it then.
    frozen, flags = names_in("preset", "terms", "space"), _chosen(given, None)
    chosen = {name: v for name, v in _chosen(given, config).items() if name in flags or name not in frozen}
    # The fit's row filter chose its training rows, and would silently drop new documents.
    inherited = Settings(**_for_new_files({**stored, "where": ()}, chosen))
    settings = Settings(**vars(inherited) | chosen)
    for name in frozen:
        if getattr(settings, name) != getattr(inherited, name):
            raise InputError(
                f"The model was fitted with {flag(name)} {getattr(inherited, name)}, which cannot change "
                "now. Drop that setting, or fit a new model."
            )
    return settings


def storage_options_in(given: Mapping[str, Any], config: Config = None) -> dict[str, Any] | None:
    """What it takes to open a model, whose settings the others depend on."""
    return Settings(storage_options=_chosen(given, config).get("storage_options")).storage_options


def _for_new_files(stored: Mapping[str, Any], chosen: Mapping[str, Any]) -> dict[str, Any]:
    """What a fit was told about its own files must not garble later ones that plainly differ."""
    encoding = stored.get("encoding")
    return {
        **stored,
        "encoding": encoding and AUTO_ENCODING + encoding.removeprefix(AUTO_ENCODING),
        "inherited": [name for name in names_in("input") if name not in chosen],
    }


def _chosen(given: Mapping[str, Any], config: Config) -> dict[str, Any]:
    in_file = _known(_read(config), f" in {config}") if config else {}
    return in_file | _known({name: value for name, value in given.items() if value is not None}, "")


def _read(config: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the job file {config}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"The job file {config} is not valid TOML in UTF-8: {error}.") from None


def _known(values: Mapping[str, Any], place: str) -> dict[str, Any]:
    names = [spec.name for spec in fields(Settings) if spec.metadata["group"] != "origin"]
    known = {}
    for typed, value in values.items():
        name = typed.replace("-", "_")
        if name.startswith("no_") and name[3:] in names and isinstance(value, bool):
            name, value = name[3:], not value
        if name not in names:
            close = difflib.get_close_matches(_ELSEWHERE.get(name, name), names, n=1, cutoff=0.7)
            hint = f"Did you mean {close[0]}?" if close else "`lsa-dask fit --help` lists them."
            raise InputError(f"There is no setting {typed!r}{place}. {hint}")
        known[name] = value
    return known
