"""Fisher's linear discriminant over unit document vectors."""

from lsa_dask.analysis.discriminant.find import find_discriminant
from lsa_dask.analysis.discriminant.result import Discriminant

__all__ = ["Discriminant", "find_discriminant"]
