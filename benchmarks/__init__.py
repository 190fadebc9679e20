"""Whole-process benchmarks of lsa-dask beside its peers: `python -m benchmarks --help`."""
