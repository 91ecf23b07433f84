"""Seeded keys, and what NumPy makes of them."""

import numpy as np

DTYPES = [f"{family}{bits}" for family in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES += ["float16", "float32", "float64"]


def generate_edge_case_keys(dtype, length):
    """Random bit patterns, a third of them replaced by the type's extreme values."""
    rng = np.random.default_rng(length)
    dtype = np.dtype(dtype)
    keys = np.frombuffer(rng.bytes(length * dtype.itemsize), dtype).copy()
    if dtype.kind == "f":
        extremes = [0.0, np.inf, np.nan, np.finfo(dtype).smallest_subnormal]
        extremes += [-value for value in extremes]
    else:
        extremes = [np.iinfo(dtype).min, 0, np.iinfo(dtype).max]
    keys[rng.integers(length or 1, size=length // 3)] = rng.choice(np.array(extremes, dtype), length // 3)
    return keys


def generate_normal_keys(length):
    return np.random.default_rng(length).normal(size=length)


def compute_stable_order(keys, descending=False):
    """Negating or complementing reverses the order, and leaves ties tied and NaNs last."""
    if descending:
        keys = -keys if keys.dtype.kind == "f" else ~keys
    return np.argsort(keys, kind="stable")


def assert_sorted(result, keys, descending=False):
    np.testing.assert_array_equal(result, keys[compute_stable_order(keys, descending)], strict=True)
    bits = f"u{keys.itemsize}"
    np.testing.assert_array_equal(np.sort(result.view(bits)), np.sort(keys.view(bits)))


def assert_stable_order(result, keys, descending=False):
    np.testing.assert_array_equal(result, compute_stable_order(keys, descending).astype("int64"), strict=True)
