"""The weight or score from which a term or document belongs to a topic, from sums over partitions."""

import numpy as np

from lsa_dask.jit import kernel


def spread(values: np.ndarray) -> np.ndarray:
    """By column: the sum of absolute values, the sum of squares, and the reach above and below zero."""
    found = np.zeros((4, values.shape[1]))
    _spread(np.ascontiguousarray(values), *found)
    return found


def merge(spreads: list[np.ndarray]) -> np.ndarray:
    stacked = np.stack(spreads)
    return np.concatenate([stacked[:, :2].sum(axis=0), stacked[:, 2:].max(axis=0)])


def of(spread: np.ndarray, count: int) -> np.ndarray:
    """Mean + 1 SD of the absolute values. In a tiny corpus that can exceed them all, so it is capped."""
    mean = spread[0] / count
    deviation = np.sqrt(np.maximum(spread[1] / count - mean**2, 0))
    return np.minimum(mean + deviation, spread[2:].max(axis=0))


@kernel("sums", "squares", "above", "below")
def _spread(
    values: np.ndarray, sums: np.ndarray, squares: np.ndarray, above: np.ndarray, below: np.ndarray
) -> None:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            value = np.float64(values[i, j])
            sums[j] += abs(value)
            squares[j] += value * value
            above[j] = value if value > above[j] else above[j]
            below[j] = -value if -value > below[j] else below[j]
