"""The Python API. Every command is one call of it."""

from lsa_dask.api.jobs import fit, load, plan
from lsa_dask.api.model import Model

__all__ = ["Model", "fit", "load", "plan"]
