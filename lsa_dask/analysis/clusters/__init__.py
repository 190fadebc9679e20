"""Clusters: k-means over unit document vectors, with descriptive terms and a hierarchy."""

from lsa_dask.analysis.clusters.find import find_clusters
from lsa_dask.analysis.clusters.result import Clusters

__all__ = ["Clusters", "find_clusters"]
