"""Writes pages and pictures, and never over a file that is not one of ours."""

from collections.abc import Iterable
from pathlib import Path

from lsa_dask.errors import InputError
from lsa_dask.storage import Location

#: Within the first bytes of everything that we write.
MARK = "Drawn by lsa-dask"
_HEAD = 512


def check_target(output: Location, overwrite: bool, protected: Iterable[Location] = ()) -> None:
    for folder in protected:
        if _real(output).startswith(f"{_real(folder)}/"):
            raise InputError(f"{output} is inside {folder}, which holds only its own files. Write elsewhere.")
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give the name of a file.")
    if output.exists() and not overwrite:
        with output.open() as file:
            if MARK.encode() not in file.read(_HEAD):
                raise InputError(
                    f"{output} exists, and lsa-dask did not draw it. Choose another name, or add --overwrite "
                    "(overwrite=True in Python) to replace it."
                )


def _real(place: Location) -> str:
    return Path(place.path).resolve().as_posix() if place.is_local else str(place)
