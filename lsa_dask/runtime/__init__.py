"""Runs task graphs within a memory budget, on local threads or on a Dask cluster."""

from lsa_dask.runtime.base import Runtime
from lsa_dask.runtime.graph import Node, Stream, constant, task, tree
from lsa_dask.runtime.progress import Progress
from lsa_dask.runtime.spill import temporary_folder
from lsa_dask.runtime.startup import start

__all__ = ["Node", "Progress", "Runtime", "Stream", "constant", "start", "task", "temporary_folder", "tree"]
