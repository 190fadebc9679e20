"""Latent Semantic Analysis for corpora of any size."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsa_dask.errors import InputError, LsaError
from lsa_dask.settings import Settings
from lsa_dask.version import __version__

if TYPE_CHECKING:
    from lsa_dask.api import Model, fit, load, plan
    from lsa_dask.estimators import LSA as LSA
    from lsa_dask.estimators import TruncatedSVD as TruncatedSVD

# Without the estimators, so that `import *` works where scikit-learn is not installed.
__all__ = ["InputError", "LsaError", "Model", "Settings", "__version__", "fit", "load", "plan"]

# Imported on first use, so that `lsa-dask --help` does not wait for NumPy, Arrow and Dask.
_HOMES = {"Model": "api", "fit": "api", "load": "api", "plan": "api"}
_HOMES |= {"LSA": "estimators", "TruncatedSVD": "estimators"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
