"""Finds the library of an array. None but NumPy is imported unless the caller has imported it."""

import contextlib
import importlib
import sys
from typing import Any

import numpy as np

from .._import_hook import call_after_import
from .base import LIBRARIES_BY_TYPE, Array, Library
from .numpy import NUMPY

__all__ = ["NUMPY", "Array", "get_library"]


def get_library(x: Any) -> Library:
    """The library of `x`, after checking that `x` is a one-dimensional array of keys."""
    library = LIBRARIES_BY_TYPE.get(type(x))
    if library is None:
        library = _import_library(x)
    if x.ndim != 1:
        raise ValueError(f"cdfsort takes a one-dimensional array, and this one has shape {tuple(x.shape)}")
    library.check_keys(x)
    return library


def _import_library(x: Any) -> Library:
    if isinstance(x, np.ndarray):
        return NUMPY
    if _is_instance(x, "torch", "Tensor"):
        from .torch import TORCH

        return TORCH
    if _is_instance(x, "cupy", "ndarray"):
        from .cupy import CUPY

        return CUPY
    if _is_instance(x, "jax", "Array"):
        from .jax import JAX

        return JAX
    raise TypeError(
        f"cdfsort takes a NumPy, PyTorch, CuPy or JAX array, not {type(x).__name__}; "
        "remove any missing values and convert it with an explicit dtype, "
        "because a default conversion can round 64-bit integers to float64"
    )


def _is_instance(x: Any, module_name: str, class_name: str) -> bool:
    module = sys.modules.get(module_name)
    return module is not None and isinstance(x, getattr(module, class_name))


def _register_torch_operators() -> None:
    # A PyTorch that is too old must not fail the caller's import. Sorting a tensor raises the error again.
    with contextlib.suppress(ImportError, AttributeError):
        importlib.import_module(".torch", __name__)


# `torch.ops.cdfsort` and `torch.export.load` need the operators before any call of this package.
call_after_import("torch", _register_torch_operators)
