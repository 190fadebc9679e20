"""Between the principal axes and the vectors that a model writes."""

from typing import NamedTuple

import numpy as np


class Frame(NamedTuple):
    """Written vectors are the principal ones, scaled and then turned by `rotation`, if there is one.

    `offset` is the mean row times T, for a centred model.
    """

    sigma: np.ndarray
    scaling: str
    rotation: np.ndarray | None = None
    offset: np.ndarray | None = None

    def write_terms(self, axes: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Rows of T · diag(signs) as written and, if those have length 1, the lengths that they had."""
        return self._finish(
            axes * (signs if self.scaling == "none" else signs * self.sigma).astype(np.float32)
        )

    def read_terms(
        self, vectors: np.ndarray, lengths: np.ndarray | None = None, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Rows of T from written term vectors. Being linear, it also turns row · vectors into row · T."""
        vectors = self._unturned(vectors, lengths)
        return (
            vectors if self.scaling == "none" else np.divide(vectors, self.sigma.astype(np.float32), out=out)
        )

    def write_documents(self, principal: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Rows of DΣ as written and, if those have length 1, the lengths that they had."""
        return self._finish(
            principal / self.sigma.astype(np.float32) if self.scaling == "none" else principal
        )

    def read_documents(self, vectors: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
        """Rows of DΣ from written document vectors. Unit ones without lengths give directions only."""
        vectors = self._unturned(vectors, lengths)
        return vectors * self.sigma.astype(np.float32) if self.scaling == "none" else vectors

    def _finish(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        if self.rotation is not None:
            vectors = vectors @ self.rotation.astype(np.float32)
        return unit(vectors) if self.scaling == "unit" else (vectors, None)

    def _unturned(self, vectors: np.ndarray, lengths: np.ndarray | None) -> np.ndarray:
        if lengths is not None:
            vectors = vectors * lengths[:, None]
        return vectors if self.rotation is None else vectors @ self.rotation.T.astype(np.float32)


def unit(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of length 1, except for zero rows, and the lengths that they had."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None], lengths
