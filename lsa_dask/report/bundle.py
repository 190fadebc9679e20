"""Vega's JavaScript, as the page embeds it."""

import os
import subprocess
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from lsa_dask.errors import LsaError
from lsa_dask.storage import Location

_BUNDLE = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


def vega() -> str:
    """Bundling takes two seconds, so the result is kept in the user's cache folder, if there is one."""
    homes = os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")
    if not (home := next(filter(os.path.isabs, homes), None)):
        return _bundled()
    file = Location(home) / "lsa-dask" / f"vega-{version('vl-convert-python')}.js.z"
    # The script runs beside the user's text, so it must be the user's own. zlib's checksum shows damage.
    with suppress(OSError, zlib.error), open(file.path, "rb") as kept:
        if os.fstat(kept.fileno()).st_uid == (os.getuid() if os.name == "posix" else 0):  # 0 on Windows
            return zlib.decompress(kept.read()).decode()
    script = _bundled()
    with suppress(LsaError):
        file.write_bytes(zlib.compress(script.encode(), 0))
    return script


@cache
def _bundled() -> str:
    """In a process of its own, which works while we read and then returns all its memory."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", _BUNDLE], capture_output=True, stdin=subprocess.DEVNULL
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LsaError(f"vl-convert-python could not supply Vega ({cause}). Try installing it again.")
    return done.stdout.decode().replace("</script", r"<\/script")
