"""Sorting inside a program that has its own CUDA contexts, allocators and memory."""

import ctypes
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import cdfsort
import numpy as np
import pytest
from array_libraries import CuPyLibrary, TorchLibrary
from reference import assert_sorted, assert_stable_order, generate_normal_keys

pytestmark = pytest.mark.gpu


def call_driver(name, *arguments):
    assert getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments) == 0, name


def get_current_context():
    context = ctypes.c_void_p()
    call_driver("cuCtxGetCurrent", ctypes.byref(context))
    return context.value


@pytest.mark.parametrize("length", [1000, 50_000, 10**6, 5 * 10**7])
@pytest.mark.parametrize("function", [cdfsort.sort, cdfsort.argsort])
def test_sort_in_a_green_context_runs_after_pending_work(function, length):
    import torch
    from torch.cuda.green_contexts import GreenContext

    keys = torch.zeros(length, device="cuda")
    # Compiling would give the pending work time to finish.
    function(keys)
    green_context = GreenContext.create(num_sms=32)
    green_context.set_context()
    try:
        context_before = get_current_context()
        torch.cuda._sleep(10**8)
        keys.normal_()
        result = function(keys)
        assert get_current_context() == context_before
        expected = torch.sort(keys, stable=True)
        assert torch.equal(result, expected.values if function is cdfsort.sort else expected.indices)
    finally:
        green_context.pop_context()


def sort_in_a_new_context(library_name, is_array_from_primary_context):
    library = CuPyLibrary() if library_name == "cupy" else TorchLibrary("cuda")
    keys = generate_normal_keys(200_000)
    if is_array_from_primary_context:
        array = library.from_numpy(keys)
    context = ctypes.c_void_p()
    call_driver("cuInit", 0)
    call_driver("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
    if not is_array_from_primary_context:
        array = library.from_numpy(keys)
    call_driver("cuCtxSetCurrent", context)

    result = cdfsort.sort(array)
    assert get_current_context() == context.value
    with pytest.raises(ValueError, match="tre"):
        cdfsort.sort(array, model="tre")
    assert get_current_context() == context.value
    cdfsort.fit(array)(array)
    assert get_current_context() == context.value
    assert_sorted(library.to_numpy(result), keys)


@pytest.mark.parametrize("is_array_from_primary_context", [False, True])
@pytest.mark.parametrize("library_name", ["torch", "cupy"])
def test_callers_context_stays_current(library_name, is_array_from_primary_context):
    # A memory pool keeps blocks of the new context, so other tests must not share the process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        child.submit(sort_in_a_new_context, library_name, is_array_from_primary_context).result()


def test_sort_on_a_thread_with_no_current_context(gpu_library):
    keys = generate_normal_keys(200_000)
    array = gpu_library.from_numpy(keys)
    with ThreadPoolExecutor(1) as thread:
        assert_sorted(gpu_library.to_numpy(thread.submit(cdfsort.sort, array).result()), keys)


def test_allocator_that_aligns_to_16_bytes():
    import cupy

    def allocate(byte_count):
        return cupy.cuda.MemoryPointer(cupy.cuda.Memory(byte_count + 16), 16)

    with cupy.cuda.using_allocator(allocate):
        for dtype in ["int16", "float32", "float64"]:
            for length in [100, 50_000, 300_000]:
                keys = (generate_normal_keys(length) * 1000).astype(dtype)
                array = cupy.asarray(keys)
                assert array.data.ptr % 256 == 16
                assert_sorted(cdfsort.sort(array).get(), keys)
                assert_stable_order(cdfsort.argsort(array).get(), keys)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::3], np.s_[::-1], np.s_[:1], np.s_[:0]], ids=str)
def test_unaligned_cupy_view(view):
    import cupy

    keys = generate_normal_keys(100_000)
    buffer = cupy.asarray(np.frombuffer(b"." + keys.tobytes(), "uint8"))
    array = cupy.ndarray(keys.shape, keys.dtype, buffer.data + 1)[view]
    assert_sorted(cdfsort.sort(array).get(), keys[view])
    assert_stable_order(cdfsort.argsort(array).get(), keys[view])
    np.testing.assert_array_equal(cdfsort.fit(keys)(array).get(), cdfsort.fit(keys)(keys[view]))


def test_managed_memory_through_cupy_and_numpy():
    import cupy

    keys = generate_normal_keys(100_000)
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        array = cupy.asarray(keys)
        assert_stable_order(cdfsort.argsort(array).get(), keys)
    view = np.from_dlpack(array)
    assert_sorted(cdfsort.sort(view), keys)
    assert_stable_order(cdfsort.argsort(view), keys)


def sort_on_a_stream_of_another_context():
    import cupy

    keys = generate_normal_keys(200_000)
    array = cupy.asarray(keys)
    # This leaves an idle sorter in the primary context.
    assert_sorted(cdfsort.sort(array).get(), keys)
    primary_context, context, stream = get_current_context(), ctypes.c_void_p(), ctypes.c_void_p()
    call_driver("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
    call_driver("cuStreamCreate", ctypes.byref(stream), 0)
    call_driver("cuCtxSetCurrent", ctypes.c_void_p(primary_context))
    with cupy.cuda.ExternalStream(stream.value):
        result = cdfsort.sort(array)
    assert get_current_context() == primary_context
    call_driver("cuStreamSynchronize", stream)
    assert_sorted(result.get(), keys)


def test_stream_of_a_context_that_is_not_current():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        child.submit(sort_on_a_stream_of_another_context).result()
