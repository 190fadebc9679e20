"""scikit-learn's way in: transformers over the same pipeline and solver as `fit`."""

from lsa_dask import extras

extras.require("sklearn", "lsa_dask.LSA or TruncatedSVD")

from lsa_dask.estimators.lsa import LSA  # noqa: E402
from lsa_dask.estimators.truncated_svd import TruncatedSVD  # noqa: E402

__all__ = ["LSA", "TruncatedSVD"]
