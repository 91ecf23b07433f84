//! Each distribution family's keys match its definition.

use crate::{assert_refused, generate_keys};
use cdfsort_data::{Distribution, Family, KeyType, with_key_type};
use cdfsort_model::Order;
use half::f16;
use statrs::distribution::{Binomial, ChiSquared, ContinuousCDF, Discrete, Exp, LogNormal, Normal, Uniform};
use statrs::function::harmonic::gen_harmonic;
use std::collections::BTreeMap;

const KEY_COUNT: usize = 50_000;

/// A Kolmogorov-Smirnov test of `values` against `cdf`. A correct generator fails it for one seed in 10^5.
#[track_caller]
fn assert_matches_cdf(values: impl IntoIterator<Item = f64>, cdf: impl Fn(f64) -> f64) {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let value_count = values.len() as f64;
    let deviations =
        values.iter().enumerate().map(|(rank, &value)| (cdf(value) - rank as f64 / value_count).abs());
    let distance = deviations.fold(0.0, f64::max);
    assert!(distance < 2.5 / value_count.sqrt(), "the Kolmogorov-Smirnov distance is {distance}");
}

/// Asserts that `success_count` is within five standard deviations of the binomial mean.
#[track_caller]
fn assert_binomial_count(success_count: usize, trial_count: usize, probability: f64) {
    let mean = trial_count as f64 * probability;
    let sigma = (mean * (1.0 - probability)).sqrt();
    assert!(
        (success_count as f64 - mean).abs() <= 5.0 * sigma + 1.0,
        "{success_count} of {trial_count}, expected about {mean}"
    );
}

/// Scales `keys` to [0, 1].
fn to_fractions(keys: &[u64]) -> impl Iterator<Item = f64> {
    keys.iter().map(|&key| key as f64 / u64::MAX as f64)
}

fn build_histogram<K: Ord>(keys: impl IntoIterator<Item = K>) -> BTreeMap<K, usize> {
    let mut histogram = BTreeMap::new();
    for key in keys {
        *histogram.entry(key).or_default() += 1;
    }
    histogram
}

/// Returns the frequency of each distinct key, in ascending order of frequency.
fn list_frequencies<K: Ord>(keys: impl IntoIterator<Item = K>) -> Vec<usize> {
    let mut frequencies: Vec<usize> = build_histogram(keys).into_values().collect();
    frequencies.sort_unstable();
    frequencies
}

#[test]
fn real_distributions_are_unscaled_as_floats_and_scaled_as_integers() {
    fn assert_matches_reference(name: &str, reference: impl ContinuousCDF<f64, f64>) {
        assert_matches_cdf(generate_keys::<f64>(name, KEY_COUNT), |value| reference.cdf(value));
        let lo = reference.inverse_cdf(1e-9);
        let hi = reference.inverse_cdf(1.0 - 1e-9);
        let integer_keys = generate_keys::<u64>(name, KEY_COUNT);
        assert_matches_cdf(to_fractions(&integer_keys), |fraction| reference.cdf(lo + fraction * (hi - lo)));
    }
    assert_matches_reference("normal", Normal::standard());
    assert_matches_reference("lognormal:sigma=1", LogNormal::new(0.0, 1.0).unwrap());
    assert_matches_reference("lognormal:sigma=4", LogNormal::new(0.0, 4.0).unwrap());
    assert_matches_reference("exponential", Exp::new(2.0).unwrap());
    assert_matches_reference("chi-squared", ChiSquared::new(4.0).unwrap());
}

#[test]
fn uniform_and_ordered_families_are_uniform_in_every_bit() {
    let float_reference = Uniform::new(-1.0, 1.0).unwrap();
    for name in ["uniform", "sorted", "reversed", "almost-sorted"] {
        let keys = generate_keys::<u64>(name, KEY_COUNT);
        assert_matches_cdf(to_fractions(&keys), |fraction| fraction);
        for bit in 0..64 {
            assert_binomial_count(keys.iter().filter(|&key| key >> bit & 1 == 1).count(), KEY_COUNT, 0.5);
        }
        let float_keys = generate_keys::<f32>(name, KEY_COUNT);
        assert_matches_cdf(float_keys.into_iter().map(f64::from), |value| float_reference.cdf(value));
    }
    assert!(generate_keys::<f16>("uniform", KEY_COUNT).iter().all(|key| (-1.0..1.0).contains(&key.to_f32())));
}

#[test]
fn ordered_families_have_their_order_for_every_key_type() {
    for key_type in KeyType::ALL {
        let generate_family = |family| Distribution::from(family).generate_keys(key_type, 10_000, 1).unwrap();
        assert!(generate_family(Family::Sorted).is_sorted(Order::Ascending), "{key_type}");
        assert!(generate_family(Family::Reversed).is_sorted(Order::Descending), "{key_type}");
        assert!(!generate_family(Family::AlmostSorted).is_sorted(Order::Ascending), "{key_type}");
    }
}

