"""The registered PyTorch operators, under the compiler, the tracers and the transforms."""

import subprocess
import sys

import cdfsort
import numpy as np
import pytest
from array_libraries import TorchLibrary
from reference import assert_sorted, assert_stable_order, compute_stable_order, generate_normal_keys


@pytest.fixture
def cpu_library():
    return TorchLibrary("cpu")


def sort_and_argsort(x):
    return cdfsort.sort(x * 2), cdfsort.argsort(x, descending=True, model="tree")


def check_results(library, results, keys):
    assert_sorted(library.to_numpy(results[0].detach()), keys * 2)
    assert_stable_order(library.to_numpy(results[1]), keys, descending=True)


def compute_weighted_sum(x):
    """Its gradient is the rank of each key."""
    return (cdfsort.sort(x) * x.new_ones(x.shape).cumsum(0).sub(1)).sum()


def compute_ranks(keys):
    return np.argsort(compute_stable_order(keys))


@pytest.mark.parametrize("name", ["sort", "argsort"])
def test_opcheck(torch_library, name):
    torch = torch_library.torch
    keys = torch_library.from_numpy(generate_normal_keys(1000))
    for arguments in [(keys.clone().requires_grad_(),), ((keys * 100).int()[::3], True, "tree")]:
        results = torch.library.opcheck(getattr(torch.ops.cdfsort, name).default, arguments)
        assert set(results.values()) == {"SUCCESS"}


def test_operators_check_their_arguments(torch_library):
    operators, keys = torch_library.torch.ops.cdfsort, torch_library.from_numpy(np.zeros(4))
    for operator in [operators.sort, operators.argsort]:
        with pytest.raises(ValueError, match=r"one-dimensional.*\(2, 2\)"):
            operator(keys.view(2, 2))
        with pytest.raises(TypeError, match="bool; the types are"):
            operator(keys.bool())
        with pytest.raises(ValueError, match="tre"):
            operator(keys, model="tre")


def test_one_compiled_graph_serves_every_length(torch_library):
    torch = torch_library.torch
    torch.compiler.reset()
    function = torch.compile(sort_and_argsort, fullgraph=True, dynamic=True)
    for index, length in enumerate([100, 30_000, 300_000]):
        keys = generate_normal_keys(length)
        with torch.compiler.set_stance("fail_on_recompile" if index else "default"):
            check_results(torch_library, function(torch_library.from_numpy(keys)), keys)


@pytest.mark.gpu
def test_reduce_overhead_mode_replays_a_graph():
    from torch._dynamo.utils import counters
    from torch._inductor.cudagraph_trees import get_manager

    library = TorchLibrary("cuda")
    library.torch.compiler.reset()
    counters.clear()
    function = library.torch.compile(sort_and_argsort, fullgraph=True, mode="reduce-overhead")
    # The first call warms up, the second is captured, and the others replay.
    for seed in range(4):
        keys = np.random.default_rng(seed).lognormal(sigma=seed, size=300_000)
        library.torch.compiler.cudagraph_mark_step_begin()
        check_results(library, function(library.from_numpy(keys)), keys)
    assert counters["inductor"]["cudagraph_skips"] == 0
    assert list(get_manager(library.device.index, create_if_none_exists=False).get_roots())


def test_gradients_of_a_compiled_function(torch_library):
    torch, keys = torch_library.torch, generate_normal_keys(1000)
    torch.compiler.reset()
    x = torch_library.from_numpy(keys).requires_grad_()
    torch.compile(compute_weighted_sum, fullgraph=True, backend="aot_eager")(x).backward()
    np.testing.assert_array_equal(torch_library.to_numpy(x.grad), compute_ranks(keys))


@pytest.mark.torch
def test_reverse_forward_and_second_derivatives(cpu_library):
    torch = cpu_library.torch
    x = cpu_library.from_numpy(generate_normal_keys(7)).requires_grad_()
    for function in [cdfsort.sort, torch.ops.cdfsort.sort]:
        assert torch.autograd.gradcheck(function, (x, True), check_forward_ad=True)
        assert torch.autograd.gradgradcheck(function, (x, True))


