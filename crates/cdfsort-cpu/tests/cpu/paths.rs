//! Each special path is taken when it should be, as the report proves on every instruction set.

use crate::checks::{Input, SMALL_LIMITS, check_sort, check_stable_sorts, convert_to_keys, run_on_pool};
use crate::inputs::{compute_hash, generate_input};
use cdfsort_cpu::{CpuSorter, InstructionSet};
use cdfsort_model::{FloatOrder, KeyType, LeafSort, Order, Report, Settings, Stage, with_key_type};
use std::time::{Duration, Instant};

#[test]
fn monotone_inputs_need_no_model_and_no_leaf() {
    for (thread_count, len) in [(1, 10_000), (3, 140_001)] {
        run_on_pool(thread_count, &|| {
            for name in ["sorted", "reversed"] {
                for report in check_sort(&generate_input(name, KeyType::U64, len), &Settings::default()) {
                    assert_eq!((report.nodes, report.leaves), (0, 0), "{name}, {len} keys");
                }
            }
        });
    }
}

#[test]
fn dense_nodes_are_counted_without_leaves() {
    for (thread_count, len) in [(1, 20_000), (2, 131_072 + 2)] {
        run_on_pool(thread_count, &|| {
            // The sawtooth has consecutive values, and the other pattern values that are 128 apart.
            for (name, len) in [("sawtooth", len), ("dense", len.min(100_000))] {
                for report in check_sort(&generate_input(name, KeyType::U32, len), &Settings::default()) {
                    assert_eq!((report.nodes, report.knots, report.leaves), (1, 0, 0), "{name}, {len} keys");
                }
            }
        });
    }
}

/// Runs `check` on the report of each instruction set, for both key widths, on one thread and on three.
fn check_reports(name: &str, check: &(dyn Fn(&Report, u64) -> bool + Sync)) {
    for (thread_count, len) in [(1, 50_003), (3, 140_001)] {
        run_on_pool(thread_count, &|| {
            for key_type in [KeyType::I32, KeyType::F64] {
                let input = generate_input(name, key_type, len);
                for report in check_sort(&input, &Settings::default()) {
                    assert!(check(&report, len as u64), "{input}: {report:?}");
                }
            }
        });
    }
}

/// A partition pass would leave at least one leaf for every 256 keys, or need knots.
#[test]
fn frequent_keys_are_counted_without_knots() {
    // The first two are compared in registers where there are enough lanes, and the last is hashed.
    for name in ["all but one equal", "few values", "categories"] {
        check_reports(name, &|report, _| report.knots == 0 && report.leaves <= 1 && report.nodes <= 3);
    }
}

#[test]
fn a_dense_core_is_counted_and_only_its_outliers_are_sorted() {
    // The core has too many values for a hash table.
    check_reports("dense with outliers", &|report, _| {
        (report.nodes, report.knots, report.leaves) == (1, 0, 1)
    });
}

#[test]
fn nearly_sorted_inputs_sort_only_their_displaced_keys() {
    for name in ["almost sorted", "appended"] {
        check_reports(name, &|report, len| report.nodes <= 1 && report.leaves < len / 400);
    }
}

#[test]
fn argsort_sorts_only_the_keys_after_a_leading_run() {
    let len = 20_000;
    for key_type in [KeyType::U32, KeyType::I64] {
        for (name, expected_leaves) in [("sorted", 0), ("reversed", 0), ("two runs", 0), ("appended", 1)] {
            let input = generate_input(name, key_type, len);
            let report = with_key_type!(key_type, K => {
                CpuSorter::default().argsort(&convert_to_keys::<K>(&input.bits), &mut vec![0u64; len]).unwrap()
            });
            assert_eq!((report.nodes, report.leaves), (0, expected_leaves), "{input}");
        }
    }
}

/// NumPy's order ties keys that the kernels distinguish.
#[test]
fn leading_runs_keep_tied_zeros_and_nans_in_input_order() {
    let groups = [[-1.0, -1.0], [-0.0, 0.0], [2.0, 2.0], [f64::NAN, -f64::NAN]];
    let ascending: Vec<u64> = (0..400)
        .map(|index| groups[index as usize / 100][compute_hash(index) as usize % 2].to_bits())
        .collect();
    let descending: Vec<u64> = ascending.iter().rev().copied().collect();
    for order in [Order::Ascending, Order::Descending] {
        for bits in [[&ascending[..], &descending].concat(), [&descending[..], &ascending].concat()] {
            let settings = Settings { order, floats: FloatOrder::NumPy, ..Settings::default() };
            check_stable_sorts(&Input::new("runs of zeros and NaNs", KeyType::F64, bits), &settings);
        }
    }
}

#[test]
fn short_skewed_nodes_are_split_as_one_leaf_with_avx2() {
    let reports = check_sort(&generate_input("sparse bits", KeyType::U32, 12_000), &Settings::default());
    for (instruction_set, report) in InstructionSet::iter_available().zip(reports) {
        assert_eq!((report.nodes, report.leaves) == (0, 1), instruction_set.name() == "avx2", "{report:?}");
    }
}

#[test]
fn small_limits_cause_overflows_and_many_passes() {
    let settings = Settings { shrink: SMALL_LIMITS, ..Settings::default() };
    for report in check_sort(&generate_input("uniform", KeyType::U64, 50_000), &settings) {
        assert!(report.overflows > 0 && report.passes > 3, "{report:?}");
    }
}

#[test]
fn only_skewed_keys_get_knots() {
    let skewed = generate_input("heavy tail", KeyType::U64, 50_000);
    assert!(check_sort(&skewed, &Settings::default()).iter().all(|report| report.knots > 0));
    run_on_pool(4, &|| {
        let report =
            CpuSorter::default().sort(&mut generate_input("uniform", KeyType::U64, 1_000_000).bits).unwrap();
        // About 1% of the nodes fail the uniformity test by chance.
        assert!(report.nodes > 0 && report.knots <= report.nodes / 2, "{report:?}");
        assert_eq!((report.rescued_keys, report.full_network_keys), (0, 0));
        assert!(report.overflows <= report.nodes / 50, "{report:?}");
    });
}

#[test]
fn only_the_network_leaf_sort_takes_the_full_network() {
    // On every instruction set, this is a single leaf that is longer than a window.
    let input = generate_input("uniform", KeyType::U64, 250);
    for (leaf_sort, expected) in [(LeafSort::Network, (1, 250)), (LeafSort::Guided, (0, 0))] {
        for report in check_sort(&input, &Settings { leaf_sort, ..Settings::default() }) {
            assert_eq!((report.full_network_leaves, report.full_network_keys), expected, "{leaf_sort}");
        }
    }
}

#[test]
fn stages_are_timed_on_request_and_sum_to_at_most_the_elapsed_time() {
    let input = generate_input("uniform", KeyType::U64, 1_000_000);
    run_on_pool(4, &|| {
        let mut sorter = CpuSorter::default();
        assert_eq!(sorter.sort(&mut input.bits.clone()).unwrap().stage_times, [Duration::ZERO; 4]);

        sorter.set_settings(Settings { time_stages: true, ..Settings::default() });
        let mut keys = input.bits.clone();
        let start = Instant::now();
        let report = sorter.sort(&mut keys).unwrap();
        assert!(report.stage_times.iter().sum::<Duration>() <= start.elapsed());
        for stage in [Stage::Train, Stage::Partition, Stage::Leaves] {
            assert!(!report.time(stage).is_zero(), "{stage:?}");
        }
    });
}