#[test]
fn almost_sorted_is_sorted_with_sqrt_n_swaps() {
    let sorted_keys = generate_keys::<u64>("sorted", KEY_COUNT);
    let mut keys = generate_keys::<u64>("almost-sorted", KEY_COUNT);
    let moved_count = sorted_keys.iter().zip(&keys).filter(|(a, b)| a != b).count();
    // A few swaps share an index.
    let max_moved_count = 2 * KEY_COUNT.isqrt();
    assert!((max_moved_count - 20..=max_moved_count).contains(&moved_count), "{moved_count} keys moved");
    keys.sort_unstable();
    assert_eq!(keys, sorted_keys);
}

#[test]
fn zipf_ranks_match_the_zipf_cdf() {
    let max_rank = KEY_COUNT as u64;
    for exponent in [0.0, 0.5, 0.99, 0.9999, 1.0, 2.0, 100.0] {
        let ranks = generate_keys::<u64>(&format!("zipf:s={exponent}"), KEY_COUNT);
        assert!(ranks.iter().all(|rank| (1..=max_rank).contains(rank)));
        for threshold in [1, 2, 3, 10, 100, 1000, 25_000] {
            let probability = gen_harmonic(threshold, exponent) / gen_harmonic(max_rank, exponent);
            assert_binomial_count(
                ranks.iter().filter(|&&rank| rank <= threshold).count(),
                KEY_COUNT,
                probability,
            );
        }
    }
}

#[test]
fn hashed_zipf_has_the_same_frequencies_and_uniform_values() {
    let ranks = generate_keys::<u32>("zipf:s=0.99", KEY_COUNT);
    let hashed_keys = generate_keys::<u32>("zipf:s=0.99,keys=hashed", KEY_COUNT);
    assert_eq!(list_frequencies(&hashed_keys), list_frequencies(&ranks));
    let distinct_values = build_histogram(hashed_keys).into_keys().map(f64::from);
    assert_matches_cdf(distinct_values, |value| value / f64::from(u32::MAX));
}

#[test]
fn entropy_sets_each_bit_with_probability_two_to_the_minus_words() {
    let popcounts = generate_keys::<u64>("entropy:words=3", KEY_COUNT).into_iter().map(u64::count_ones);
    let reference = Binomial::new(0.125, 64).unwrap();
    for (popcount, frequency) in build_histogram(popcounts) {
        assert_binomial_count(frequency, KEY_COUNT, reference.pmf(popcount.into()));
    }
}

#[test]
fn clusters_split_by_the_bias_at_every_bit() {
    // At this bias, the most frequent prefix keeps enough keys to test down to the last bit.
    let mut keys = generate_keys::<u64>("clusters:bias=0.95", KEY_COUNT);
    for bit in (0..64).rev() {
        let parent_len = keys.len();
        let (set_keys, clear_keys): (Vec<u64>, Vec<u64>) = keys.iter().partition(|&key| key >> bit & 1 == 1);
        keys = if set_keys.len() > clear_keys.len() { set_keys } else { clear_keys };
        assert_binomial_count(keys.len(), parent_len, 0.95);
    }
    assert!(
        (16..=48).contains(&keys[0].count_ones()),
        "the preferred bits {:#x} do not look hashed",
        keys[0]
    );

    // Other prefixes are split by the same bias.
    let prefix_histogram =
        build_histogram(generate_keys::<u16>("clusters:bias=0.7", KEY_COUNT).iter().map(|key| key >> 7));
    let frequent_prefixes: Vec<_> = prefix_histogram.iter().filter(|&(_, &count)| count > 200).collect();
    assert!(frequent_prefixes.len() > 20, "only {} prefixes are frequent", frequent_prefixes.len());
    for (&prefix, &count) in frequent_prefixes {
        let sibling_count = prefix_histogram[&(prefix ^ 1)];
        assert_binomial_count(count.max(sibling_count), count + sibling_count, 0.7);
    }

    assert_matches_cdf(to_fractions(&generate_keys("clusters:bias=0.5", KEY_COUNT)), |fraction| fraction);
}

#[test]
fn outlier_count_is_exact() {
    let (regular_keys, outliers): (Vec<u64>, Vec<u64>) =
        generate_keys::<u64>("outliers", KEY_COUNT).iter().partition(|&&key| key < 1 << 40);
    assert_eq!(outliers.len(), 100);
    assert!(to_fractions(&outliers).all(|fraction| fraction >= 0.99));
    assert_matches_cdf(regular_keys.iter().map(|&key| key as f64), |value| value / 2f64.powi(40));
    // With fewer keys than `count`, every key is an outlier.
    assert!(generate_keys::<u8>("outliers", 10).iter().all(|&key| key >= 253));
}

#[test]
fn few_unique_and_constant_have_their_distinct_counts_for_every_key_type() {
    for key_type in KeyType::ALL {
        for (family, distinct_count) in [(Family::FewUnique, 16), (Family::Constant, 1)] {
            let keys = Distribution::from(family).generate_keys(key_type, 8000, 2).unwrap();
            let frequencies = list_frequencies((0..keys.len()).map(|index| keys.get_word(index)));
            assert_eq!(frequencies.len(), distinct_count, "{family} {key_type}");
            for frequency in frequencies {
                assert_binomial_count(frequency, keys.len(), 1.0 / distinct_count as f64);
            }
        }
    }
}

