"""Fitting a variant and calling it."""

import cdfsort
import numpy as np
import pytest
from reference import DTYPES, generate_edge_case_keys, generate_normal_keys


@pytest.mark.parametrize("model", cdfsort.MODELS)
def test_every_model_learns_uniform_integers(library, model):
    keys = np.random.default_rng(0).integers(-(10**9), 10**9, size=100_000)
    fractions = library.to_numpy(
        cdfsort.fit(library.from_numpy(keys), model)(library.from_numpy(np.sort(keys)))
    )
    np.testing.assert_allclose(fractions, np.linspace(0, 1, len(keys)), atol=0.03, strict=True)


@pytest.mark.parametrize("model", cdfsort.MODELS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_predictions_are_monotone_and_in_range(dtype, model):
    for length in [1, 5000]:
        fractions = cdfsort.fit(generate_edge_case_keys(dtype, length), model)(
            np.sort(generate_edge_case_keys(dtype, 3000))
        )
        assert np.all(np.diff(fractions, prepend=0, append=1) >= 0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_of_another_type_are_compared_by_value(dtype):
    cdf = cdfsort.fit(np.arange(100).astype(dtype))
    np.testing.assert_allclose(
        cdf(np.array([-1e30, 24.5, 75.0, 1e30, np.nan])), [0, 0.25, 0.75, 1, 1], atol=0.02
    )
    np.testing.assert_allclose(cdf(np.array([-(2**40), 50, 2**40])), [0, 0.5, 1], atol=0.02)


def test_parameters_and_seed_reach_the_fit():
    keys = generate_normal_keys(100_000)
    cdf = cdfsort.fit(keys, "tree:knots=15")
    assert (cdf.model, cdf.knots) == ("tree:knots=15", 15)
    assert cdf.nbytes < cdfsort.fit(keys, "tree:knots=255").nbytes
    assert cdfsort.fit(keys, "tree-step", buckets=64).knots == 63
    assert np.array_equal(cdfsort.fit(keys, seed=1)(keys), cdfsort.fit(keys, seed=1)(keys))
    assert not np.array_equal(cdfsort.fit(keys, seed=1)(keys), cdfsort.fit(keys, seed=2)(keys))


def test_empty_keys_and_invalid_bucket_counts_are_rejected():
    with pytest.raises(ValueError, match="empty"):
        cdfsort.fit(np.zeros(0))
    for buckets in [-4, 0, 2, 100, 2048]:
        with pytest.raises(ValueError, match="power of two from 4 to 1024"):
            cdfsort.fit(np.zeros(9), buckets=buckets)
