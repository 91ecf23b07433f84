use cdfsort_report::{Comparison, Error, Result, compare_runs, store::Tables};

use crate::synthetic::{add_timings, build_case, store_run};

/// Each of `runs` is a key type, cdfsort's time and a peer's time.
fn compare_timings(runs: [(&str, f64, f64); 2]) -> Result<Comparison> {
    let [before, after] = runs.map(|(key, cdfsort_seconds, peer_seconds)| {
        let mut tables = Tables::default();
        add_timings(&mut tables, &build_case("uniform", key, 1000, "cdfsort"), cdfsort_seconds);
        add_timings(&mut tables, &build_case("uniform", key, 1000, "cub-radix"), peer_seconds);
        store_run(tables)
    });
    compare_runs(before.path(), after.path())
}

#[test]
fn only_a_significant_slowdown_of_cdfsort_is_a_regression() {
    for (cdfsort_seconds, peer_seconds, is_regression, expected_text) in [
        (2.0, 1.0, true, "0.50 [0.50, 0.50]  slower"),
        (0.5, 1.0, false, "1 faster"),
        (1.03, 1.0, false, "1 unchanged"),
        (1.0, 2.0, false, "other sorts changed in 1 case"),
    ] {
        let comparison =
            compare_timings([("u64", 1.0, 1.0), ("u64", cdfsort_seconds, peer_seconds)]).unwrap();
        assert_eq!(comparison.has_regression(), is_regression, "{comparison}");
        assert!(comparison.to_string().contains(expected_text), "{comparison}");
    }
}

#[test]
fn runs_without_a_common_measurement_are_an_error() {
    assert!(matches!(
        compare_timings([("u64", 1.0, 1.0), ("u32", 1.0, 1.0)]),
        Err(Error::NoCommonMeasurement)
    ));
}
