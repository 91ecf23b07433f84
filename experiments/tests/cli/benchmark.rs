use crate::{CliFixture, get_distinct_values};
use assert_cmd::assert::OutputAssertExt;

#[test]
fn sweep_writes_rows_and_a_reproducible_report() {
    let fixture = CliFixture::new();
    let (table, _) = fixture.run_command(
        "--dist zipf --n 3000 --reps 3 --backend cpu --contenders cdfsort,std --stages --out run",
    );
    assert!(table.contains("zipf:s=0.99") && table.contains("partition"), "{table}");
    let rows = fixture.read_rows("run/runs.csv");
    for column in
        "dataset,key,n,payload,order,backend,memory,contender,model,threads,seed,rep,seconds".split(',')
    {
        assert!(rows[0].contains_key(column), "{column}");
    }
    assert!(get_distinct_values(&rows, "dataset").len() >= 5);
    assert_eq!(rows.len(), get_distinct_values(&rows, "dataset").len() * 2 * 3);
    assert_eq!(
        (get_distinct_values(&rows, "verified"), get_distinct_values(&rows, "backend")),
        (vec!["true"], vec!["cpu"])
    );

    let report = fixture.read_file("run/report.html");
    std::fs::remove_file(fixture.get_path("run/report.html")).unwrap();
    fixture.run_command("report run");
    assert!(fixture.read_file("run/report.html") == report);
    fixture.run_command("compare run run");
    fixture.assert_fails("--dist uniform --n 10 --backend cpu --out run", &["run"]);
    assert_eq!(fixture.read_rows("run/runs.csv"), rows);
}

#[test]
fn option_lists_are_crossed_and_unavailable_peers_are_reported() {
    let fixture = CliFixture::new();
    let (_, notes) = fixture.run_command(
        "--dist uniform --n 500 --key f16,i64 --payload none,index,u32,u64 --descending --reps 1 --backend cpu \
         --contenders cdfsort,rdst,cub-radix --model tree,pgm:epsilon=8,sample=64 --out run",
    );
    assert!(notes.contains("cub-radix is unavailable") && notes.contains("no f16 sort"), "{notes}");
    let rows = fixture.read_rows("run/runs.csv");
    assert_eq!(rows.len(), 2 * 4 * 3 - 1);
    assert_eq!(get_distinct_values(&rows, "model"), ["", "pgm:epsilon=8,sample=64", "tree"]);
    assert_eq!(get_distinct_values(&rows, "order"), ["descending"]);
}

#[test]
fn cpu_fallback_prints_one_line() {
    let fixture = CliFixture::new();
    let run_without_gpu =
        |arguments| fixture.build_command(arguments).env("CUDA_VISIBLE_DEVICES", "").assert();
    let (_, notes) = crate::decode_output(
        run_without_gpu("--dist uniform --n 100 --reps 1 --contenders cdfsort").success(),
    );
    assert!(notes.starts_with("No usable GPU") && notes.lines().count() == 1, "{notes}");
    assert_eq!(std::fs::read_dir(fixture.get_path("results")).unwrap().count(), 1);
    run_without_gpu("--dist uniform --n 100 --backend gpu").failure();
}

#[test]
fn models_writes_a_row_for_each_model_and_sample_size() {
    let fixture = CliFixture::new();
    fixture.run_command("models --dist lognormal:sigma=2 --n 2e4 --model tree,linear --samples 2,8 --reps 1 --backend cpu --out run");
    let rows = fixture.read_rows("run/models.csv");
    let expected_names =
        ["linear", "linear:sample=2", "linear:sample=8", "tree", "tree:sample=2", "tree:sample=8"];
    assert_eq!((rows.len(), get_distinct_values(&rows, "model")), (6, expected_names.into()));
    let get_rank_error = |model: &str| -> f64 {
        rows.iter().find(|row| row["model"] == model).unwrap()["mean_rank_error"].parse().unwrap()
    };
    assert!(10.0 * get_rank_error("tree") < get_rank_error("linear"));
    assert_eq!(get_distinct_values(&fixture.read_rows("run/curves.csv"), "model"), ["linear", "tree"]);
}

#[test]
fn invalid_options_list_the_valid_values_and_write_nothing() {
    let fixture = CliFixture::new();
    fixture.assert_fails("--dist zpif", &["zipf", "uniform"]);
    fixture.assert_fails("--suite stndard", &["standard", "classic"]);
    fixture.assert_fails("--dist zipf --key u128", &["u64", "bf16"]);
    fixture.assert_fails("--dist zipf --model tre", &["tree", "radix-spline"]);
    fixture.assert_fails("--dist zipf --contenders cub", &["cub-radix", "voracious"]);
    fixture.assert_fails("--dist zipf --n many", &["2^28"]);
    fixture.assert_fails("--dist zipf --n 0 --backend cpu", &["0 keys"]);
    fixture.assert_fails("--dist zipf --reps 0", &["from 1"]);
    fixture.assert_fails("--dist zipf --n 2^44 --backend cpu", &["TiB"]);
    fixture.assert_fails("--dist zipf --backend cpu --contenders cub-radix", &["none of the contenders"]);
    fixture.assert_fails("--n 100 --backend cpu", &["no input"]);
    fixture.assert_fails("--input missing.npy --backend cpu", &["missing.npy"]);
    assert!(!fixture.get_path("results").exists());
}

#[test]
fn help_lists_the_distributions_and_models() {
    let (help, _) = CliFixture::new().run_command("--help");
    for expected in ["pipe-organ", "few-unique:values=", "radix-spline", "epsilon", "Examples:"] {
        assert!(help.contains(expected), "no `{expected}` in: {help}");
    }
}
