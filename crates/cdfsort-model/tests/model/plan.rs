//! No `Shrink` produces limits that the back ends cannot run.

use cdfsort_model::plan::{Limits, MIN_FANOUT, Shrink};

const LIMITS: Limits = Limits {
    target_leaf_len: 3000,
    leaf_capacity: 9000,
    max_fanout: 512,
    max_sample_len: 1 << 14,
    capacity_percent: 100,
};

#[test]
fn shrink_never_raises_a_limit() {
    let shrink = Shrink {
        leaf_capacity: Some(usize::MAX),
        max_fanout: Some(usize::MAX),
        room_percent: Some(u32::MAX),
    };
    assert_eq!(LIMITS.apply_shrink(shrink), LIMITS);
    assert_eq!(LIMITS.apply_shrink(Shrink::default()), LIMITS);
}

#[test]
fn shrink_keeps_the_minimum_leaf_capacity_and_a_power_of_two_fanout() {
    for (requested, expected_leaf_capacity, expected_fanout) in
        [(0, 32, MIN_FANOUT), (7, 32, 4), (100, 100, 64)]
    {
        let shrink =
            Shrink { leaf_capacity: Some(requested), max_fanout: Some(requested), room_percent: None };
        let limits = LIMITS.apply_shrink(shrink);
        assert_eq!(limits.leaf_capacity, expected_leaf_capacity);
        assert_eq!(limits.target_leaf_len, expected_leaf_capacity / 2);
        assert_eq!(limits.max_fanout, expected_fanout);
    }
}
