"""Streams, graphs and memory on the GPU."""

import functools

import cdfsort
import numpy as np
import pytest
from reference import assert_sorted, assert_stable_order, compute_stable_order, generate_normal_keys

# About a quarter of a second.
LONG_DELAY_CYCLES = 5 * 10**8


def sort_and_argsort(array):
    return cdfsort.sort(array), cdfsort.argsort(array)


def check_results(library, results, keys):
    order = compute_stable_order(keys)
    np.testing.assert_array_equal(library.to_numpy(results[0]), keys[order], strict=True)
    np.testing.assert_array_equal(library.to_numpy(results[1]), order)


def test_a_sort_waits_for_the_work_on_the_callers_stream(gpu_library):
    keys = np.random.default_rng(0).integers(1 << 40, size=1 << 22)
    array, busy_array = gpu_library.from_numpy(keys), gpu_library.from_numpy(np.zeros(1 << 26))
    # Compiling would give the stream time to drain.
    cdfsort.sort(array ^ 1)
    with gpu_library.use_new_stream():
        for _ in range(200):
            busy_array += 1
        array ^= 0x5555_5555
        assert_sorted(gpu_library.to_numpy(cdfsort.sort(array)), keys ^ 0x5555_5555)


def test_several_passes(gpu_library):
    keys = generate_normal_keys(5_000_003)
    array = gpu_library.from_numpy(keys)
    assert_sorted(gpu_library.to_numpy(cdfsort.sort(array)), keys)
    assert_stable_order(gpu_library.to_numpy(cdfsort.argsort(array)), keys)


@pytest.mark.parametrize("function", [cdfsort.sort, cdfsort.argsort])
def test_no_gpu_memory_is_kept(gpu_library, function):
    array = gpu_library.from_numpy(generate_normal_keys(1 << 25))
    function(array[: 1 << 22])
    allocated_bytes, growth_fractions = gpu_library.get_allocated_bytes(), []
    for length in [1 << 23, 1 << 24, 1 << 25]:
        bytes_outside_pool = gpu_library.get_bytes_outside_pool()
        function(array[:length])
        growth_fractions.append((gpu_library.get_bytes_outside_pool() - bytes_outside_pool) / (8 * length))
    assert gpu_library.get_allocated_bytes() == allocated_bytes
    # Retained scratch would grow at every length. Other processes can add to any one measurement.
    assert min(growth_fractions) < 1 / 4


@pytest.mark.parametrize("length", [100, 30_000, 300_000, 5_000_000])
def test_a_call_returns_before_earlier_work_ends(gpu_library, length):
    keys = generate_normal_keys(length).astype("float32")
    array = gpu_library.from_numpy(keys)
    with gpu_library.use_new_stream():
        # Loading a kernel and growing the pool can wait for the device.
        sort_and_argsort(array)
        has_delay_ended = gpu_library.enqueue_delay(LONG_DELAY_CYCLES)
        results = sort_and_argsort(array)
        assert not has_delay_ended()
        check_results(gpu_library, results, keys)


@pytest.mark.parametrize("length", [100, 30_000, 300_000, 5_000_000])
def test_a_graph_replays_on_other_keys(gpu_library, length):
    rng = np.random.default_rng(length)
    uniform_keys = rng.random(length, "float32")
    array = gpu_library.from_numpy(uniform_keys)
    sort_and_argsort(array)
    replay, results = gpu_library.capture_graph(lambda: sort_and_argsort(array))
    clustered_keys = (10.0 ** rng.integers(5, size=length) * (1 + uniform_keys / 1000)).astype("float32")
    for keys in [np.full(length, 7, "float32"), np.sort(uniform_keys), clustered_keys]:
        array[...] = gpu_library.from_numpy(keys)
        replay()
        check_results(gpu_library, results, keys)


@pytest.mark.parametrize("is_captured", [False, True], ids=["streams", "graphs"])
@pytest.mark.parametrize("length", [30_000, 3_000_000])
def test_two_streams_sort_at_once(gpu_library, length, is_captured):
    inputs = [generate_normal_keys(length + offset).astype("float32") for offset in range(2)]
    arrays = [gpu_library.from_numpy(keys) for keys in inputs]
    functions = [functools.partial(sort_and_argsort, array) for array in arrays]
    results = [function() for function in functions]
    if is_captured:
        functions, results = zip(*map(gpu_library.capture_graph, functions), strict=True)
    streams = [gpu_library.use_new_stream() for _ in inputs]
    # The delays hold both streams until several sorts are queued on each.
    for stream in streams:
        with stream:
            gpu_library.enqueue_delay(LONG_DELAY_CYCLES // 10)
    for _ in range(5):
        for index, stream in enumerate(streams):
            with stream:
                result = functions[index]()
            if not is_captured:
                results[index] = result
    gpu_library.synchronize()
    for result, keys in zip(results, inputs, strict=True):
        check_results(gpu_library, result, keys)
