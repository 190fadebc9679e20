"""How far Ritz values are from the truth, and whether any could be missing."""

import numpy as np

from lsa_dask.linalg.krylov import Krylov, Ritz, amplification

_EXPOSED = 20
# XᵀX squares the range of the singular values: beyond a millionth of the first, float64 sees only noise.
_NULL = 1e-12


def estimated_errors(ritz: Ritz, k: int, width: int) -> np.ndarray:
    """The relative error of each of the k leading singular values, rounding aside.

    An eigenvalue is off by about its residual r, and by r² / gap once it stands apart from the rest.
    A block tells `width` neighbours apart at once, so the gap that counts is to the last of those.
    Where a whole block's worth huddles above a wide gap, more may belong there, and that gap does not count.
    """
    values, residuals = _positive(ritz.values), ritz.residuals[:k]
    last = np.arange(width - 1, len(values) - 1)
    ends = np.append(
        last[values[last - width + 1] - values[last] < values[last] - values[last + 1]], len(values) - 1
    )
    neighbours = np.minimum(np.arange(k) + width - 1, ends[ends.searchsorted(np.arange(k))])
    gaps = values[:k] - values[neighbours]
    absolute = residuals**2 / np.maximum(np.maximum(gaps, residuals), np.finfo(float).tiny)
    return absolute / (2 * values[:k])


def passes_to_wait(excess: np.ndarray, k: int, width: int) -> int:
    """Passes before the errors, now `excess` times their limits, are worth estimating again.

    That takes an eigendecomposition on the driver. At best, an error falls tenfold in about k/2 columns.
    """
    return max(1, round(np.log10(max(excess.max(), 1)) * 0.45 * k / width))


def rounding_errors(ritz: Ritz, k: int, dtype: np.dtype) -> np.ndarray:
    """The relative error that arithmetic in this precision may leave in each singular value."""
    values = _positive(ritz.values)
    return 16 * float(np.finfo(dtype).eps) * values[0] / values[:k]


def rank(ritz: Ritz, k: int) -> int:
    return int((ritz.values[:k] > max(ritz.values[0], 0) * _NULL).sum())


def may_miss_copies(values: np.ndarray, width: int, tol: float) -> bool:
    """A block finds no more copies of a repeated value than it is wide, however small the residuals.

    So a whole block's worth of values that huddle above smaller ones may stand for more.
    """
    if len(values) <= width:
        return False
    spreads = values[:-width] - values[width - 1 : -1]
    lowest = values[width - 1 : -1]
    widest_gap_below = np.maximum.accumulate(-np.diff(values)[::-1])[::-1][width - 1 :]
    huddled = spreads < np.maximum(widest_gap_below, 2 * tol * lowest)
    return bool((huddled & (lowest > values[-1] * (1 + tol))).any())


def has_exposed(space: Krylov, value: float, share: float) -> bool:
    """Whether an eigenvector of this `value` would have shown by now, if the start held `share` of it.

    Residuals say that the Ritz pairs are near eigenpairs, not that they are the largest: a warm start knows
    nothing of a component made of new terms, and a shallow space sees only the middle of a cluster. Nothing
    can still be hidden once the passes would have made it longer than the frontier itself.
    """
    return share * amplification(space, value) > _EXPOSED


def _positive(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, max(values[0] * 1e-20, 1e-200))
