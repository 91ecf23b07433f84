"""The contract of `sort` and `argsort`, on every array library."""

from concurrent.futures import ThreadPoolExecutor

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


def check_sort_and_argsort(library, array, keys, descending=False, **options):
    assert_sorted(library.to_numpy(cdfsort.sort(array, descending, **options)), keys, descending)
    assert_stable_order(library.to_numpy(cdfsort.argsort(array, descending, **options)), keys, descending)
    assert library.to_numpy(array).tobytes() == keys.tobytes()


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_results_equal_numpys_and_the_input_is_untouched(library, dtype, descending):
    for length in [0, 1, 2, 33, 1000, 100_003]:
        keys = generate_edge_case_keys(dtype, length)
        check_sort_and_argsort(library, library.from_numpy(keys), keys, descending)


def test_nans_tie_and_come_last_and_zeros_tie(library):
    keys = library.from_numpy(np.array([-np.nan, 0.0, np.inf, -0.0, np.nan, -1.0, -np.nan]))
    assert cdfsort.argsort(keys).tolist() == [5, 1, 3, 2, 0, 4, 6]
    assert cdfsort.argsort(keys, descending=True).tolist() == [2, 1, 3, 5, 0, 4, 6]


@pytest.mark.parametrize("view", [np.s_[::3], np.s_[1:], np.s_[5:6:4], np.s_[7:7:2]], ids=str)
def test_views(library, view):
    keys = generate_edge_case_keys("float32", 30_001)
    check_sort_and_argsort(library, library.from_numpy(keys)[view], keys[view])


@pytest.mark.parametrize("model", [*cdfsort.MODELS, "pgm:epsilon=8,sample=64"])
def test_every_model_sorts(library, model):
    keys = generate_normal_keys(200_000)
    check_sort_and_argsort(library, library.from_numpy(keys), keys, model=model)


def test_threads_sort_at_once(library):
    inputs = [generate_normal_keys(50_000 + i) for i in range(8)]
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(lambda keys: check_sort_and_argsort(library, library.from_numpy(keys), keys), inputs)
        )


@pytest.mark.parametrize("function", [cdfsort.sort, cdfsort.argsort, cdfsort.fit])
def test_other_shapes_types_and_models_are_rejected(library, function):
    with pytest.raises(ValueError, match=r"one-dimensional.*\(2, 3\)"):
        function(library.from_numpy(np.zeros((2, 3))))
    with pytest.raises(ValueError, match=r"one-dimensional.*\(\)"):
        function(library.from_numpy(np.zeros(())))
    for dtype in ["bool", "complex64"]:
        with pytest.raises(TypeError, match=f"{dtype}; the types are .*float64"):
            function(library.from_numpy(np.zeros(3, dtype)))
    with pytest.raises(ValueError, match=r"tre.*radix-spline"):
        function(library.from_numpy(np.zeros(3)), model="tre")
