"""Turns files and in-memory data into partitions of (id, text, kept columns)."""

from lsa_dask.corpus.batch import Batch
from lsa_dask.corpus.duplicates import superseded
from lsa_dask.corpus.partition import Corpus, Partition
from lsa_dask.corpus.planner import plan
from lsa_dask.corpus.source import Inputs, as_texts

__all__ = ["Batch", "Corpus", "Inputs", "Partition", "as_texts", "plan", "superseded"]
