"""The one object that users hold."""

from lsa_dask.api.reporting import Reporting
from lsa_dask.api.retrieval import Retrieval


class Model(Retrieval, Reporting):
    """A fitted space. Get one from `fit` or `load`."""
