"""JAX arrays: a primitive that lowers to the XLA FFI handlers in `_native`."""

import functools
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, xla

from .._native import DTYPES, XLA_HANDLERS, normalize_model
from .base import Library, Operation, build_dtype_error
from .gpu import compute_scratch_bytes, get_dtype_name
from .numpy import NUMPY

_TARGET_NAME = "cdfsort"
_MAX_LENGTH_FOR_INT32_INDICES = 2**31

# A bare `ffi_call` would need the size of the scratch while tracing, when the platform is not yet known.
_SORT_PRIMITIVE = Primitive("cdfsort")


class Jax(Library):
    def check_keys(self, x: Any) -> None:
        if get_dtype_name(x.dtype) not in DTYPES:
            raise build_dtype_error(x.dtype)

    def run_operation(self, operation: Operation, x: Any, descending: bool, model: str | None) -> Any:
        if not isinstance(descending, bool | np.bool):
            raise TypeError(f"descending must be a bool, and static under jax.jit, not {descending!r}")
        return _SORT_PRIMITIVE.bind(
            x, operation=operation, descending=bool(descending), model=normalize_model(model)
        )

    def export_on_host(self, x: Any) -> object:
        # NumPy cannot export bfloat16, whose values float32 holds exactly.
        return NUMPY.export_on_host(np.asarray(x, "float32" if x.dtype == "bfloat16" else None))

    def from_numpy(self, values: Any, like: Any) -> Any:
        return jax.device_put(values, like.sharding if like.committed else None)


def _get_result_type(keys: Any, *, operation: Operation, **_: Any) -> Any:
    if operation == "sort":
        return keys
    index_dtype, length = jax.dtypes.canonicalize_dtype(np.int64), keys.shape[0]
    if index_dtype == np.int32 and isinstance(length, int) and length > _MAX_LENGTH_FOR_INT32_INDICES:
        raise ValueError(f"the indices of {length} keys do not fit in int32; enable jax_enable_x64")
    return keys.update(dtype=index_dtype, weak_type=False)


def _compute_jvp(primals: Any, tangents: Any, *, operation: Operation, **options: Any) -> tuple[Any, Any]:
    (keys,), (tangent,) = primals, tangents
    indices = _SORT_PRIMITIVE.bind(keys, operation="argsort", **options)
    if operation == "argsort":
        return indices, ad.Zero(jax.typeof(indices).to_tangent_aval())

    def permute(values: Any) -> Any:
        return values.at[indices].get(mode="promise_in_bounds", unique_indices=True)

    return permute(keys), permute(ad.instantiate_zeros(tangent))


def _run_on_each_row(operands: Any, batch_axes: Any, **parameters: Any) -> tuple[Any, int]:
    rows = jax.numpy.moveaxis(operands[0], batch_axes[0], 0)
    return jax.lax.map(functools.partial(_SORT_PRIMITIVE.bind, **parameters), rows), 0


def _compute_cuda_scratch_bytes(keys: Any, operation: Operation, model: str) -> int:
    """The scratch that is enough for any of this process's GPUs."""
    if not isinstance(keys.shape[0], int):
        raise ValueError(
            f"cdfsort sizes its GPU scratch at compile time, so the length cannot be {keys.shape[0]}"
        )
    ordinals = {
        device.device_kind: device.local_hardware_id for device in jax.local_devices(backend="cuda")[::-1]
    }
    return max(
        compute_scratch_bytes(operation, keys.dtype, keys.shape[0], ordinal, 0, model)
        for ordinal in ordinals.values()
    )


def _lower_to_ffi_call(platform: str, context: Any, operand: Any, **parameters: Any) -> Any:
    keys, scratch_bytes = context.avals_in[0], 0
    if platform == "cuda":
        scratch_bytes = _compute_cuda_scratch_bytes(keys, parameters["operation"], parameters["model"])
    # As a second result, the scratch is planned by XLA, which reuses it after the call.
    scratch = jax.core.ShapedArray((scratch_bytes,), np.dtype("uint8"))
    context = context.replace(avals_out=[*context.avals_out, scratch])
    return [jax.ffi.ffi_lowering(_TARGET_NAME)(context, operand, **parameters)[0]]


def _register_primitive() -> None:
    _SORT_PRIMITIVE.def_impl(functools.partial(xla.apply_primitive, _SORT_PRIMITIVE))
    _SORT_PRIMITIVE.def_abstract_eval(_get_result_type)
    ad.primitive_jvps[_SORT_PRIMITIVE] = _compute_jvp
    batching.primitive_batchers[_SORT_PRIMITIVE] = _run_on_each_row
    for platform, handler in XLA_HANDLERS.items():
        # The registry spells the GPU platform in capitals.
        jax.ffi.register_ffi_target(
            _TARGET_NAME, handler, platform="CUDA" if platform == "cuda" else platform
        )
        mlir.register_lowering(
            _SORT_PRIMITIVE, functools.partial(_lower_to_ffi_call, platform), platform=platform
        )


_register_primitive()
JAX = Jax()
