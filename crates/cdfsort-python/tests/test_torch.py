"""PyTorch-specific types, layouts and gradients."""

import cdfsort
import numpy as np
import pytest
from reference import (
    assert_sorted,
    assert_stable_order,
    compute_stable_order,
    generate_edge_case_keys,
    generate_normal_keys,
)


@pytest.mark.parametrize("descending", [False, True])
def test_bfloat16(torch_library, descending):
    bits = generate_edge_case_keys("int16", 70_000)
    values = (bits.astype("int32") << 16).view("float32")
    keys = torch_library.from_numpy(bits).view(torch_library.torch.bfloat16)
    result = cdfsort.sort(keys, descending)
    assert result.dtype == keys.dtype
    np.testing.assert_array_equal(
        torch_library.to_numpy(result.float()), values[compute_stable_order(values, descending)]
    )
    assert_stable_order(torch_library.to_numpy(cdfsort.argsort(keys, descending)), values, descending)


def test_gradients_flow_through_sort(torch_library):
    keys = torch_library.from_numpy(np.array([3.0, 1.0, 2.0])).requires_grad_()
    cdfsort.sort(keys).backward(torch_library.from_numpy(np.array([10.0, 20.0, 30.0])))
    assert keys.grad.tolist() == [30, 10, 20]
    with torch_library.torch.no_grad():
        assert cdfsort.sort(keys).tolist() == [1, 2, 3]


@pytest.mark.parametrize("length", [1, 100])
def test_a_lazily_negated_view(torch_library, length):
    keys = generate_normal_keys(length)
    negated = torch_library.from_numpy(1j * keys).conj().imag
    assert_sorted(torch_library.to_numpy(cdfsort.sort(negated)), -keys)
    assert_stable_order(torch_library.to_numpy(cdfsort.argsort(negated)), -keys)


def test_sparse_and_meta_tensors_are_rejected(torch_library):
    keys = torch_library.from_numpy(np.ones(3))
    with pytest.raises(TypeError, match="to_dense"):
        cdfsort.sort(keys.to_sparse())
    with pytest.raises(ValueError, match="meta"):
        cdfsort.sort(keys.to("meta"))
