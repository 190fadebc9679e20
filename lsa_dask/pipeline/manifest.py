"""What a model's manifest says about its fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lsa_dask import arrays
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.weighted import WeightedMatrix
from lsa_dask.pipeline.factor import Factors
from lsa_dask.settings import Settings
from lsa_dask.storage import Output, Staged, write_table
from lsa_dask.text import Lexicon


def matrix_counts(matrix: WeightedMatrix) -> dict[str, Any]:
    return {
        "empty_documents": matrix.n_rows - matrix.n_documents,
        "terms": matrix.vocabulary.n_terms,
        "cells": matrix.vocabulary.n_cells,
        "dropped_terms": matrix.vocabulary.dropped,
    }


def spectrum(factors: Factors) -> dict[str, Any]:
    return {
        "singular_values": factors.sigma.tolist(),
        "variance_ratios": _variance_ratios(factors).tolist(),
        "computed": factors.computed.tolist(),
        "total_variance": factors.variance,
    }


def write_spectrum(out: Output, factors: Factors) -> Staged:
    columns = {
        "component": np.arange(1, len(factors.sigma) + 1),
        "singular_value": factors.sigma,
        "variance_ratio": _variance_ratios(factors),
        "residual": factors.residuals,
    }
    staged = out.stage("spectrum.parquet")
    write_table(staged.location, arrays.table(columns))
    return staged


def space(
    lexicon: Lexicon, matrix: WeightedMatrix, frame: Frame, term_files: Sequence[Sequence[Staged]]
) -> dict[str, Any]:
    """What it takes, besides the terms, to fold in a new document."""
    return {
        "lexicon": lexicon.to_json(),
        "pivot": matrix.weighting.pivot,
        "rotation": None if frame.rotation is None else frame.rotation.tolist(),
        "offset": None if frame.offset is None else frame.offset.tolist(),
        "terms": [[file.name for file in pair] for pair in term_files],
    }


def shortfalls(factors: Factors, matrix: WeightedMatrix, settings: Settings) -> list[str]:
    """Notes on where the result is less than was asked for."""
    notes, rank = [], len(factors.computed)
    if rank < settings.k:
        notes.append(
            f"The matrix of {matrix.n_documents:,} documents and {matrix.vocabulary.n_terms:,} terms has "
            f"rank {rank}, so only {rank} of the {settings.k} dimensions asked for exist."
        )
    if len(factors.sigma) < rank:
        notes.append(f"--resolution {settings.resolution} keeps {len(factors.sigma)} of {rank} dimensions.")
    if not factors.convergence["converged"]:
        notes.append(
            f"The solver did not reach --tol {settings.tol:g}: singular values may be off by "
            f"{factors.convergence['error']:.1e}. Choose a smaller -k or a larger --tol."
        )
    return notes


def _variance_ratios(factors: Factors) -> np.ndarray:
    return factors.sigma**2 / factors.variance
