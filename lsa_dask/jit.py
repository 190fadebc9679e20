"""How numba compiles our kernels."""

import contextlib
import functools
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_njit: Any = functools.partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


class _LeanCache(FunctionCache):
    """What `cache=True` sets up, less the quarter second that it takes to import the compiler on a hit."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only a kernel's own file, and ours compile in helpers and constants from others.
        index = self._cache_file
        index._source_stamp = index._source_stamp, _sources(Path(inspect.getfile(function)).parent)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # the allocator is all that a compiled kernel needs
        found = super().load_overload(sig, _WithoutRefresh(target_context))
        # Workers that compile at the same moment can save two signatures under one name.
        return found if found is not None and found.signature.args == sig else None


@functools.cache
def _sources(folder: Path) -> int:
    """A checksum of all that a kernel may compile in: its folder, this file and `machine.py`."""
    files = [*sorted(folder.glob("*.py")), *map(Path(__file__).with_name, ("jit.py", "machine.py"))]
    return zlib.crc32(b"".join(file.read_bytes() for file in files if file.is_file()))


class _WithoutRefresh:
    def __init__(self, context: Any) -> None:
        self._context = context

    def refresh(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper that only kernels call. It must be in their folder, whose files key their cache."""
    return _njit(forceinline=True, no_cpython_wrapper=True)(function)


def kernel(*writes: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile a GIL-free kernel on first use. `writes` names the arrays that it changes.

    All other arrays are passed read-only. Arrow and Dask hand out both kinds, and numba would compile
    the kernel again for each mixture.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = _njit()(function)
        # Uncached if no folder is writable, or if a new numba has rebuilt its cache.
        with contextlib.suppress(RuntimeError, AttributeError):
            compiled._cache = _LeanCache(function)
        # Our kernels need none of the extensions that numba would look for and import on the first call.
        compiled._compilation_chain_init_hook = lambda: None
        written = [name in writes for name in inspect.signature(function).parameters]

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            return compiled(*[a if w else _read_only(a) for a, w in zip(args, written, strict=True)])

        return call

    return decorate


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.view()
        value.flags.writeable = False
    return value