#[test]
fn deterministic_families_match_their_index_formulas() {
    let n = 29_469u128;
    let assert_matches_formula = |name, formula: &dyn Fn(u128) -> u128| {
        let keys = generate_keys::<u32>(name, n as usize);
        assert!(keys.into_iter().map(u128::from).eq((0..n).map(formula)), "{name}");
    };
    assert_matches_formula("root-dups", &|i| i % 171);
    assert_matches_formula("two-dups", &|i| (i * i + n / 2) % n);
    assert_matches_formula("eight-dups", &|i| (i.pow(8) + n / 2) % n);
    assert_eq!(generate_keys::<u32>("pipe-organ", 7), [0, 1, 2, 3, 2, 1, 0]);
}

#[test]
fn integer_values_are_offset_converted_and_saturated_for_the_key_type() {
    assert_eq!(generate_keys::<i8>("pipe-organ", 3), [-128, -127, -128]);
    assert_eq!(generate_keys::<f32>("pipe-organ", 3), [0.0, 1.0, 0.0]);
    assert_eq!(generate_keys::<u8>("pipe-organ", 1000)[254..258], [254, 255, 255, 255]);
    assert_eq!(generate_keys::<f16>("pipe-organ", 140_000)[70_000], f16::MAX);
}

#[test]
fn bucket_sorted_and_staggered_draw_from_their_slices() {
    let generate_slices =
        |name, key_count| generate_keys::<u32>(name, key_count).into_iter().map(|key| key as usize >> 24);
    assert!(generate_slices("bucket-sorted", 1 << 17).eq((0..1 << 17).map(|i| i / 2 % 256)));
    let odd_then_even_slices = (1..256).step_by(2).chain((0..256).step_by(2));
    assert!(generate_slices("staggered", 1024).eq(odd_then_even_slices.flat_map(|slice| [slice; 4])));

    let offsets_in_slice: Vec<u64> =
        generate_keys::<u64>("staggered", KEY_COUNT).iter().map(|key| key << 8).collect();
    assert_matches_cdf(to_fractions(&offsets_in_slice), |fraction| fraction);
}

#[test]
fn gaussian4_matches_the_irwin_hall_cdf() {
    let irwin_hall_cdf = |sum: f64| {
        let terms = [1.0, -4.0, 6.0, -4.0].into_iter().zip(0..);
        terms.map(|(coefficient, k)| coefficient * (sum - f64::from(k)).max(0.0).powi(4)).sum::<f64>() / 24.0
    };
    assert_matches_cdf(to_fractions(&generate_keys("gaussian4", KEY_COUNT)), |mean| {
        irwin_hall_cdf(4.0 * mean)
    });
}

#[test]
fn keys_depend_on_the_seed_and_not_on_the_thread_count() {
    let [serial_pool, parallel_pool] =
        [1, 3].map(|thread_count| rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap());
    let deterministic_families = [Family::RootDups, Family::TwoDups, Family::EightDups, Family::PipeOrgan];
    for family in Family::ALL {
        // 13,000 keys are four blocks.
        let generate_in_pool = |pool: &rayon::ThreadPool, seed| {
            pool.install(|| Distribution::from(family).generate_keys(KeyType::I32, 13_000, seed).unwrap())
        };
        let keys = generate_in_pool(&parallel_pool, 1);
        assert_eq!(keys, generate_in_pool(&serial_pool, 1), "{family}");
        let is_seed_ignored = keys == generate_in_pool(&parallel_pool, 2);
        assert_eq!(is_seed_ignored, deterministic_families.contains(&family), "{family}");
    }
}

#[test]
fn short_inputs_have_no_nans_for_every_key_type_and_extreme_parameter() {
    let extreme_sweeps = [
        "lognormal:sigma=0.001/100",
        "mixture:modes=1",
        "clusters:bias=0/1",
        "few-unique:values=1/1e15",
        "outliers:count=0/1e15",
    ];
    let sweeps = Family::ALL.map(Family::name).into_iter().chain(extreme_sweeps);
    for distribution in sweeps.flat_map(|text| Distribution::parse_sweep(text).unwrap()) {
        for key_type in KeyType::ALL {
            for key_count in [0, 1, 2, 3, 300] {
                let keys = distribution.generate_keys(key_type, key_count, 0).unwrap();
                let non_nan_count = with_key_type!(key_type, K => {
                    keys.as_slice::<K>().iter().filter_map(|key| key.partial_cmp(key)).count()
                });
                assert_eq!(non_nan_count, key_count, "{distribution} {key_type}");
            }
        }
    }
}

#[test]
fn key_count_beyond_memory_is_rejected_with_the_required_and_available_sizes() {
    for distribution in Family::ALL.map(Distribution::from) {
        assert_refused(distribution.generate_keys(KeyType::U64, 1 << 47, 0), &["1.0 PiB", "available"]);
        assert_refused(distribution.generate_keys(KeyType::U64, usize::MAX, 0), &["EiB"]);
    }
}
