"""CuPy arrays."""

from typing import Any

import cupy
import numpy as np

from .._native import DTYPES
from .base import LIBRARIES_BY_TYPE, Operation, build_dtype_error
from .gpu import GpuLibrary, get_dtype_name
from .numpy import NUMPY


class CuPy(GpuLibrary):
    def check_keys(self, x: Any) -> None:
        if get_dtype_name(x.dtype) not in DTYPES:
            raise build_dtype_error(x.dtype)

    def run_operation(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        return self.enqueue_on_gpu(operation, x, descending, model)

    def make_contiguous(self, x: Any, *, copy: bool = False) -> Any:
        if x.size and (x.data.ptr % x.itemsize or x.strides[0] % x.itemsize):
            # CuPy's kernels fault on unaligned elements, so copy them as rows of bytes.
            shape, strides = (x.size, x.itemsize), (x.strides[0], 1)
            rows = cupy.lib.stride_tricks.as_strided(x[:1].view("uint8"), shape, strides)
            return rows.copy(order="C").ravel().view(x.dtype)
        return x.copy() if copy or not x.flags.c_contiguous else x

    def allocate_like(self, like: Any, length: int, dtype: str | None = None) -> Any:
        return cupy.empty(length, dtype or like.dtype)

    def export_dlpack(self, x: Any) -> object:
        return x.__dlpack__(stream=-1)

    def export_on_host(self, x: Any) -> object:
        return NUMPY.export_on_host(self.call_on_device_of(x, lambda: self._download(x)))

    def _download(self, x: Any) -> Any:
        keys = self.make_contiguous(x)
        result = np.empty(len(keys), keys.dtype)
        # `keys.get()` would select the device, and with it the primary context.
        cupy.cuda.get_current_stream().synchronize()
        keys.data.copy_to_host(result.ctypes.data, keys.nbytes)
        return result

    def from_numpy(self, values: Any, like: Any) -> Any:
        return self.call_on_device_of(like, lambda: cupy.asarray(values))

    def get_ordinal(self, x: Any) -> int:
        return int(x.device.id)

    def get_current_ordinal(self) -> int:
        return int(cupy.cuda.runtime.getDevice())

    def select_device(self, ordinal: int) -> Any:
        return cupy.cuda.Device(ordinal)

    def get_current_stream(self, ordinal: int) -> int:
        return int(cupy.cuda.get_current_stream().ptr)


CUPY = LIBRARIES_BY_TYPE[cupy.ndarray] = CuPy()
