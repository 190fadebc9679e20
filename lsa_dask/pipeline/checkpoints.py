"""Saves a long solve's progress in the output's work folder, so that a rerun goes on from there."""

import io
import time
from typing import Any

import numpy as np

from lsa_dask.blocks.tall import Tall
from lsa_dask.linalg.krylov import Krylov
from lsa_dask.runtime import Runtime, task
from lsa_dask.storage import Location

#: Seconds of solving that are quicker to repeat than to protect.
LEAST_INTERVAL = 5.0
_OVERHEAD = 0.05  # the share of a solve that saving may take
_FIRST_RATE = 500e6  # bytes a second, until a save has been timed


class FolderCheckpoints:
    """`folder` must be named for everything that decides the matrix and the solver's path."""

    def __init__(self, runtime: Runtime, folder: Location) -> None:
        self.runtime, self.folder = runtime, folder
        self.resumed_passes = 0
        self._saved: dict[Any, str] = {}  # a block's first key, and the name that it is saved under
        self._written: set[str] = set()
        self._last, self._rate = time.monotonic(), _FIRST_RATE

    def load(self, name: str) -> Krylov | None:
        # An earlier attempt's blocks stay, since a rerun goes through that attempt first.
        self._last, self._written = time.monotonic(), set()
        if not (file := self.folder / f"{name}.npz").exists():
            return None
        state = np.load(io.BytesIO(file.read_bytes()))
        bounds, blocks = state["bounds"].tolist(), []
        for block, width in zip(state["blocks"].tolist(), state["widths"].tolist(), strict=True):
            chunks = [task(_read, self.folder / block / f"{i}.npy") for i in range(len(bounds) - 1)]
            blocks.append(Tall(self.runtime.persist(chunks), bounds, width))
            self._saved[chunks[0].key] = block
        steps = [(kind, state[f"step{i}"]) for i, kind in enumerate(state["kinds"].tolist())]
        passes, drift = int(state["passes"]), tuple(state["drift"].tolist())
        self.resumed_passes += passes
        return Krylov(blocks[:-1], blocks[-1], state["projected"], state["coupling"], passes, steps, drift)

    def save(self, name: str, space: Krylov) -> None:
        """Blocks never change, so only new ones are written."""
        blocks = [*space.basis, space.frontier]
        new = [block for block in blocks if block.chunks[0].key not in self._saved]
        nbytes = 4 * sum(block.bounds[-1] * block.width for block in new)
        started = time.monotonic()
        if started - self._last < max(LEAST_INTERVAL, nbytes / self._rate / _OVERHEAD):
            return
        writes = []
        for number, block in enumerate(new):
            folder = self._saved[block.chunks[0].key] = f"{name}-{space.passes}-{number}"
            self._written.add(folder)
            writes += [task(_write, self.folder / folder / f"{i}.npy", c) for i, c in enumerate(block.chunks)]
        self.runtime.compute(writes)
        names = [self._saved[block.chunks[0].key] for block in blocks]
        state: dict[str, Any] = {
            "blocks": names,
            "widths": [block.width for block in blocks],
            "bounds": space.frontier.bounds,
            "projected": space.projected,
            "coupling": space.coupling,
            "passes": space.passes,
            "drift": space.drift,
            "kinds": [kind for kind, _ in space.steps],
        } | {f"step{i}": step for i, (_, step) in enumerate(space.steps)}
        (self.folder / f"{name}.npz").write_with(lambda file: np.savez(file, **state))
        # Loaded blocks stay: a cluster reads them again if a worker dies.
        for folder in self._written - set(names):
            (self.folder / folder).remove()
        self._written &= set(names)
        self._last = time.monotonic()
        self._rate = max(nbytes, 1) / max(self._last - started, 1e-6)


def _write(file: Location, chunk: np.ndarray) -> None:
    file.write_with(lambda stream: np.save(stream, chunk))


def _read(file: Location) -> np.ndarray:
    return np.load(io.BytesIO(file.read_bytes()))
