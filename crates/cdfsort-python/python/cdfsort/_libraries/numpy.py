"""NumPy arrays."""

from typing import Any

import numpy as np

from .base import LIBRARIES_BY_TYPE, EagerLibrary, Operation, build_dtype_error


class NumPy(EagerLibrary):
    def check_keys(self, x: Any) -> None:
        # `dtype.name` would cost as much as the rest of the call.
        if x.dtype.char not in "bBhHiIlLqQefd":
            raise build_dtype_error(x.dtype)
        if type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray):
            raise TypeError("cdfsort cannot sort a masked array; pass x.compressed() or x.filled()")

    def run_operation(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        result = self.run_on_host(operation, x, descending, model)
        if operation == "sort" and not x.dtype.isnative:
            return result.byteswap(inplace=True).view(x.dtype)
        return result

    def make_contiguous(self, x: Any, *, copy: bool = False) -> Any:
        native = x.dtype if x.dtype.isnative else x.dtype.newbyteorder()
        return np.array(x, native, order="C", copy=True if copy or not x.flags.aligned else None)

    def allocate_like(self, like: Any, length: int, dtype: str | None = None) -> Any:
        return np.empty(length, dtype or like.dtype)

    def export_dlpack(self, x: Any) -> object:
        return x.__dlpack__(max_version=(1, 0))

    def from_numpy(self, values: Any, like: Any) -> Any:
        return values


NUMPY = LIBRARIES_BY_TYPE[np.ndarray] = NumPy()
