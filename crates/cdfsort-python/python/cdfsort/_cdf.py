"""Fitting a CDF variant and calling it, on the CPU."""

from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._libraries import NUMPY, Array, get_library

A = TypeVar("A", bound=Array)


class Cdf:
    """A fitted CDF, made by `fit`. Call it on an array."""

    def __init__(self, fitted: _native.FittedCdf) -> None:
        self._fitted = fitted

    @overload
    def __call__(self, x: NDArray[Any]) -> NDArray[np.float64]: ...
    @overload
    def __call__(self, x: A) -> A: ...
    def __call__(self, x: Any) -> Any:
        """Predict, for each value of `x`, the fraction of the keys below it.

        The result is a float64 array of `x`'s library, in [0, 1], and non-decreasing in the value.
        `x` need not have the type of the keys.
        JAX rounds the result to float32 unless `jax_enable_x64` is set.
        """
        library = get_library(x)
        fractions = np.empty(len(x))
        self._fitted.predict(library.export_on_host(x), NUMPY.export_dlpack(fractions))
        return library.from_numpy(fractions, like=x)

    @property
    def model(self) -> str:
        """The variant and its parameters."""
        return self._fitted.model

    @property
    def knots(self) -> int:
        """The number of inner knots: one fewer than the segments."""
        return self._fitted.knots

    @property
    def nbytes(self) -> int:
        """The size of the segments and their search structure."""
        return self._fitted.nbytes

    def __repr__(self) -> str:
        return f"<cdfsort.Cdf {self.model}: {self.knots} knots, {self.nbytes} bytes>"


def fit(x: Array, model: str | None = None, *, buckets: int = 256, seed: int = 0) -> Cdf:
    """Fit a CDF to a sample of `x`, as the first pass of a sort does.

    Args:
        x: A non-empty array that `sort` takes. One on a GPU is copied to the host.
        model: A variant from `MODELS`, with its parameters, such as `"pgm:epsilon=8,sample=64"`.
            The default is `"tree"`.
        buckets: The buckets of that pass, a power of two from 4 to 1024. It scales the sample and the model.
        seed: The seed for sampling.
    """
    return Cdf(_native.FittedCdf(get_library(x).export_on_host(x), model, buckets, seed))
