//! The fewest and smallest cases that reach every kernel and recovery path, for compute-sanitizer.

use crate::{
    case::{Case, FANOUT_4, OVERFLOWING_BUCKETS, SMALL_CAPACITIES, SMALL_WITH_OVERFLOWS},
    conformance::assert_counting_saves_leaves,
    fixture::{Fixture, Target, lock_gpu_shared, run_on_gpu},
    inputs::{Pattern, generate_dense_words},
    models::BadModel,
    routes::check_gather_overflow,
};
use cdfsort::{KeyType, LeafSort, Model, Order, Payload, Shrink};

const WIDE_KEY_TYPES: [KeyType; 2] = [KeyType::F32, KeyType::U64];

#[test]
#[ignore = "needs a GPU"]
fn narrow_keys() {
    run_on_gpu(|fixture| {
        for key in [KeyType::I8, KeyType::F16] {
            for payload in Payload::ALL {
                fixture.check(&Case::new(Pattern::HalfOneValue, key, 9_001).with_payload(payload));
            }
        }
        fixture.check(&Case::new(Pattern::ManyDuplicates, KeyType::U16, (1 << 18) + 1));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn every_record_at_full_capacity() {
    run_on_gpu(|fixture| {
        for key in WIDE_KEY_TYPES {
            for (payload, pattern) in
                Payload::ALL.into_iter().zip([Pattern::HalfOneValue, Pattern::SparseBits].repeat(2))
            {
                fixture.check(&Case::new(pattern, key, 700).with_payload(payload));
                fixture.check(
                    &Case::new(pattern, key, 33_001)
                        .with_payload(payload)
                        .with_options(|options| options.order(Order::Descending)),
                );
            }
            fixture.check(&Case::new(Pattern::Uniform, key, 33_000));
            let sparse =
                generate_dense_words(9, 20_000, usize::MAX).iter().map(|value| value * 0x0123_4567).collect();
            fixture.check(&Case::from_words("few values", key, sparse).with_payload(Payload::Value32));
            fixture.check(&Case::new(Pattern::Outliers, key, 2_000));
            fixture.check(
                &Case::new(Pattern::Uniform, key, 7_000)
                    .with_options(|options| options.leaf_sort(LeafSort::Network)),
            );
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gather_pass() {
    run_on_gpu(|fixture| {
        for (key, payload) in WIDE_KEY_TYPES.repeat(2).into_iter().zip(Payload::ALL) {
            assert_eq!(
                fixture.check(&Case::new(Pattern::HalfOneValue, key, 40_001).with_payload(payload)).passes,
                1
            );
        }
        check_gather_overflow(fixture, KeyType::U32, Payload::Value32, 40_001);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn more_leaves_than_multiprocessors() {
    let shrink = Shrink { leaf_capacity: Some(128), ..Shrink::default() };
    run_on_gpu(|fixture| {
        for (key, payload) in
            WIDE_KEY_TYPES.into_iter().cycle().zip([Payload::None, Payload::Index, Payload::Value32])
        {
            let case = Case::new(Pattern::SparseBits, key, 17_000).with_payload(payload);
            assert!(fixture.check(&case.with_options(|options| options.shrink(shrink))).leaves > 200);
        }
        // Four buckets make this `argsort` use indexed records.
        let case = Case::new(Pattern::SparseBits, KeyType::U64, 17_000).with_payload(Payload::Index);
        fixture.check(&case.with_options(|options| options.shrink(Shrink { max_fanout: Some(4), ..shrink })));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn dense_buckets() {
    run_on_gpu(|fixture| {
        for (key, value_count, frequent_key_period) in
            [(KeyType::U32, 500, 99), (KeyType::U64, 80_000, 99), (KeyType::U32, 130_000, 300)]
        {
            let case = Case::from_words(
                "dense keys",
                key,
                generate_dense_words(value_count, 110_000, frequent_key_period),
            );
            let case = case.with_options(|options| options.shrink(FANOUT_4).shared_memory_limit(64 << 10));
            if frequent_key_period == 99 {
                assert_counting_saves_leaves(fixture, &case);
            } else {
                // The frequent key overflows its counter, so its bucket is not counted.
                fixture.check(&case);
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn every_search() {
    run_on_gpu(|fixture| {
        for (model, key) in Model::variants().into_iter().zip(WIDE_KEY_TYPES.into_iter().cycle()) {
            fixture.check(
                &Case::new(Pattern::LogUniform, key, 400)
                    .with_options(|options| options.model(model).shrink(SMALL_CAPACITIES)),
            );
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn every_recovery_path() {
    run_on_gpu(|fixture| {
        for (key, payload) in WIDE_KEY_TYPES.into_iter().zip([Payload::Value32, Payload::None]) {
            let case = |len| Case::new(Pattern::HalfOneValue, key, len).with_payload(payload);
            assert!(
                fixture
                    .check(&case(20_000).with_options(|options| options.shrink(OVERFLOWING_BUCKETS)))
                    .overflows
                    > 0
            );
            assert!(
                fixture.check(&case(900).with_options(|options| options.shrink(SMALL_WITH_OVERFLOWS))).passes
                    > 1
            );
            assert!(
                fixture
                    .check(&case(900).with_options(|options| {
                        options.shrink(SMALL_CAPACITIES).model(Model::new(BadModel::Constant))
                    }))
                    .rescued_keys
                    > 0
            );
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn host_copies() {
    let _gpu = lock_gpu_shared();
    Fixture::new(Target::GpuHost)
        .check(&Case::new(Pattern::Uniform, KeyType::U32, 1_000).with_payload(Payload::Index));
}
