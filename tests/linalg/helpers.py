import numpy as np
import scipy.sparse as sp

from lsa_dask.blocks.operator import Operator, Tile
from lsa_dask.blocks.sparse import Csr
from lsa_dask.linalg.svd import truncated_svd
from lsa_dask.runtime import task


def as_csr(matrix, dtype):
    return Csr(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(dtype))


def operator_of(runtime, matrix, dtype, n_tiles=3):
    matrix = sp.csr_array(matrix)
    bounds = np.linspace(0, matrix.shape[0], n_tiles + 1).astype(int)
    parts = [matrix[bounds[i] : bounds[i + 1]] for i in range(n_tiles)]
    nodes = runtime.persist([task(as_csr, part, dtype) for part in parts])
    tiles = [Tile(node, part.shape[0], part.nnz) for node, part in zip(nodes, parts, strict=True)]
    return Operator(runtime, tiles, matrix.shape[1], dtype)


def solve(runtime, matrix, k, tol=1e-3, seed=0, **options):
    """Starts in float32 whenever `tol` allows, as a large corpus would."""
    return truncated_svd(lambda dtype: operator_of(runtime, matrix, dtype), 10**9, k, tol, seed, **options)


def whole(runtime, tall):
    return np.vstack(runtime.compute(tall.chunks))
