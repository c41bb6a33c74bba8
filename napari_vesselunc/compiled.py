"""How every numba kernel here is compiled: cached on disk, and free of the interpreter lock."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """For small helpers of inner loops, where a call would count references to its arrays."""
    return numba.njit(inline="always")(function)
