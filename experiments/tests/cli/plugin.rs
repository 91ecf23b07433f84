use crate::{CliFixture, decode_output, get_distinct_values};
use assert_cmd::assert::OutputAssertExt;
use std::process::Command;

const PLUGIN_SOURCE: &str = include_str!("../fixtures/plugin.c");
const OPTIONS: &str = "--n 300 --reps 1 --backend cpu --contenders std";

/// Compiles `source` with each of `defines` to the library `file_name`.
fn compile_plugin(lab: &CliFixture, source: &str, file_name: &str, defines: &[&str]) {
    lab.write_file("cdfsort_plugin.h", include_str!("../../plugins/cdfsort_plugin.h"));
    lab.write_file("plugin.c", source);
    let mut command = Command::new("cc");
    command.current_dir(lab.get_path("")).args(["-shared", "-fPIC", "plugin.c", "-o", file_name]);
    command.args(defines.iter().map(|define| format!("-D{define}"))).assert().success();
}

/// The distinct values of `column` in the rows of `contender` in the directory `run`.
fn read_contender_column(lab: &CliFixture, contender: &str, column: &str) -> Vec<String> {
    let mut rows = lab.read_rows("run/runs.csv");
    rows.retain(|row| row["contender"] == contender);
    get_distinct_values(&rows, column).into_iter().map(String::from).collect()
}

