"""Arguments, files and timings, which are the same for every peer."""

import argparse
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.decomposition import TruncatedSVD


class Peer:
    """Takes INPUT OUTPUT -k K --solver NAME, and a whole-number flag for each keyword."""

    def __init__(self, **defaults: int) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("input", type=Path)
        parser.add_argument("output", type=Path)
        parser.add_argument("-k", type=int, default=100)
        parser.add_argument("--solver", choices=["randomized", "arpack"], default="randomized")
        for name, default in defaults.items():
            parser.add_argument(f"--{name}", type=int, default=default)
        self.args = parser.parse_args()
        self.svd = TruncatedSVD(self.args.k, algorithm=self.args.solver, random_state=0)
        self._timings: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._timings[name] = self._timings.get(name, 0) + time.perf_counter() - start

    def read(self) -> tuple[pa.ChunkedArray, list[str]]:
        with self.stage("read"):
            table = pq.read_table(self.args.input, columns=["id", "text"])
            return table["id"], table["text"].to_pylist()

    def write(self, name: str, vectors: np.ndarray, **columns: Any) -> None:
        with self.stage("write"):
            flat = np.ascontiguousarray(vectors, dtype=np.float32).ravel()
            table = pa.table(columns | {"vector": pa.FixedSizeListArray.from_arrays(flat, vectors.shape[1])})
            self.args.output.mkdir(parents=True, exist_ok=True)
            # Trying a dictionary on floats would only slow the peer down.
            pq.write_table(table, self.args.output / f"{name}.parquet", use_dictionary=False)

    def finish(self, terms: np.ndarray) -> None:
        """Write the term vectors, and print what the harness reads."""
        self.write("terms", self.svd.components_.T * self.svd.singular_values_, term=terms)
        spectrum = {"singular_values": self.svd.singular_values_.tolist()}
        print(json.dumps({"spectrum": spectrum, "timings": self._timings}))
