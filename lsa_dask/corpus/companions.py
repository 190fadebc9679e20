"""Tells a data set's files from those that come with it: a README, a licence, checksums."""

import re
from pathlib import PurePosixPath

from lsa_dask.corpus.formats import named_format
from lsa_dask.corpus.listing import File

_BESIDE_TEXTS = re.compile(r"(?i)(readme|licen[cs]e|copying)(\.\w+)?")
_BESIDE_TABLES = re.compile(
    r"(?i)(readme|licen[cs]e|notice|copying|changelog|citation|checksums?)([-_. ].*)?|(md5|sha\d+)sums.*"
    r"|.*\.(md5|sha\d+|py|sh|r|ipynb)"
)
_DESCRIPTORS = ("dataset_info.json", "dataset_infos.json", "dataset-metadata.json", "datapackage.json")


def without_companions(files: list[File]) -> tuple[list[File], list[str]]:
    """The data, and a note on the rest. A file that was named itself is always data."""
    left_out = _beside_tables(files) or _beside_texts(files)
    if not left_out:
        return files, []
    names = sorted(file.name for file in left_out)
    shown = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
    note = f"Left out {shown}, as no part of the data. To read such a file, give it as an input."
    return [file for file in files if file not in left_out], [note]


def _is_table(file: File) -> bool:
    return named_format(file) not in (None, "text")


def _beside_tables(files: list[File]) -> set[File]:
    def is_companion(file: File) -> bool:
        name = file.location.name
        return name in _DESCRIPTORS or (bool(_BESIDE_TABLES.fullmatch(name)) and not _is_table(file))

    found = {file for file in files if not file.direct and is_companion(file)}
    rest = [file for file in files if file not in found and not file.direct]
    return found if rest and all(map(_is_table, rest)) else set()


def _beside_texts(files: list[File]) -> set[File]:
    """At the top of an input, unless files of its own kind lie next to it, as among a manual's pages."""
    top = [file for file in files if not file.direct and "/" not in file.name]
    found = {file for file in top if _BESIDE_TEXTS.fullmatch(file.name) and not _is_table(file)}
    if len(found) in (0, len(files)):
        return set()
    kinds = {_kind(file) for file in top if file not in found}
    return {file for file in found if _kind(file) not in kinds}


def _kind(file: File) -> str:
    return PurePosixPath(file.name).suffix.lower()
