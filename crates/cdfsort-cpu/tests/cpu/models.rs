//! The output is exact with any model, including a user's fitter that returns invalid knots or panics.

use crate::checks::{
    SMALL_LIMITS, check_sort, check_stable_sorts, convert_to_bits, convert_to_keys, run_on_pool,
};
use crate::inputs::{compute_hash, generate_all_inputs, generate_input};
use cdfsort_cpu::CpuSorter;
use cdfsort_model::{Fit, Fitter, KeyType, Knot, Model, Search, Settings, Training};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

fn create_settings(model: Model) -> Settings {
    Settings { model, ..Settings::default() }
}

#[test]
fn every_variant_sorts() {
    let parameterised =
        ["tree:knots=0", "tree:knots=5", "tree:knots=255", "binary-search:knots=1023", "tree:sample=1"];
    let large_input = generate_input("hashed power law", KeyType::U64, 200_000);
    let stable_input = generate_input("hashed power law", KeyType::U64, 20_000);
    for model in Model::variants().into_iter().chain(parameterised.map(|name| name.parse().unwrap())) {
        let settings = create_settings(model);
        for input in generate_all_inputs(KeyType::F64, 20_000) {
            check_sort(&input, &settings);
        }
        for input in generate_all_inputs(KeyType::I32, 3000) {
            check_sort(&input, &Settings { shrink: SMALL_LIMITS, ..settings.clone() });
        }
        run_on_pool(3, &|| {
            assert!(check_sort(&large_input, &settings).iter().all(|report| report.nodes > 0))
        });
        check_stable_sorts(&stable_input, &settings);
    }
}

#[test]
fn the_three_tree_searches_give_equal_reports() {
    let input = generate_input("sparse bits", KeyType::U64, 60_000);
    let [shift_reports, compare_reports, binary_reports] = ["tree", "tree-compare", "binary-search"]
        .map(|name| check_sort(&input, &create_settings(name.parse().unwrap())));
    assert!(shift_reports.iter().all(|report| report.knots > 0));
    assert_eq!(shift_reports, compare_reports);
    assert_eq!(shift_reports, binary_reports);
}

/// A fitter that applies a function to the sample's empirical CDF.
#[derive(Debug)]
struct DistortedFitter(fn(f64) -> f64);

impl Fitter for DistortedFitter {
    fn name(&self) -> String {
        "distorted".into()
    }

    fn fit(&self, training: &Training) -> Fit {
        let create_knot = |&key| Knot::new(key, self.0(training.share_below(key)));
        Fit { knots: training.sample.iter().step_by(8).map(create_knot).collect(), search: Search::Binary }
    }
}

#[test]
fn constant_cdf_triggers_the_fallback() {
    let input = generate_input("uniform", KeyType::U64, 60_000);
    for report in check_sort(&input, &create_settings(Model::new(DistortedFitter(|_| 0.5)))) {
        assert!(report.passes <= 4 && report.rescued_keys > 50_000, "{report:?}");
    }
}

#[test]
fn decreasing_or_nan_cdf_takes_at_most_four_passes() {
    let input = generate_input("uniform", KeyType::U64, 60_000);
    for distort in [|fraction| 1.0 - fraction, |_| f64::NAN] {
        for report in check_sort(&input, &create_settings(Model::new(DistortedFitter(distort)))) {
            assert!(report.passes <= 4, "{report:?}");
        }
    }
}

/// A fitter that returns different unordered and out-of-range knots, and another search, on each call.
#[derive(Debug, Default)]
struct RandomFitter {
    next_seed: AtomicU64,
}

impl Fitter for RandomFitter {
    fn name(&self) -> String {
        "random".into()
    }

    fn fit(&self, training: &Training) -> Fit {
        let draw = || compute_hash(self.next_seed.fetch_add(1, Ordering::Relaxed));
        let draw_key =
            || [draw(), training.sample[draw() as usize % training.sample.len()]][draw() as usize % 2];
        let draw_fraction = || [f64::from_bits(draw()), draw() as f64 / u64::MAX as f64][draw() as usize % 2];
        let knot_count = [0, 1, 20, 3000][draw() as usize % 4];
        let searches = [
            Search::ShiftTree,
            Search::CompareTree,
            Search::Binary,
            Search::Radix { bits: draw() as u32 >> (draw() % 32) },
            Search::Direct { lo: draw_key(), hi: draw_key(), cells: (draw() >> (draw() % 64)) as usize },
        ];
        let knots = (0..knot_count).map(|_| Knot::new(draw_key(), draw_fraction())).collect();
        Fit { knots, search: searches[draw() as usize % searches.len()] }
    }
}

/// The partition passes store without bounds checks, so this case matters most under AddressSanitizer.
#[test]
fn nondeterministic_fitter_with_invalid_knots_sorts() {
    let settings = create_settings(Model::new(RandomFitter::default()));
    for input in generate_all_inputs(KeyType::F32, 10_000).chain(generate_all_inputs(KeyType::U64, 10_000)) {
        check_sort(&input, &settings);
    }
    run_on_pool(3, &|| {
        let reports = check_sort(&generate_input("hashed power law", KeyType::U64, 140_000), &settings);
        assert!(reports.iter().all(|report| report.nodes > 1));
    });
}

#[test]
fn fitter_panic_reaches_the_caller_and_loses_no_key() {
    let settings = create_settings(Model::new(DistortedFitter(|_| panic!("fitter panic"))));
    let input = generate_input("uniform", KeyType::F32, 140_000);
    let mut keys = convert_to_keys::<f32>(&input.bits);
    let mut values: Vec<usize> = (0..keys.len()).collect();
    let mut sorter = CpuSorter::new(settings.clone());

    let payload = catch_unwind(AssertUnwindSafe(|| sorter.sort_pairs(&mut keys, &mut values))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"fitter panic"));
    assert!(convert_to_bits(&keys) == input.bits && values.is_sorted());

    catch_unwind(AssertUnwindSafe(|| sorter.sort(&mut keys))).unwrap_err();
    assert!(convert_to_bits(&keys) == input.sort_reference(&settings).1);
}
