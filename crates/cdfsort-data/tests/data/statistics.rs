//! Shape statistics, the real-world columns, shuffling and resampling.

use crate::{assert_refused, generate_keys};
use cdfsort_data::{Key, KeyType, Keys, RealColumn, ShapeStatistics};

fn compute_statistics<K: Key>(keys: &[K]) -> ShapeStatistics {
    ShapeStatistics::from_keys(&Keys::from_slice(keys))
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

#[test]
fn estimated_statistics_match_their_theoretical_values() {
    // More than the sample of 2^19 keys, and more than one parallel chunk of 2^20.
    let key_count = 1_200_000;
    let exponential = compute_statistics(&generate_keys::<f64>("exponential", key_count));
    assert_near(exponential.distinct_share, 1.0, 0.03);
    assert_near(exponential.skew, 2.0, 0.05);
    assert_near(exponential.presortedness, 0.5, 0.01);

    let sorted = compute_statistics(&generate_keys::<f64>("sorted", key_count));
    assert_near(sorted.distance_from_uniform, 0.0, 0.003);
    assert_eq!(sorted.presortedness, 1.0);

    let few_unique = compute_statistics(&generate_keys::<f64>("few-unique:values=16", key_count));
    assert_near(few_unique.distinct_share * key_count as f64, 16.0, 1.1);
    assert_near(few_unique.top_share, 1.0 / 16.0, 0.002);

    assert_eq!(compute_statistics(&generate_keys::<f64>("reversed", 1000)).presortedness, 0.0);
}

#[test]
fn statistics_handle_extreme_non_finite_constant_and_empty_inputs() {
    let consecutive_large_keys: Vec<u64> = (0..1000).map(|i| (1 << 63) + i).collect();
    assert_near(compute_statistics(&consecutive_large_keys).distance_from_uniform, 0.0, 0.002);
    let extreme_keys = [f64::NAN, f64::MIN, 0.0, f64::MAX, f64::NEG_INFINITY];
    assert_near(compute_statistics(&extreme_keys).skew, 0.0, 1e-9);
    for keys in [&[f32::NAN][..], &[0.0, -0.0], &[3.0; 5]] {
        let statistics = compute_statistics(keys);
        assert_eq!((statistics.skew, statistics.distance_from_uniform), (0.0, 1.0));
    }
    assert_eq!(compute_statistics::<u8>(&[]), ShapeStatistics::default());
}

#[test]
fn real_columns_have_the_documented_type_length_and_distinct_count() {
    let summarize_column = |column: RealColumn| {
        let keys = column.read_keys().unwrap();
        let distinct_count = (ShapeStatistics::from_keys(&keys).distinct_share * keys.len() as f64).round();
        (keys.key_type(), keys.len(), distinct_count)
    };
    let actual: Vec<_> = RealColumn::all().into_iter().map(summarize_column).collect();
    let expected = [
        (KeyType::U32, 336_776, 127_328.0),
        (KeyType::F64, 327_346, 577.0),
        (KeyType::F64, 234_908, 220_373.0),
        (KeyType::U64, 234_908, 234_799.0),
    ];
    assert_eq!(actual, expected);
}

#[test]
fn shuffling_is_a_random_permutation() {
    let sorted_keys = generate_keys::<i16>("sorted", 10_000);
    let mut keys = Keys::from_slice(&sorted_keys);
    keys.shuffle(1);
    assert_near(ShapeStatistics::from_keys(&keys).presortedness, 0.5, 0.02);
    keys.as_mut_slice::<i16>().sort_unstable();
    assert_eq!(keys.as_slice::<i16>(), sorted_keys);
}

#[test]
fn resampling_preserves_the_values_and_their_frequencies() {
    let resampled = Keys::from_slice(&[5u8, 9, 9, 9]).resample(40_000, 1).unwrap();
    assert!(resampled.as_slice::<u8>().iter().all(|key| [5, 9].contains(key)));
    assert_near(ShapeStatistics::from_keys(&resampled).top_share, 0.75, 0.01);
    assert_refused(Keys::from_slice::<u8>(&[]).resample(1, 1), &["no keys"]);
}
