"""Enqueues a sort on a library's current stream, in memory from its stream-ordered pool."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from .. import _native
from .base import EagerLibrary, Operation

T = TypeVar("T")


class GpuLibrary(EagerLibrary):
    """A library whose arrays can be in GPU memory."""

    @abstractmethod
    def get_ordinal(self, x: Any) -> int:
        """The ordinal of `x`'s GPU, or -1 for a host array."""

    @abstractmethod
    def get_current_ordinal(self) -> int:
        """The ordinal of the current GPU."""

    @abstractmethod
    def select_device(self, ordinal: int) -> AbstractContextManager[object]:
        """A context manager in which GPU `ordinal` is the current one."""

    @abstractmethod
    def get_current_stream(self, ordinal: int) -> int:
        """The handle of the current stream of GPU `ordinal`, which is the current GPU."""

    def call_on_device_of(self, x: Any, function: Callable[..., T], *arguments: Any) -> T:
        """Call `function` with the device of `x` current, and leave the current CUDA context unchanged."""
        ordinal = self.get_ordinal(x)
        # Selecting even the current GPU would replace the caller's context with the primary one.
        if ordinal < 0 or ordinal == self.get_current_ordinal():
            return function(*arguments)

        def call_with_device_selected() -> T:
            with self.select_device(ordinal):
                return function(*arguments)

        return _native.call_preserving_context(call_with_device_selected)

    def enqueue_on_gpu(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        """Enqueue `operation` of the GPU array `x`, and return the array that will hold its result."""
        ordinal = self.get_ordinal(x)
        if ordinal != self.get_current_ordinal():
            return self.call_on_device_of(x, self.enqueue_on_gpu, operation, x, descending, model)
        length = x.shape[0]
        stream = self.get_current_stream(ordinal)
        scratch_bytes = compute_scratch_bytes(operation, x.dtype, length, ordinal, stream, model)
        keys = self.export_dlpack(self.make_contiguous(x))
        result = self.allocate_like(x, length, "int64" if operation == "argsort" else None)
        # The scratch is released on return: the pool reuses it only for later work on this stream.
        scratch = self.export_dlpack(self.allocate_like(x, scratch_bytes, "uint8")) if scratch_bytes else None
        output = self.export_dlpack(result)
        _native.enqueue_on_device(operation, keys, output, scratch, ordinal, stream, descending, model)
        return result


@functools.lru_cache(maxsize=1024)
def compute_scratch_bytes(
    operation: Operation, dtype: Any, length: int, ordinal: int, stream: int, model: str | None
) -> int:
    """The scratch for `operation` on GPU `ordinal`. Every sort on a GPU starts with this call."""
    _register_nvrtc_directories()
    return _native.compute_scratch_bytes(operation, get_dtype_name(dtype), length, ordinal, stream, model)


@functools.cache
def get_dtype_name(dtype: Any) -> str:
    """The name of any library's `dtype`, as in `DTYPES`. NumPy takes microseconds to format one."""
    return str(dtype).removeprefix("torch.")


@functools.cache
def _register_nvrtc_directories() -> None:
    """Tell the back end where NVIDIA's wheels and PyTorch install NVRTC."""
    directories_by_package = {
        "nvidia": ["cu13/lib", "cu13/bin/x86_64", "cuda_nvrtc/lib", "cuda_nvrtc/bin"],
        "torch": ["lib"],
    }
    for package, directories in directories_by_package.items():
        spec = find_spec(package)
        for root in (spec and spec.submodule_search_locations) or []:
            for directory in directories:
                _native.add_nvrtc_directory(Path(root, directory))
