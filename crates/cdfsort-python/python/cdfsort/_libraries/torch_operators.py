"""The operators `torch.ops.cdfsort.*`: their schemas, and their rules for tracing, autograd and `vmap`."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

from .._native import normalize_model
from . import get_library
from .base import Operation

Kernel = Callable[[Operation, Any, bool, str | None], Any]

_SCHEMAS: dict[Operation, str] = {
    "sort": "(Tensor x, bool descending=False, str? model=None) -> Tensor",
    "argsort": "(Tensor x, bool descending=False, str? model=None) -> Tensor",
}


def register_operators(kernel: Kernel) -> None:
    """Define the operators, with `kernel` as their implementation on the CPU and on CUDA."""
    for operation, schema in _SCHEMAS.items():
        name = f"cdfsort::{operation}"
        torch.library.define(name, schema, tags=[torch.Tag.pt2_compliant_tag])
        torch.library.register_kernel(
            name, ["cpu", "cuda"], functools.partial(_run_kernel, kernel, operation)
        )
        torch.library.register_fake(name, functools.partial(_build_fake_result, operation))
        torch.library.register_vmap(name, functools.partial(_run_on_each_row, operation))
        torch.library.impl(name, "Autograd", functools.partial(_run_with_autograd, operation))


def is_differentiated(x: Any) -> bool:
    """Whether autograd tracks `x`, in reverse or in forward mode."""
    if x.requires_grad and torch.is_grad_enabled():
        return True
    return bool(forward_ad._current_level >= 0 and x.is_floating_point())


def _get_operator(operation: Operation) -> Any:
    return getattr(torch.ops.cdfsort, operation).default


# The dispatcher omits trailing arguments that have their default values, so each rule repeats the defaults.


def _run_kernel(
    kernel: Kernel, operation: Operation, x: Any, descending: bool = False, model: str | None = None
) -> Any:
    get_library(x)  # Direct calls of an operator have not been checked.
    return kernel(operation, x, descending, model)


def _build_fake_result(
    operation: Operation, x: Any, descending: bool = False, model: str | None = None
) -> Any:
    normalize_model(model)
    # This is the kernel for the meta device too, which `get_library` rejects.
    if not x.is_meta:
        get_library(x)
    return x.new_empty(x.shape, dtype=torch.int64 if operation == "argsort" else x.dtype)


def _run_with_autograd(
    operation: Operation, x: Any, descending: bool = False, model: str | None = None
) -> Any:
    # A registered backward function would need a second sort for the indices, and would support neither
    # forward mode nor `torch.func`.
    if operation == "sort" and is_differentiated(x):
        return x.gather(0, _get_operator("argsort")(x, descending, model))
    with torch._C._AutoDispatchBelowAutograd():
        return _get_operator(operation)(x, descending, model)


def _run_on_each_row(
    operation: Operation, _info: Any, batch_dimensions: tuple[int | None, ...], x: Any, *arguments: Any
) -> tuple[Any, int]:
    rows, operator = x.movedim(batch_dimensions[0], 0), _get_operator(operation)
    if rows.shape[0] == 0:
        return operator(rows.flatten(), *arguments).view(rows.shape), 0
    return torch.stack([operator(row, *arguments) for row in rows.unbind()]), 0
