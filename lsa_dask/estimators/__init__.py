"""scikit-learn's way in: transformers over the same pipeline and solver as `fit`."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "lsa_dask.LSA and lsa_dask.TruncatedSVD need scikit-learn: pip install 'lsa-dask[sklearn]'",
        name="sklearn",
    )

from lsa_dask.estimators.lsa import LSA
from lsa_dask.estimators.truncated_svd import TruncatedSVD

__all__ = ["LSA", "TruncatedSVD"]