@pytest.mark.torch
def test_function_transforms(cpu_library):
    func, keys = cpu_library.torch.func, generate_normal_keys(60).reshape(3, 20)
    x = cpu_library.from_numpy(keys)
    np.testing.assert_array_equal(func.vmap(cdfsort.argsort, in_dims=1)(x), np.argsort(keys.T))
    np.testing.assert_array_equal(func.vmap(func.vmap(cdfsort.sort))(x[None])[0], np.sort(keys))
    assert func.vmap(cdfsort.argsort)(x[:0]).shape == (0, 20)
    ranks = [compute_ranks(row) for row in keys]
    np.testing.assert_array_equal(func.vmap(func.grad(compute_weighted_sum))(x), ranks)
    np.testing.assert_array_equal(func.grad(lambda x: func.vmap(compute_weighted_sum)(x).sum())(x), ranks)
    np.testing.assert_array_equal(func.jvp(cdfsort.sort, (x[0],), (x[1],))[1], keys[1][np.argsort(keys[0])])
    check_results(cpu_library, func.functionalize(sort_and_argsort)(x[0]), keys[0])


@pytest.mark.torch
@pytest.mark.filterwarnings("ignore:.*torch.jit.trace:DeprecationWarning")
@pytest.mark.parametrize("tracer", ["real", "symbolic", "pre-dispatch", "export", "strict export", "jit"])
def test_a_traced_program_sorts_other_keys(cpu_library, tracer):
    from torch.fx.experimental.proxy_tensor import make_fx

    torch = cpu_library.torch

    class Sorter(torch.nn.Module):
        def forward(self, x):
            return sort_and_argsort(x)

    example = torch.zeros(50, dtype=torch.float64)
    if "export" in tracer:
        shapes = [{0: torch.export.Dim("length")}]
        exported = torch.export.export(Sorter(), (example,), dynamic_shapes=shapes, strict="strict" in tracer)
        program = exported.module()
    elif tracer == "jit":
        program = torch.jit.trace(sort_and_argsort, example)
    else:
        mode = "symbolic" if tracer == "symbolic" else "real"
        program = make_fx(sort_and_argsort, tracing_mode=mode, pre_dispatch=tracer == "pre-dispatch")(example)
    keys = generate_normal_keys(70)
    check_results(cpu_library, program(cpu_library.from_numpy(keys)), keys)


@pytest.mark.torch
def test_fake_tensors_get_the_type_and_device_of_the_result(cpu_library):
    from torch._subclasses import FakeTensorMode

    torch = cpu_library.torch
    with FakeTensorMode():
        x = torch.empty(9, dtype=torch.float16)
    assert (cdfsort.sort(x).dtype, cdfsort.argsort(x).dtype) == (torch.float16, torch.int64)
    assert (cdfsort.argsort(x).shape, cdfsort.argsort(x).device) == (x.shape, x.device)
    with pytest.raises(ValueError, match="tre"):
        cdfsort.sort(x, model="tre")


@pytest.mark.torch
def test_subclasses_and_modes(cpu_library):
    torch, keys = cpu_library.torch, generate_normal_keys(100)

    class Subclass(torch.Tensor):
        pass

    x = cpu_library.from_numpy(keys)
    results = sort_and_argsort(x.as_subclass(Subclass))
    assert {type(result) for result in results} == {Subclass}
    check_results(cpu_library, results, keys)
    for mode in [torch.device("meta"), torch.inference_mode()]:
        with mode:
            results = sort_and_argsort(x)
        check_results(cpu_library, results, keys)


@pytest.mark.torch
def test_eager_calls_bypass_the_dispatcher(cpu_library, monkeypatch):
    keys = generate_normal_keys(100)
    monkeypatch.setattr(cpu_library.torch.ops, "cdfsort", None)
    for x in [cpu_library.from_numpy(keys), cpu_library.torch.nn.Parameter(cpu_library.from_numpy(keys))]:
        assert_sorted(cdfsort.sort(x).detach().numpy(), keys)
        assert_stable_order(cdfsort.argsort(x).numpy(), keys)


@pytest.mark.torch
@pytest.mark.parametrize("modules", ["cdfsort, torch", "torch, cdfsort"])
def test_either_import_order_and_a_first_call_that_is_compiled(modules):
    program = f"""
import {modules}
assert hasattr(torch.ops.cdfsort, "sort")
function = torch.compile(lambda x: cdfsort.argsort(x), fullgraph=True, backend="aot_eager")
print(function(torch.tensor([3, 1, 2])).tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[1, 2, 0]\n"
