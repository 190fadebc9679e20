import numpy as np
import scipy.sparse as sp

from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tiles import keep_tiles, keep_transposed
from lsa_dask.linalg.svd import truncated_svd
from lsa_dask.runtime import task


def as_csr(matrix, dtype):
    return Csr(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(dtype))


def operator_of(runtime, matrix, dtype, n_tiles=3, by_columns=False):
    stored = sp.csr_array(matrix.T if by_columns else matrix)
    firsts, bounds = (np.linspace(0, n, n_tiles + 1).astype(int).tolist() for n in stored.shape)
    rows = [task(as_csr, stored[firsts[i] : firsts[i + 1]], dtype) for i in range(n_tiles)]
    tiles, _ = (
        keep_transposed(runtime, rows, firsts, bounds, stored.nnz)
        if by_columns
        else keep_tiles(runtime, rows)
    )
    return Operator(runtime, tiles, matrix.shape[1], dtype)


def solve(runtime, matrix, k, tol=1e-3, seed=0, **options):
    """Starts in float32 whenever `tol` allows, as a large corpus would."""
    return truncated_svd(lambda dtype: operator_of(runtime, matrix, dtype), 10**9, k, tol, seed, **options)


def whole(runtime, tall):
    return np.vstack(runtime.compute(tall.chunks))
