"""`sort` and `argsort`. Every array, scratch included, comes from the caller's own library."""

from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._libraries import Array, get_library

A = TypeVar("A", bound=Array)

# NumPy's key types in native byte order.
_NATIVE_DTYPES = frozenset(np.dtype(name) for name in _native.DTYPES if name != "bfloat16")


def sort(x: A, descending: bool = False, *, model: str | None = None) -> A:
    """Return a sorted copy of `x`, of the same library and type and on the same device.

    The order is that of `numpy.sort`: NaNs come last in both directions. Every key keeps its bits.
    On a GPU, the call enqueues the sort on the current stream and returns without waiting.

    Args:
        x: A one-dimensional NumPy, PyTorch, CuPy or JAX array of integers or floats.
        descending: Whether the largest key comes first.
        model: A CDF variant from `MODELS`, such as `"pgm:epsilon=8"`. It affects only speed.

    Raises:
        TypeError: `x` is not such an array.
        ValueError: `x` is not one-dimensional, or `model` is unknown.
        GpuError: `x` is on a GPU that cdfsort cannot use.
    """
    result: A
    keys: Any = x
    # On a short array, `run_operation` takes three times as long as a whole call of `numpy.sort`.
    if type(keys) is np.ndarray and keys.ndim == 1 and keys.dtype in _NATIVE_DTYPES:
        copy: Any = keys.copy()
        _native.sort_host(copy.__dlpack__(), descending, model)
        result = copy
    else:
        result = get_library(x).run_operation("sort", x, descending, model)
    return result


@overload
def argsort(x: NDArray[Any], descending: bool = ..., *, model: str | None = ...) -> NDArray[np.int64]: ...
@overload
def argsort(x: A, descending: bool = ..., *, model: str | None = ...) -> A: ...
def argsort(x: Any, descending: bool = False, *, model: str | None = None) -> Any:
    """Return the int64 indices that sort `x`, as an array of the same library on the same device.

    It is stable in both directions, and equals `numpy.argsort(x, kind="stable")`: NaNs tie and come
    last, and -0.0 ties with 0.0. The arguments and errors are those of `sort`. In JAX the indices are
    int32 unless `jax_enable_x64` is set.
    """
    # As in `sort`, a plain NumPy array skips the library dispatch.
    if type(x) is np.ndarray and x.ndim == 1 and x.dtype in _NATIVE_DTYPES and x.flags.carray:
        order = np.empty(len(x), np.int64)
        _native.argsort_host(x.__dlpack__(), order.__dlpack__(), descending, model)
        return order
    return get_library(x).run_operation("argsort", x, descending, model)
