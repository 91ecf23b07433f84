use super::{Model, Octaves};
use itertools::Itertools;
use std::collections::HashMap;
use std::{fs, path::Path, process::ExitCode};

/// Runs the command `arguments` into `output_directory`, and returns each model's mean rank error.
fn measure_rank_errors(arguments: &[&str], output_directory: &Path) -> HashMap<String, f64> {
    let output_option = ["--out", output_directory.to_str().unwrap()];
    let arguments = [&["compare_model"], arguments, &output_option].concat();
    assert_eq!(experiments::run_cli(arguments, vec![Model::new(Octaves)]), ExitCode::SUCCESS);
    let rows = csv::Reader::from_path(output_directory.join("models.csv")).unwrap().into_deserialize();
    rows.map(Result::unwrap)
        .map(|row: HashMap<String, String>| (row["model"].clone(), row["mean_rank_error"].parse().unwrap()))
        .collect()
}

/// One test, because calls of `run_cli` must not overlap.
#[test]
fn custom_model_joins_comparisons_and_studies() {
    let directory = tempfile::tempdir().unwrap();
    let run_directory = directory.path().join("models");
    let command = "models --dist lognormal:sigma=2 --n 2e4 --samples 8 --reps 1 --backend cpu";
    let errors = measure_rank_errors(&Vec::from_iter(command.split(' ')), &run_directory);
    assert!(10.0 * errors["octaves"] < errors["linear"], "{errors:?}");
    assert!(errors.contains_key("octaves:sample=8"), "{errors:?}");
    let read_file = |name| fs::read_to_string(run_directory.join(name)).unwrap();
    assert!(read_file("report.html").contains("octaves:sample=8"));
    assert!(read_file("manifest.json").contains("octaves (executable hash "));

    let study_path = directory.path().join("study.toml");
    let section = "dist = 'normal'\nn = 2e4\nreps = 1\nmodel-quality = true\nmodel = 'octaves:sample=4/16'";
    fs::write(&study_path, format!("backend = 'cpu'\n[[section]]\n{section}")).unwrap();
    let errors =
        measure_rank_errors(&["study", study_path.to_str().unwrap()], &directory.path().join("study"));
    assert_eq!(errors.keys().sorted().collect_vec(), ["octaves:sample=16", "octaves:sample=4"]);
}
