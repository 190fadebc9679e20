"""How numba compiles our kernels."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

_njit: Any = functools.partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper that only kernels call. It must live in their file, which alone keys their cache."""
    return _njit(forceinline=True, no_cpython_wrapper=True)(function)


def kernel(*writes: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile a GIL-free kernel on first use. `writes` names the arrays that it changes.

    All other arrays are passed read-only. Arrow and Dask hand out both kinds, and numba would compile
    the kernel again for each mixture.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            compiled = _njit(cache=True)(function)
        except RuntimeError:  # neither the package nor the home folder is writable
            compiled = _njit()(function)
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
