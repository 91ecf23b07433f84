//! Compatibility with stored format 1.
//!
//! `fixtures/format-1` is a run on an H100, reduced to four units of work. It must never be regenerated: it
//! stands for the runs that users have already stored.

use std::{fs, path::Path};

use cdfsort_report::{
    store::{Bandwidth, Case, CurvePoint, Input, ModelQuality, Row, Run, Stages, Store, Tables, Timing},
    write_report,
};
use tempfile::TempDir;

const FIXTURE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

fn copy_fixture() -> TempDir {
    let directory = TempDir::new().unwrap();
    for entry in fs::read_dir(FIXTURE_DIRECTORY).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), directory.path().join(entry.file_name())).unwrap();
    }
    directory
}

#[test]
fn manifest_loads_with_its_stored_values() {
    let manifest = Run::load(Path::new(FIXTURE_DIRECTORY)).unwrap().manifest;
    assert_eq!(manifest.finished.as_deref(), Some("2027-01-04T18:54:25Z"));
    assert_eq!(manifest.setup.gpu.as_deref(), Some("NVIDIA H100 80GB HBM3"));
    assert_eq!(manifest.input_hashes["zipf:s=0.99"]["u64 n=16777216 seed=1"], "ad1b33fe457a2f0b");
    // A field that is dropped, or renamed and so defaulted, would not survive serialisation.
    let json = fs::read(Path::new(FIXTURE_DIRECTORY).join("manifest.json")).unwrap();
    let expected: serde_json::Value = serde_json::from_slice(&json).unwrap();
    assert_eq!(serde_json::to_value(manifest).unwrap(), expected);
}

#[test]
fn every_table_loads_with_its_stored_values() {
    let Tables { runs, stages, models, inputs, curves, bandwidths } =
        Run::load(Path::new(FIXTURE_DIRECTORY)).unwrap().tables;
    let row_counts = [runs.len(), stages.len(), models.len(), inputs.len(), curves.len(), bandwidths.len()];
    assert_eq!(row_counts, [18, 3, 2, 2, 8, 2]);

    let case = Case {
        dataset: "zipf:s=0.99".into(),
        key: "u64".into(),
        n: 1 << 24,
        payload: "none".into(),
        order: "ascending".into(),
        backend: "gpu".into(),
        memory: "device".into(),
        contender: "cdfsort".into(),
        model: "tree".into(),
        leaf_sort: "guided".into(),
        threads: 16,
        seed: 1,
        section: "CDF variants".into(),
    };
    let expected_timing = Timing { rep: 2, seconds: 0.000392672, verified: true };
    assert_eq!(runs[2], Row { case: case.clone(), data: expected_timing });

    let expected_stages = Stages {
        train_seconds: 0.000074016,
        partition_seconds: 0.000195744,
        leaves_seconds: 0.000118592,
        transfer_seconds: 0.0,
        passes: 2,
        nodes: 56,
        knots: 354,
        overflowed_keys: 0,
        rescued_keys: 0,
        full_network_keys: 0,
    };
    assert_eq!(stages[0], Row { case: case.clone(), data: expected_stages });
    assert_eq!(stages[1].data.rescued_keys, 898_834);

    let expected_quality = ModelQuality {
        variant: "tree".into(),
        samples_per_bucket: 32,
        train_seconds: 0.000025233,
        bytes: 4144,
        knots: 225,
        predictions_per_second: 100_974_370.0,
        mean_rank_error: 0.002344362,
        max_rank_error: 0.008058712,
        ks_distance: 0.046875,
        largest_bucket_ratio: 13.820237,
        overflow_share: 0.0,
        full_network_share: 0.0,
        keys_per_second: 42_220_003_000.0,
    };
    assert_eq!(models[0], Row { case, data: expected_quality });

    let expected_input = Input {
        dataset: "zipf:s=0.99".into(),
        key: "u64".into(),
        n: 1 << 24,
        seed: 1,
        hash: "ad1b33fe457a2f0b".into(),
        suite: "standard".into(),
        family: "zipf".into(),
        parameter: "s".into(),
        value: Some(0.99),
        distinct_share: 0.20062302,
        skew: 3.4108458,
        uniform_distance: 0.76422524,
        presortedness: 0.50015306,
    };
    assert_eq!(inputs[0], expected_input);
    assert!(inputs[1].is_file() && inputs[1].value.is_none());

    let expected_point = CurvePoint {
        dataset: "zipf:s=0.99".into(),
        key: "u64".into(),
        n: 1 << 24,
        model: "linear".into(),
        x: 6.0,
        actual: 0.123542786,
        fitted: 2.9848889e-7,
    };
    assert_eq!(curves[4], expected_point);

    let expected_bandwidth = Bandwidth {
        backend: "gpu".into(),
        memory: "host".into(),
        threads: 16,
        bytes_per_second: 26_953_690_000.0,
    };
    assert_eq!(bandwidths[1], expected_bandwidth);
}

#[test]
fn run_can_be_resumed_and_reported() {
    let directory = copy_fixture();
    let setup = Run::load(directory.path()).unwrap().manifest.setup;
    assert!(
        Store::resume_or_create(directory.path(), setup).unwrap().has_unit("bandwidth gpu host threads=16")
    );

    // The median and the extremes of the six paired ratios on flight_times_uint32.npy.
    let summary = write_report(directory.path()).unwrap().summary;
    assert!(summary.contains("1.78 [1.63, 2.37]"), "{summary}");
    assert!(fs::read_to_string(directory.path().join("report.html")).unwrap().contains("CUB 3.0.1"));
}
