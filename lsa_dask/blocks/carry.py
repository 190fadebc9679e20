"""Keeps the running sums of a product short.

Equal addends all round the same way, so a float32 sum over a million copies of one row can be off by a
hundredth. Only the sums of common columns grow that long, and a sample of the cells finds those.
"""

from collections.abc import Iterator

import numpy as np

_RUN_ROWS = 1 << 15
_STRIDE = 16411  # cells between samples: a prime, so as not to keep step with rows of one length


class Carry:
    """Now and then moves the common columns' rows of `sums`, a stack of panels, aside into float64."""

    def __init__(self, sums: np.ndarray) -> None:
        self._sums, self._rows, self._skip = sums, 0, 0
        self._sample: set[int] = set()
        self._aside: dict[int, np.ndarray] = {}

    def runs(self, indptr: np.ndarray, indices: np.ndarray) -> Iterator[tuple[int, int]]:
        """Where runs of rows start and stop. The caller adds each to the sums before it takes the next."""
        for start in range(0, len(indptr) - 1, _RUN_ROWS):
            stop = min(start + _RUN_ROWS, len(indptr) - 1)
            if self._rows + stop - start > _RUN_ROWS:
                self._set_aside()
            yield start, stop
            cells = indices[indptr[start] : indptr[stop]]
            self._sample.update(cells[self._skip :: _STRIDE].tolist())
            self._rows, self._skip = self._rows + stop - start, (self._skip - len(cells)) % _STRIDE

    def put_back(self) -> None:
        if self._aside:
            self._sums[:, list(self._aside)] += np.stack(list(self._aside.values()), axis=1)

    def _set_aside(self) -> None:
        columns = list(self._sample)
        for column, row in zip(columns, self._sums[:, columns].swapaxes(0, 1).astype(float), strict=True):
            self._aside[column] = row + self._aside.get(column, 0.0)
        self._sums[:, columns], self._rows, self._sample = 0, 0, set()
