"""JAX's transformations and types, and the XLA handlers' errors."""

import subprocess
import sys

import cdfsort
import numpy as np
import pytest
from array_libraries import JaxLibrary
from reference import (
    assert_sorted,
    assert_stable_order,
    compute_stable_order,
    generate_edge_case_keys,
    generate_normal_keys,
)


@pytest.mark.parametrize("length", [100, 30_000, 3_000_000])
def test_jit(jax_library, length):
    function = jax_library.jax.jit(lambda x: (cdfsort.sort(x * 2), cdfsort.argsort(x, descending=True) + 1))
    normal_keys = generate_normal_keys(length).astype("float32")
    for keys in [normal_keys, np.abs(normal_keys).round()]:
        values, indices = function(jax_library.from_numpy(keys))
        assert_sorted(jax_library.to_numpy(values), keys * 2)
        assert_stable_order(jax_library.to_numpy(indices) - 1, keys, descending=True)


def test_donated_keys(jax_library):
    keys = generate_normal_keys(100_000)
    result = jax_library.jax.jit(cdfsort.sort, donate_argnums=0)(jax_library.from_numpy(keys.copy()))
    assert_sorted(jax_library.to_numpy(result), keys)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_indices_are_int32_without_x64(jax_library, dtype):
    jax = jax_library.jax
    with jax.enable_x64(False):
        for length in [1, 100_003]:
            keys = generate_edge_case_keys(dtype, length)
            indices = jax_library.to_numpy(cdfsort.argsort(jax_library.from_numpy(keys)))
            np.testing.assert_array_equal(indices, compute_stable_order(keys).astype("int32"), strict=True)
        with pytest.raises(ValueError, match=r"2147483649 keys.*jax_enable_x64"):
            jax.eval_shape(cdfsort.argsort, jax.ShapeDtypeStruct((2**31 + 1,), dtype))


def test_bfloat16(jax_library):
    keys = generate_normal_keys(70_000).astype(jax_library.jax.numpy.bfloat16)
    array, values = jax_library.from_numpy(keys), keys.astype("float32")
    assert cdfsort.sort(array).dtype == keys.dtype
    assert_sorted(jax_library.to_numpy(cdfsort.sort(array)).astype("float32"), values)
    assert_stable_order(jax_library.to_numpy(cdfsort.argsort(array)), values)
    np.testing.assert_array_equal(cdfsort.fit(array)(array), cdfsort.fit(values)(values))


def test_derivatives(jax_library):
    jax, keys = jax_library.jax, generate_normal_keys(100)
    x, weights, order = jax_library.from_numpy(keys), np.arange(100.0), compute_stable_order(keys, True)
    for sort in [lambda x: cdfsort.sort(x, True), lambda x: x[cdfsort.argsort(x, True)]]:
        gradient = jax.jit(jax.grad(lambda x, sort=sort: (sort(x) * weights).sum()))(x)
        np.testing.assert_array_equal(gradient, np.argsort(order))
        values, tangent = jax.jvp(sort, (x,), (jax_library.from_numpy(weights),))
        np.testing.assert_array_equal(values, keys[order])
        np.testing.assert_array_equal(tangent, order)


def test_vmap(jax_library):
    jax, keys = jax_library.jax, generate_normal_keys(3000).reshape(3, 1000)
    x = jax_library.from_numpy(keys)
    np.testing.assert_array_equal(jax.jit(jax.vmap(cdfsort.sort))(x), np.sort(keys))
    np.testing.assert_array_equal(jax.vmap(cdfsort.argsort, in_axes=1)(x), np.argsort(keys.T))


@pytest.mark.jax
def test_arguments_are_checked_while_tracing():
    jax = JaxLibrary("cpu").jax
    with pytest.raises(ValueError, match=r"tre.*radix-spline"):
        jax.eval_shape(lambda x: cdfsort.sort(x, model="tre"), np.zeros(3))
    with pytest.raises(TypeError, match="descending must be a bool, and static"):
        jax.eval_shape(cdfsort.sort, np.zeros(3), True)


@pytest.mark.jax
def test_sharded_keys():
    program = """
import cdfsort, jax, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

jax.config.update("jax_num_cpu_devices", 2)
keys, spec = np.random.default_rng(0).permutation(64).astype("float32"), PartitionSpec("rows")
for axis_type in [AxisType.Auto, AxisType.Explicit]:
    mesh = jax.make_mesh((2,), ("rows",), axis_types=(axis_type,), devices=jax.devices("cpu"))
    x = jax.device_put(keys, NamedSharding(mesh, spec))
    np.testing.assert_array_equal(cdfsort.sort(x), np.sort(keys))
    with jax.set_mesh(mesh):
        np.testing.assert_array_equal(jax.jit(cdfsort.argsort)(x), np.argsort(keys))
        sort_shards = jax.shard_map(cdfsort.sort, in_specs=spec, out_specs=spec)
        np.testing.assert_array_equal(jax.jit(sort_shards)(x), np.sort(keys.reshape(2, 32)).ravel())
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.jax
@pytest.mark.parametrize(
    ("platform", "shapes", "attributes", "cause"),
    [
        ("cpu", [(5,), (0,)], {}, "cdfsort: an output of 5 f64 elements cannot hold the result for 4 f64"),
        ("cpu", [(4,), (0,)], {"operation": "argsort"}, "cdfsort: an output of 4 f64 elements"),
        ("cpu", [(4,)], {}, "cdfsort: expected 2 results, and got 1"),
        ("cpu", [(2, 2), (0,)], {}, "cdfsort: result 0 is not a one-dimensional array"),
        ("cpu", [(4,), (0,)], {"descending": 1}, "cdfsort: expected a bool attribute `descending`"),
        ("cpu", [(4,), (0,)], {"model": "tre"}, "cdfsort: .*tre.*radix-spline"),
        # XLA's own error, for the stream that the CPU does not have.
        ("cuda", [(4,), (0,)], {}, "GPU context"),
    ],
)
def test_handler_errors_reach_python(platform, shapes, attributes, cause):
    library = JaxLibrary("cpu")
    jax, target = library.jax, f"cdfsort_test_{platform}"
    jax.ffi.register_ffi_target(target, cdfsort._native.XLA_HANDLERS[platform], platform="cpu")
    call = jax.ffi.ffi_call(target, [jax.ShapeDtypeStruct(shape, "float64") for shape in shapes])
    attributes = {"operation": "sort", "descending": False, "model": "tree", **attributes}
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=cause):
        jax.block_until_ready(call(library.from_numpy(np.zeros(4)), **attributes))
