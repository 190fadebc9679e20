"""The one object that users hold."""

from lsa_dask.api.mining import Mining
from lsa_dask.api.retrieval import Retrieval


class Model(Retrieval, Mining):
    """A fitted space. Get one from `fit` or `load`."""
