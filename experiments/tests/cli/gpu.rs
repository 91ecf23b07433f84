use crate::{CliFixture, get_distinct_values};

const CROSSED_OPTIONS: &str =
    "--backend gpu --key u32,f64 --payload none,index,u32 --memory device,host --n 1,20011 --reps 1";

#[test]
#[ignore = "needs a GPU"]
fn cdfsort_runs_from_device_and_host_memory() {
    let fixture = CliFixture::new();
    fixture.run_command(&format!(
        "--dist normal {CROSSED_OPTIONS} --contenders cdfsort,bitonic-global --descending --out run"
    ));
    let rows = fixture.read_rows("run/runs.csv");
    assert_eq!(rows.len(), 2 * 2 * 2 * (3 + 1));
    assert_eq!(
        (get_distinct_values(&rows, "backend"), get_distinct_values(&rows, "memory")),
        (vec!["gpu"], vec!["device", "host"])
    );
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn cub_runs_from_device_and_host_memory() {
    let fixture = CliFixture::new();
    let peers = "--contenders cub-radix,cub-merge,cub-used-bits";
    let (_, notes) =
        fixture.run_command(&format!("--dist normal,root-dups {CROSSED_OPTIONS} {peers} --out run"));
    assert_eq!(notes, "");
    assert_eq!(fixture.read_rows("run/runs.csv").len(), 2 * 2 * 3 * 2 * 2 * 3);
    let manifest = fixture.read_file("run/manifest.json");
    assert!(manifest.contains("\"CUB\": ") && manifest.contains("\"nvcc\": "), "{manifest}");
}

#[test]
#[ignore = "needs a GPU"]
fn model_comparison_partitions_a_short_input() {
    let fixture = CliFixture::new();
    for (models, expected_passes) in [("tree", "0"), ("tree,tree-compare", "1")] {
        let options = "--backend gpu --dist normal --n 29468 --contenders cdfsort --reps 1";
        fixture.run_command(&format!("{options} --model {models} --out run{expected_passes}"));
        assert_eq!(
            get_distinct_values(&fixture.read_rows(&format!("run{expected_passes}/stages.csv")), "passes"),
            [expected_passes]
        );
    }
}
