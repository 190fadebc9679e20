"""What the peers share."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Told = dict[str, Any]


def write(folder: Path | str, name: str, /, **columns: Any) -> None:
    """A Parquet table under FOLDER/NAME/, with each matrix as a column of vectors."""
    for column, values in columns.items():
        if isinstance(values, np.ndarray) and values.ndim == 2:
            flat = np.ascontiguousarray(values, dtype=np.float32).ravel()
            columns[column] = pa.FixedSizeListArray.from_arrays(flat, values.shape[1])
    Path(folder, name).mkdir(parents=True, exist_ok=True)
    # Trying a dictionary on floats would only slow the peer down.
    pq.write_table(pa.table(columns), Path(folder, name, "part.parquet"), use_dictionary=False)
