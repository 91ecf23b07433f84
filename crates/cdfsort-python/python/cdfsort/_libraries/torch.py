"""PyTorch tensors. Importing this module registers the operators `torch.ops.cdfsort.*`."""

from typing import Any

import torch

from .._native import DTYPES
from .base import LIBRARIES_BY_TYPE, Operation, build_dtype_error
from .gpu import GpuLibrary
from .torch_operators import is_differentiated, register_operators

if torch.__version__ < "2.5":
    raise ImportError(f"cdfsort needs PyTorch 2.5 or later, and this is {torch.__version__}")

_DTYPES_BY_NAME = {name: getattr(torch, name) for name in DTYPES}
_KEY_DTYPES = frozenset(_DTYPES_BY_NAME.values())
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
# DLPack's C exchange API, from PyTorch 2.10, needs no capsule.
_HAS_EXCHANGE_API = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")

# A short sort takes a few microseconds, so these names are looked up once. The private functions are far
# faster than their public forms, and PyTorch's own compiler depends on them.
_STRIDED = torch.strided
_allocate_on_cpu = torch._C._dynamo.guards._empty_strided_cpu
_allocate_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda
_is_dynamo_compiling = torch.compiler.is_dynamo_compiling
_count_dispatch_modes = torch._C._len_torch_dispatch_stack
_is_function_mode_enabled = torch._C._is_torch_function_mode_enabled
_is_transform_active = torch._C._are_functorch_transforms_active
_is_jit_tracing = torch._C._is_tracing


class Torch(GpuLibrary):
    get_ordinal: Any = staticmethod(torch.Tensor.get_device)
    # Built-in functions do not bind `self`. A build without CUDA lacks these two, and never calls them.
    get_current_ordinal: Any = getattr(torch._C, "_cuda_getDevice", None)
    get_current_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)

    def check_keys(self, x: Any) -> None:
        if x.dtype not in _KEY_DTYPES:
            raise build_dtype_error(x.dtype)
        if x.layout != _STRIDED:
            raise TypeError(f"cdfsort cannot sort a tensor of layout {x.layout}; pass x.to_dense()")
        if not (x.is_cuda or x.is_cpu):
            raise ValueError(f"cdfsort sorts on the CPU or on CUDA, and this tensor is on {x.device}")

    def run_operation(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        # Tracers, subclasses, modes and transforms need the dispatcher. Dynamo stops at the first test.
        if (
            _is_dynamo_compiling()
            or type(x) not in _PLAIN_TYPES
            or _count_dispatch_modes()
            or _is_function_mode_enabled()
            or _is_transform_active()
            or _is_jit_tracing()
        ):
            return getattr(torch.ops.cdfsort, operation).default(x, descending, model)
        if operation == "sort" and is_differentiated(x):
            indices = self.run_kernel("argsort", x, descending, model)
            return self.call_on_device_of(x, x.gather, 0, indices)
        return self.run_kernel(operation, x, descending, model)

    def run_kernel(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        """Run `operation` on a tensor that has storage, with no gradient."""
        if x.is_cuda:
            return self.enqueue_on_gpu(operation, x, descending, model)
        return self.run_on_host(operation, x, descending, model)

    def make_contiguous(self, x: Any, *, copy: bool = False) -> Any:
        # DLPack cannot represent the lazy negation of a view such as `z.conj().imag`.
        if copy or not x.is_contiguous() or x.is_neg() or x.data_ptr() % x.itemsize:
            return x.detach().clone(memory_format=torch.contiguous_format)
        return x.detach() if x.requires_grad else x

    def allocate_like(self, like: Any, length: int, dtype: str | None = None) -> Any:
        allocate = _allocate_on_current_gpu if like.is_cuda else _allocate_on_cpu
        return allocate((length,), (1,), _DTYPES_BY_NAME[dtype] if dtype else like.dtype)

    def export_dlpack(self, x: Any) -> object:
        return x if _HAS_EXCHANGE_API else torch.utils.dlpack.to_dlpack(x)

    def export_on_host(self, x: Any) -> object:
        return super().export_on_host(self.call_on_device_of(x, x.cpu))

    def from_numpy(self, values: Any, like: Any) -> Any:
        return self.call_on_device_of(like, torch.from_numpy(values).to, like.device)

    def select_device(self, ordinal: int) -> Any:
        return torch.cuda.device(ordinal)


TORCH = Torch()
register_operators(TORCH.run_kernel)
LIBRARIES_BY_TYPE.update(dict.fromkeys(_PLAIN_TYPES, TORCH))
