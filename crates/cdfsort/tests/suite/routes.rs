//! The GPU's routes at their usual capacities: each is taken at its lengths, finishes a typical input in its scheduled
//! launches, and leaves an adversarial input to recovery.

use crate::{
    case::Case,
    fixture::{Fixture, run_on_gpu},
    inputs::{Pattern, generate_adversarial_words, generate_words_against_fanout},
};
use cdfsort::{KeyType, Order, Payload, Report};

const WIDE_KEY_TYPES: [KeyType; 2] = [KeyType::U32, KeyType::U64];

/// Sorts keys that are adversarial to the sample of the gather pass, and checks that it overflowed.
pub fn check_gather_overflow(fixture: &mut Fixture, key: KeyType, payload: Payload, len: usize) -> Report {
    let bucket_count = fixture.check(&Case::new(Pattern::Uniform, key, len).with_payload(payload)).leaves;
    let words = generate_words_against_fanout(key, len, bucket_count);
    let report =
        fixture.check(&Case::from_words("against the gather pass", key, words).with_payload(payload));
    assert_eq!((report.overflows, report.recovered_keys), (1, len as u64), "{key}, {payload:?}: {report:?}");
    report
}

#[test]
#[ignore = "needs a GPU"]
fn gather_pass_divides_every_pattern_evenly() {
    run_on_gpu(|fixture| {
        for (i, &pattern) in Pattern::ALL.iter().enumerate() {
            for (j, key) in [KeyType::F32, KeyType::I64].into_iter().enumerate() {
                let case =
                    Case::new(pattern, key, 40_001 + 9_973 * i).with_payload(Payload::ALL[(i + j) % 4]);
                let order = [Order::Ascending, Order::Descending][i / 4 % 2];
                let report = fixture.check(&case.with_options(|options| options.order(order)));
                assert_eq!((report.passes, report.recovered_keys), (1, 0), "{pattern:?}, {key}: {report:?}");
                assert_eq!(report.leaves, report.knots + 1, "{pattern:?}, {key}: {report:?}");
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn sorts_lengths_at_route_thresholds() {
    run_on_gpu(|fixture| {
        for key in WIDE_KEY_TYPES {
            for (i, len) in
                [40_000, 40_001, 550_001, 1 << 20, 1_110_001, 1 << 21, (1 << 21) + 1].into_iter().enumerate()
            {
                for payload in [Payload::None, Payload::ALL[1 + i % 3]] {
                    let report =
                        fixture.check(&Case::new(Pattern::HalfOneValue, key, len).with_payload(payload));
                    assert_eq!(report.passes == 0, len == 40_000, "{len} {key}, {payload:?}: {report:?}");
                }
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn recovery_sorts_input_adversarial_to_the_gather_pass() {
    run_on_gpu(|fixture| {
        for key in WIDE_KEY_TYPES {
            for payload in Payload::ALL {
                let report = check_gather_overflow(fixture, key, payload, 300_001);
                assert!(report.passes <= 3, "{key}, {payload:?}: {report:?}");
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn recovery_sorts_input_adversarial_to_a_root_pass() {
    const LEN: usize = 5_000_001;
    run_on_gpu(|fixture| {
        for (key, payload) in WIDE_KEY_TYPES.repeat(2).into_iter().zip(Payload::ALL) {
            let words = generate_adversarial_words(key, LEN, 0);
            let report =
                fixture.check(&Case::from_words("against the root", key, words).with_payload(payload));
            assert!(report.recovered_keys > 0 && report.passes <= 4, "{key}, {payload:?}: {report:?}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn typical_inputs_leave_little_to_recovery() {
    use Pattern::*;
    const LEN: usize = 5_000_001;
    run_on_gpu(|fixture| {
        for (i, pattern) in
            [Uniform, Sorted, NarrowNormal, LogUniform, HalfOneValue, ManyDuplicates].into_iter().enumerate()
        {
            for (key, model) in
                [(KeyType::F32, "tree"), (KeyType::U64, "tree"), (KeyType::U32, "tree:knots=127")]
            {
                let case = Case::new(pattern, key, LEN).with_payload(Payload::ALL[i % 4]);
                let report =
                    fixture.check(&case.with_options(|options| options.model(model.parse().unwrap())));
                assert!(
                    report.passes == 2 && report.recovered_keys <= LEN as u64 / 100,
                    "{pattern:?}, {key}, {model}: {report:?}"
                );
            }
        }
    });
}