#[test]
fn plugin_is_timed_on_the_sorts_that_it_declares() {
    let lab = CliFixture::new();
    compile_plugin(&lab, PLUGIN_SOURCE, "tiny.so", &[]);
    let (_, notes) = lab.run_command(&format!(
        "--dist normal {OPTIONS} --plugin tiny.so --key i16,u32,u64,f32 --payload none,index,u64 --descending --out run"
    ));
    assert!(notes.contains("tiny is unavailable: it has no u32 sort"), "{notes}");
    let rows = lab.read_rows("run/runs.csv");
    assert_eq!(rows.iter().filter(|row| row["contender"] == "tiny").count(), 4 * 3 - 1);
    assert!(lab.read_file("run/manifest.json").contains(r#""tiny": "1.2 (file hash "#));
    assert!(lab.read_file("run/report.html").contains("It runs on at most 2 threads."));
}

#[test]
fn plugin_is_skipped_for_undeclared_orders_and_nans() {
    let lab = CliFixture::new();
    compile_plugin(&lab, PLUGIN_SOURCE, "tiny.so", &["ORDERS=CDFSORT_ASCENDING"]);
    lab.write_file("nan.txt", "1.5\nnan\n-2\n");
    let options = "--reps 1 --backend cpu --contenders cub-radix --key f32 --plugin tiny.so";
    lab.assert_fails(&format!("--dist normal --n 9 --descending {options}"), &["it has no descending sort"]);
    lab.assert_fails(&format!("--input nan.txt {options}"), &["tiny is unavailable", "NaN"]);
}

#[test]
fn plugin_is_verified_against_its_declared_float_order() {
    let lab = CliFixture::new();
    // The fault swaps the two zeros into the order +0, -0.
    let fault = "FAULT=((uint32_t *)keys)[0] = 0, ((uint32_t *)keys)[1] = 1u << 31";
    lab.write_file("zeros.txt", "1.5\n0.0\n-0.0\n");
    let command = "--input zeros.txt --key f32 --reps 1 --backend cpu --contenders std --plugin tiny.so";
    compile_plugin(&lab, PLUGIN_SOURCE, "tiny.so", &[fault, "HAS_TOTAL_ORDER=1"]);
    lab.assert_fails(command, &["tiny", "out of order"]);
    compile_plugin(&lab, PLUGIN_SOURCE, "tiny.so", &[fault]);
    lab.run_command(command);
}

#[test]
fn wrong_output_or_error_code_ends_the_run() {
    let lab = CliFixture::new();
    let cases = [
        ("FAULT=((uint64_t *)keys)[0] = 0", "--payload none", "the keys do not match the input"),
        ("FAULT=((uint64_t *)keys)[0] = -1", "--payload u64", "records do not match the input"),
        ("FAULT=return 40 + thread_count", "--threads 1", "error code 41"),
        ("FAULT=return 40 + thread_count", "--threads 3", "error code 42"),
    ];
    for (fault, option, expected_text) in cases {
        compile_plugin(&lab, PLUGIN_SOURCE, "tiny.so", &[fault]);
        lab.assert_fails(
            &format!("--dist uniform {OPTIONS} --plugin tiny.so {option}"),
            &["tiny", expected_text],
        );
    }
}

#[test]
fn invalid_plugin_is_rejected_before_anything_is_written() {
    let lab = CliFixture::new();
    let command = format!("--dist uniform {OPTIONS} --plugin tiny.so");
    lab.assert_fails(&command, &["cannot load the plugin tiny.so", "No such file"]);
    lab.write_file("tiny.so", "text");
    lab.assert_fails(&command, &["cannot load the plugin tiny.so"]);
    let cases = [
        ("cdfsort_get_plugin=other_symbol", "does not export `cdfsort_get_plugin`"),
        ("ABI_VERSION=2", "`abi_version` is 2"),
        ("NAME=0", "`name` is NULL"),
        ("NAME=\"=1,2\"", "must be an ASCII letter"),
        ("NAME=\"cdfsort\"", "as another contender is"),
    ];
    for (define, expected_text) in cases {
        compile_plugin(&lab, PLUGIN_SOURCE, "tiny.so", &[define]);
        lab.assert_fails(&command, &["tiny.so", expected_text]);
    }
    compile_plugin(&lab, PLUGIN_SOURCE, "tiny.so", &[]);
    compile_plugin(&lab, PLUGIN_SOURCE, "other.so", &["HAS_TOTAL_ORDER=1"]);
    lab.assert_fails(&format!("{command} --plugin other.so"), &["other.so", "as another contender is"]);
    lab.assert_fails(&format!("{command} --limit tinny=100"), &["invalid limit", "tinny"]);
    assert!(!lab.get_path("results").exists());
}

#[test]
fn study_resumes_only_with_the_same_plugin() {
    let lab = CliFixture::new();
    std::fs::create_dir(lab.get_path("study")).unwrap();
    compile_plugin(&lab, PLUGIN_SOURCE, "study/tiny.so", &[]);
    let section = "dist = 'uniform'\nn = [100, 200]\nreps = 1\ncontenders = 'std'\nplugin = 'tiny.so'";
    lab.write_file("study/s.toml", &format!("backend = 'cpu'\n[[section]]\n{section}\nlimit = 'tiny=100'"));
    let command = "study study/s.toml --out run";
    lab.run_command(command);
    assert_eq!(read_contender_column(&lab, "tiny", "n"), ["100"]);
    assert!(lab.run_command(command).1.contains("Resuming: 2 of 2"));
    compile_plugin(&lab, PLUGIN_SOURCE, "study/tiny.so", &["HAS_TOTAL_ORDER=1"]);
    lab.assert_fails(command, &["peer versions"]);
}

#[test]
fn plugin_in_the_manual_sorts() {
    let lab = CliFixture::new();
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/extending.md")).unwrap();
    let source = manual.split_once("```c\n").unwrap().1.split_once("```").unwrap().0;
    compile_plugin(&lab, source, "qsort.so", &[]);
    lab.run_command(&format!("--dist uniform {OPTIONS} --plugin qsort.so --out run"));
    assert_eq!(read_contender_column(&lab, "qsort", "verified"), ["true"]);
}

#[test]
fn absent_library_or_compiler_is_reported_with_the_remedy() {
    let lab = CliFixture::new();
    let cases = [
        ("ips4o", ("CXX", "./absent"), "cannot run ./absent"),
        ("ips4o", ("CDFSORT_IPS4O_DIR", "."), "CDFSORT_IPS4O_DIR is "),
        ("learned-sort", ("CXX", "c++"), "learned_sort.h was not found; set CDFSORT_LEARNED_SORT_DIR"),
    ];
    for (contender, (variable, value), reason) in cases {
        let mut command =
            lab.build_command(&format!("--dist uniform --n 9 --backend cpu --contenders {contender}"));
        command.env_remove("CDFSORT_IPS4O_DIR").env_remove("CDFSORT_LEARNED_SORT_DIR").env(variable, value);
        let (_, notes) = decode_output(command.assert().failure());
        assert!(notes.contains(&format!("{contender} is unavailable: {reason}")), "{notes}");
    }
}

#[test]
fn adapter_is_cached_and_a_study_resumes_only_with_the_same_headers() {
    /// The one function of LearnedSort that its adapter calls.
    const MOCK_HEADER: &str = "#include <algorithm>\n\
        namespace learned_sort { template <class I> void sort(I begin, I end) { std::sort(begin, end); } }\n";
    let lab = CliFixture::new();
    lab.write_file("learned_sort.h", MOCK_HEADER);
    let section = "dist = 'uniform'\nn = 100\nreps = 1\nkey = ['f16', 'f64']\ncontenders = 'learned-sort'";
    lab.write_file("study.toml", &format!("backend = 'cpu'\n[[section]]\n{section}\n"));
    let run_study = || {
        let mut command = lab.build_command("study study.toml --out run");
        command.env("CDFSORT_LEARNED_SORT_DIR", ".").env("CDFSORT_CACHE_DIR", "cache").assert()
    };
    let (_, notes) = decode_output(run_study().success());
    assert!(notes.contains("Compiling learned-sort") && notes.contains("it has no f16 sort"), "{notes}");
    assert_eq!(read_contender_column(&lab, "learned-sort", "key"), ["f64"]);
    assert!(lab.read_file("run/manifest.json").contains("learned_sort.h (source hash "));

    let (_, notes) = decode_output(run_study().success());
    assert!(notes.contains("Resuming") && !notes.contains("Compiling"), "{notes}");
    lab.write_file("learned_sort.h", &MOCK_HEADER.replace("std::sort", "std::stable_sort"));
    assert!(decode_output(run_study().failure()).1.contains("peer versions"));
}
