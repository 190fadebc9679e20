"""Between an estimator's parameters and the settings of a job."""

import numbers
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from lsa_dask.errors import InputError
from lsa_dask.settings import Settings, flag, resolve

_RENAMED = {"n_components": "k", "random_state": "seed"}


def settings_of(parameters: Mapping[str, Any]) -> Settings:
    # A search's grid is often a NumPy array.
    given = {
        _RENAMED.get(name, name): value.item() if isinstance(value, np.generic) else value
        for name, value in parameters.items()
    }
    if not isinstance(given["seed"], numbers.Integral):
        given["seed"] = check_random_state(given["seed"]).randint(2**31 - 1)
    return resolve(given)


def reworded(message: str, parameters: Mapping[str, Any]) -> str:
    """The message with parameters where it named flags."""
    names = {flag(_RENAMED.get(name, name)): name for name in parameters}
    return re.sub(r"(?<!\S)(-k|--[a-z-]+)\b", lambda found: names.get(found[0], found[0]), message)


@contextmanager
def naming(parameters: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (reworded(str(error), parameters),)
        raise
