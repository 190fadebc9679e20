"""A figure as users hold it."""

import os
import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lsa_dask import extras
from lsa_dask.errors import InputError
from lsa_dask.report.files import MARK, check_target
from lsa_dask.settings.values import between, checked
from lsa_dask.storage import Location

_PNG_HEADER = 33  # the signature and the IHDR chunk, which must come first


@dataclass(frozen=True, eq=False)
class Figure:
    """It shows itself in a notebook. `spec` is its Vega specification, with the data, and may be edited."""

    spec: dict[str, Any] = field(repr=False)

    def __repr__(self) -> str:
        return f"<Figure: {self.spec['description']}>"

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def to_svg(self) -> str:
        opening, rest = _converter().vega_to_svg(self.spec, allowed_base_urls=[]).split(">", 1)
        return f"{opening}><!-- {MARK} -->{rest}"

    def to_png(self, scale: float = 2) -> bytes:
        scale = checked("scale", between(0.01, 100), scale)  # the converter panics on a picture of no size
        png, chunk = _converter().svg_to_png(self.to_svg(), scale), b"tEXtComment\0" + MARK.encode()
        comment = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        return png[:_PNG_HEADER] + comment + png[_PNG_HEADER:]

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        scale: float = 2,
        overwrite: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a .png or .svg file. It replaces an earlier figure, and any other file only if told to."""
        output = Location(path, storage_options)
        suffix = os.path.splitext(output.name)[1].lower()
        if suffix not in (".png", ".svg"):
            raise InputError(f"A figure is saved as PNG or SVG, and {output} ends in neither .png nor .svg.")
        check_target(output, overwrite)
        output.write_bytes(self.to_png(scale) if suffix == ".png" else self.to_svg().encode())


def _converter() -> Any:
    extras.require("report", "A picture")
    import vl_convert

    return vl_convert
