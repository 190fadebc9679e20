"""The one object that users hold."""

from lsa_dask.api.space import Space


class Model(Space):
    """A fitted space. Get one from `fit` or `load`."""
