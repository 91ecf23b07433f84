use crate::{CliFixture, Row};
use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

const SEED_COUNT: usize = 100;
/// Two contenders with two repetitions each.
const ROWS_PER_CASE: usize = 4;
/// The header of runs.csv and the rows of two cases.
const COMMITTED_LINE_COUNT: usize = 1 + 2 * ROWS_PER_CASE;

#[test]
fn killed_study_resumes_without_lost_or_duplicated_rows() {
    let lab = CliFixture::new();
    let seeds = Vec::from_iter(1..=SEED_COUNT);
    let section =
        format!("dist = 'uniform'\nn = 1e3\nseed = {seeds:?}\nreps = 2\ncontenders = ['cdfsort', 'std']");
    lab.write_file("study.toml", &format!("backend = 'cpu'\n[[section]]\n{section}\n"));
    let command = "study study.toml --out run";
    let expected_row_count = ROWS_PER_CASE * SEED_COUNT;

    let mut child = lab.build_command(command).stdout(Stdio::null()).spawn().unwrap();
    let read_runs_csv = || std::fs::read_to_string(lab.get_path("run/runs.csv")).unwrap_or_default();
    let deadline = Instant::now() + Duration::from_secs(120);
    // A row of the third case proves that the first two cases are committed.
    while read_runs_csv().lines().count() <= COMMITTED_LINE_COUNT && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let csv_after_kill = read_runs_csv();
    assert!(csv_after_kill.lines().count() <= expected_row_count, "the study finished before the kill");

    let (_, stderr) = lab.run_command(command);
    assert!(stderr.contains("Resuming"), "{stderr}");
    let committed_lines = csv_after_kill.lines().take(COMMITTED_LINE_COUNT);
    assert!(read_runs_csv().lines().take(COMMITTED_LINE_COUNT).eq(committed_lines));
    let rows = lab.read_rows("run/runs.csv");
    let get_row_id = |row: &Row| ["seed", "contender", "rep"].map(|column| row[column].clone());
    assert_eq!(rows.len(), expected_row_count);
    assert_eq!(rows.iter().map(get_row_id).collect::<BTreeSet<_>>().len(), expected_row_count);

    lab.write_file("study.toml", "backend = 'cpu'\n[[section]]\ndist = 'normal'\nn = 100");
    lab.assert_fails(command, &["study file"]);
    assert_eq!(lab.read_rows("run/runs.csv"), rows);
}

/// Runs a study of `keys.npy`, which holds 200 u32 keys, and returns the command that resumes it.
fn run_key_file_study(lab: &CliFixture, section_options: &str) -> &'static str {
    let section = format!("input = 'keys.npy'\nreps = 1\ncontenders = 'std'\n{section_options}");
    lab.write_file("study.toml", &format!("backend = 'cpu'\n[[section]]\n{section}\n"));
    lab.run_command("gen --dist uniform --key u32 --n 200 --seed 1 --output keys.npy");
    let command = "study study.toml --out run";
    lab.run_command(command);
    command
}

#[test]
fn resume_is_rejected_after_a_key_file_changes() {
    for section_options in ["", "shuffle = true\nseed = [1, 2]", "resample = true\nn = 400"] {
        let lab = CliFixture::new();
        let command = run_key_file_study(&lab, section_options);
        let read_run =
            || ["run/runs.csv", "run/manifest.json", "run/report.html"].map(|name| lab.read_file(name));
        let expected_files = read_run();
        let other_content = "--key u32 --n 200 --seed 2";
        let other_length = "--key u32 --n 500 --seed 1";
        let other_type = "--key i32 --n 200 --seed 1";
        for options in [other_content, other_length, other_type] {
            lab.run_command(&format!("gen --dist uniform {options} --output keys.npy"));
            lab.assert_fails(command, &["cannot resume", "keys.npy", "has changed"]);
            assert!(read_run() == expected_files, "{options}");
        }

        lab.run_command("gen --dist uniform --key u32 --n 200 --seed 1 --output keys.npy");
        let (_, stderr) = lab.run_command(command);
        assert!(stderr.contains("Resuming"), "{stderr}");
    }
}

#[test]
fn study_and_report_preserve_an_edited_chapter() {
    let lab = CliFixture::new();
    let study_command = run_key_file_study(&lab, "");
    let generated = lab.read_file("run/chapter.tex");
    let edited = generated.replace("Summary", "Overview");
    lab.write_file("run/chapter.tex", &edited);
    for command in [study_command, "report run"] {
        let (_, stderr) = lab.run_command(command);
        assert!(stderr.contains("has been edited") && stderr.contains("chapter-new-1.tex"), "{stderr}");
        assert_eq!(lab.read_file("run/chapter.tex"), edited);
        assert_eq!(lab.read_file("run/chapter-new-1.tex"), generated);
        std::fs::remove_file(lab.get_path("run/chapter-new-1.tex")).unwrap();
    }
}

#[test]
fn invalid_study_is_rejected_with_a_line_number_before_it_runs() {
    let lab = CliFixture::new();
    let cases = [
        ("dist = 'zpif'", "line 6", "zipf"),
        ("dist = 'zipf'\nkey = [\n'u32',\n'u33']", "line 9", "u64"),
        ("dist = 'zipf'\ncontenders = 'sdt'", "line 7", "rayon"),
        ("dist = 'zipf'\nrepetitions = 3", "line 7", "reps"),
        ("dist = 'zipf'\nreps = 0", "line 7", "from 1"),
        ("dist = []", "line 6", "empty"),
        ("dist = 'zipf", "line 6", "string"),
        ("input = 'missing.npy'", "line 5", "missing.npy"),
        ("n = 100", "line 5", "no input"),
        ("dist = 'zipf'\nn = '2^44'", "line 5", "TiB"),
    ];
    for (section, expected_line, expected_text) in cases {
        lab.write_file(
            "study.toml",
            &format!("backend = 'cpu'\n[[section]]\ndist = 'uniform'\n\n[[section]]\n{section}\n"),
        );
        lab.assert_fails("study study.toml --out run", &["study.toml", expected_line, expected_text]);
        assert!(!lab.get_path("run").exists());
    }
}
