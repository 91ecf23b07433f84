"""A learned-index sample sort for NumPy, PyTorch, CuPy and JAX arrays.

>>> import cdfsort, numpy
>>> cdfsort.sort(numpy.array([3, 1, 2]))
array([1, 2, 3])
"""

from ._cdf import Cdf, fit
from ._native import MODELS, GpuError, __version__
from ._sort import argsort, sort

__all__ = ["MODELS", "Cdf", "GpuError", "__version__", "argsort", "fit", "sort"]
