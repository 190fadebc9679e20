"""Tells a data set's files from those that come with it: a README, a licence, checksums."""

import re
from pathlib import PurePosixPath

import numpy as np

from lsa_dask.corpus.catalog import Files
from lsa_dask.corpus.formats.extensions import TABLES, ending

_BESIDE_TEXTS = r"^(readme|licen[cs]e|copying)(\.\w+)?$"
_BESIDE_TABLES = (
    r"((^|/)((readme|licen[cs]e|notice|copying|changelog|citation|checksums?)([-_. ][^/]*)?"
    r"|(md5|sha\d+)sums[^/]*)|\.(md5|sha\d+|py|sh|r|ipynb))$"
)
_DESCRIPTORS = r"(^|/)(dataset_infos?|dataset-metadata|datapackage)\.json$"


def without_companions(files: Files) -> tuple[Files, list[str]]:
    """The data, and a note on the rest. A file that was named itself is always data."""
    is_table = files.named(ending(*TABLES))
    left_out = _beside_tables(files, is_table) if is_table.any() else np.zeros(len(files), bool)
    left_out = left_out if left_out.any() else _beside_texts(files, is_table)
    if not left_out.any():
        return files, []
    names = sorted(files.only(left_out).names.to_pylist())
    shown = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
    note = f"Left out {shown}, as no part of the data. To read such a file, give it as an input."
    return files.only(~left_out), [note]


def _beside_tables(files: Files, is_table: np.ndarray) -> np.ndarray:
    found = ~files.direct & (files.named(_DESCRIPTORS) | (files.named(_BESIDE_TABLES) & ~is_table))
    rest = ~files.direct & ~found
    return found & (rest.any() and is_table[rest].all())


def _beside_texts(files: Files, is_table: np.ndarray) -> np.ndarray:
    """At the top of an input, unless files of its own kind lie next to it, as among a manual's pages."""
    found = ~files.direct & ~is_table & files.named(_BESIDE_TEXTS)
    others = ~files.direct & ~found
    for row in np.flatnonzero(found):
        suffix = PurePosixPath(files[row].name).suffix
        alike = files.named(f"^[^/]*{re.escape(suffix)}$" if suffix else "^[^/.]*$")
        found[row] = (others | files.direct).any() and not (others & alike).any()
    return found
