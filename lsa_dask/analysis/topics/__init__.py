"""Topics: the leading term axes, rotated so that each term loads on few of them."""

from lsa_dask.analysis.topics.find import find_topics
from lsa_dask.analysis.topics.result import Topics

__all__ = ["Topics", "find_topics"]
