"""NumPy-specific layouts and types, and the module's behaviour with threads, forks and imports."""

import ctypes
import doctest
import multiprocessing
import subprocess
import sys
import threading
from pathlib import Path

import cdfsort
import numpy as np
import pytest
from reference import (
    DTYPES,
    assert_sorted,
    assert_stable_order,
    generate_edge_case_keys,
    generate_normal_keys,
)

LAYOUTS = {
    "reversed": lambda keys: keys[::-1],
    "read-only": lambda keys: np.frombuffer(keys.tobytes(), keys.dtype),
    "unaligned": lambda keys: np.frombuffer(b"." + keys.tobytes(), keys.dtype, offset=1),
    "byte-swapped": lambda keys: keys.byteswap().view(keys.dtype.newbyteorder()),
    "broadcast": lambda keys: np.broadcast_to(keys[:1], keys.shape),
    "packed field": lambda keys: np.rec.fromarrays([np.zeros(len(keys), "u1"), keys])["f1"],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [*DTYPES, "longlong"])
def test_layouts(dtype, layout):
    for length in [0, 1, 1001]:
        keys = LAYOUTS[layout](generate_edge_case_keys(dtype, length))
        assert_sorted(cdfsort.sort(keys), keys)
        assert_stable_order(cdfsort.argsort(keys), keys)


def test_a_mapped_file_is_only_read(tmp_path):
    keys = generate_normal_keys(1000)
    np.save(tmp_path / "keys.npy", keys)
    mapped = np.load(tmp_path / "keys.npy", mmap_mode="r")
    assert_sorted(cdfsort.sort(mapped), keys)
    assert_stable_order(cdfsort.argsort(mapped), keys)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([3, 1, 2], "not list"),
        (np.float64(1), "not float64"),
        (np.array(["b", "a"]), "<U1"),
        (np.array([2, 1], object), "object"),
        (np.array([2, 1], "datetime64[s]"), "datetime64"),
        (np.ma.array([2, 1], mask=[0, 1]), "masked"),
    ],
)
def test_unsupported_containers_and_dtypes_are_rejected(value, cause):
    with pytest.raises(TypeError, match=cause):
        cdfsort.sort(value)


def test_error_for_another_container_warns_of_rounding():
    class Series:
        pass

    with pytest.raises(TypeError, match=r"not Series;.*explicit dtype.*round") as error:
        cdfsort.sort(Series())
    assert "asarray" not in str(error.value)


def test_view_of_managed_memory():
    keys = generate_normal_keys(1000)
    cuda_managed = 13

    class ManagedArray:
        """Host memory that DLPack labels as CUDA managed memory."""

        def __dlpack__(self, **_):
            capsule = keys.__dlpack__()
            get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
            get_pointer.argtypes, get_pointer.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.c_void_p
            # In a DLTensor, the device type follows the data pointer.
            device_type_address = get_pointer(capsule, b"dltensor") + ctypes.sizeof(ctypes.c_void_p)
            ctypes.c_int32.from_address(device_type_address).value = cuda_managed
            return capsule

    view = np.from_dlpack(ManagedArray())
    assert view.__dlpack_device__()[0] == cuda_managed
    assert_sorted(cdfsort.sort(view), keys)
    assert_stable_order(cdfsort.argsort(view), keys)
    np.testing.assert_array_equal(cdfsort.fit(view)(view), cdfsort.fit(keys)(keys))


def test_other_threads_run_during_a_sort():
    keys, start_event, thread_results = generate_normal_keys(2_000_000), threading.Event(), []
    other_thread = threading.Thread(target=lambda: thread_results.append(start_event.wait()))
    other_thread.start()
    interval = sys.getswitchinterval()
    # With no forced switches, the other thread runs only if the call releases the GIL. `argsort` of a
    # dense array makes no copy, during which NumPy would.
    sys.setswitchinterval(1000)
    try:
        start_event.set()
        cdfsort.argsort(keys)
        assert thread_results
    finally:
        sys.setswitchinterval(interval)
        other_thread.join()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("length", [1000, 2**16 - 1, 2**16, 1_000_000])
def test_a_forked_child_sorts_without_its_parents_threads(length):
    keys = generate_normal_keys(length)
    cdfsort.sort(generate_normal_keys(1_000_000))
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert_sorted(child.apply_async(cdfsort.sort, [keys]).get(timeout=60), keys)
        assert_stable_order(child.apply_async(cdfsort.argsort, [keys]).get(timeout=60), keys)


def test_sorting_numpy_imports_no_other_array_library():
    program = "import cdfsort, numpy, sys; cdfsort.sort(numpy.ones(9)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "cupy", "jax"} & set(modules)


def test_the_documented_examples_hold():
    page = Path(__file__).parents[3] / "docs" / "python.md"
    for result in [doctest.testmod(cdfsort), doctest.testfile(str(page), module_relative=False)]:
        assert result.attempted > 0
        assert result.failed == 0
