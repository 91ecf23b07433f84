//! The `sort` and `gen` commands, and `--input`.

use crate::{CliFixture, get_distinct_values};
use std::fs::{self, File};
use std::io::Read;
use std::process::Stdio;

/// Written by pyarrow, in two row groups. Its columns are `id` (int64 with a null), `pickup` (microsecond timestamps
/// in UTC, with two nulls) and `zone` (a dictionary of strings).
const TRIPS_PARQUET: &[u8] = include_bytes!("../fixtures/trips.parquet");

fn parse_numbers(text: &str) -> Vec<i64> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn generated_keys_are_sorted_in_place() {
    let lab = CliFixture::new();
    for file in ["keys.npy", "keys.txt"] {
        lab.run_command(&format!("gen --dist normal --n 5e3 --key i32 --output {file}"));
    }
    lab.run_command("sort keys.npy --output keys.npy --descending --model rmi --threads 1");
    lab.run_command("sort keys.npy --output sorted.txt");
    let mut expected = parse_numbers(&lab.read_file("keys.txt"));
    expected.sort();
    assert_eq!(expected.len(), 5000);
    assert_eq!(parse_numbers(&lab.read_file("sorted.txt")), expected);
}

#[test]
fn text_sorted_in_place_keeps_its_rows_as_written() {
    let lab = CliFixture::new();
    for (options, input, expected) in [
        ("--backend cpu", "zip\n10115\n01067", "zip\n01067\n10115\n"),
        ("--key f16", "2.00001\n\n1e0\n", "1e0\n2.00001\n"),
        (
            "--column fare --descending",
            "\u{feff}All trips\r\n\r\nto;fare\r\n\"a\r\nb\";2,50\r\nc;7\r\nd;2,5\r\n",
            "\u{feff}All trips\r\n\r\nto;fare\r\nc;7\r\n\"a\r\nb\";2,50\r\nd;2,5\r\n",
        ),
    ] {
        lab.write_file("rows.csv", input);
        lab.run_command(&format!("sort rows.csv --output ./rows.csv {options}"));
        assert_eq!(lab.read_file("rows.csv"), expected);
    }
    lab.assert_fails("sort rows.csv --output rows.csv --output-format npy", &["would replace the text"]);
}

#[test]
fn argsort_is_stable_and_keeps_its_input() {
    let lab = CliFixture::new();
    lab.write_file("table.csv", "name,size\na,4\nb,6\nc,6\nd,4\n");
    lab.run_command("sort table.csv --column size --argsort --output ascending.txt");
    lab.run_command("sort table.csv --column 2 --argsort --descending --output descending.txt");
    assert_eq!(parse_numbers(&lab.read_file("ascending.txt")), [0, 3, 1, 2]);
    assert_eq!(parse_numbers(&lab.read_file("descending.txt")), [1, 2, 0, 3]);
    lab.assert_fails("sort ascending.txt --argsort --output ./ascending.txt", &["would replace the keys"]);
}

#[test]
fn input_files_are_shuffled_or_resampled_only_on_request() {
    let lab = CliFixture::new();
    lab.run_command("gen --dist sorted --n 1000 --key u32 --output ids.npy");
    let run_benchmark = |options: &str, out: &str| {
        let common_options = "--input ids.npy --backend cpu --contenders cdfsort --reps 1";
        let (_, notes) = lab.run_command(&format!("{common_options} {options} --out {out}"));
        (notes, lab.read_rows(&format!("{out}/runs.csv")))
    };
    let (notes, rows) = run_benchmark("--n 500,2000", "plain");
    assert!(notes.contains("already sorted") && notes.contains("--shuffle") && notes.contains("--resample"));
    assert_eq!(
        (get_distinct_values(&rows, "dataset"), get_distinct_values(&rows, "n")),
        (vec!["ids.npy"], vec!["1000", "500"])
    );
    let (notes, rows) = run_benchmark("--n 1000,2000 --shuffle --resample", "grown");
    assert_eq!(notes, "");
    assert_eq!(get_distinct_values(&rows, "dataset"), ["ids.npy (resampled)", "ids.npy (shuffled)"]);
}

#[test]
fn missing_values_come_last_in_both_directions() {
    let lab = CliFixture::new();
    lab.write_file("ages.csv", "id,age\n1,22\n2,\n3,NA\n4,7\n");
    for (options, expected) in [
        ("--column age", "id,age\n4,7\n1,22\n2,\n3,NA\n"),
        ("--column age --descending", "id,age\n1,22\n4,7\n2,\n3,NA\n"),
        ("--column age --descending --keys-only", "22\n7\nNA\nNA\n"),
    ] {
        let (output, notes) = lab.run_command(&format!("sort ages.csv --output - {options}"));
        assert_eq!(output, expected);
        assert!(notes.contains("Missing values come last, in input order; found 2."), "{notes}");
    }
}

#[test]
fn a_parquet_timestamp_column_with_nulls_is_sorted_and_benchmarked() {
    let lab = CliFixture::new();
    fs::write(lab.get_path("trips.parquet"), TRIPS_PARQUET).unwrap();
    let (indices, _) = lab.run_command("sort trips.parquet --column pickup --argsort --output -");
    assert_eq!(parse_numbers(&indices), [2, 3, 0, 5, 1, 4]);

    lab.run_command("sort trips.parquet --column id --output sorted.parquet");
    let (indices, _) =
        lab.run_command("sort sorted.parquet --column pickup --argsort --descending --output -");
    assert_eq!(parse_numbers(&indices), [2, 4, 0, 5, 1, 3]);
    let (times, _) = lab.run_command("sort sorted.parquet --column pickup --output -");
    assert!(times.starts_with("1969-12-31T23:59:59.500Z\n2024-01-15T00:00:00Z\n"), "{times}");

    let (_, notes) = lab.run_command(
        "--input trips.parquet --column pickup --backend cpu --contenders cdfsort --reps 1 --out run",
    );
    assert!(notes.contains("Missing values are left out: 2 of 6 rows."), "{notes}");
    assert_eq!(get_distinct_values(&lab.read_rows("run/runs.csv"), "n"), ["4"]);
}

#[test]
fn a_dash_reads_standard_input() {
    let lab = CliFixture::new();
    let run_with_input = |line: &str, input_name: &str| {
        let output =
            lab.build_command(line).stdin(File::open(lab.get_path(input_name)).unwrap()).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    lab.write_file("days.csv", "day,v\n03/01/2004,1\n01/02/2004,2\n");
    lab.run_command("sort days.csv --column v --output days.csv.gz");
    let sorted = run_with_input("sort - --column day --date-order mdy --output -", "days.csv.gz");
    assert_eq!(sorted, (true, "day,v\n01/02/2004,2\n03/01/2004,1\n".to_owned()));
    assert!(!run_with_input("sort - --column v --argsort --output days.csv", "days.csv").0);

    let benchmark =
        "--input - --column day --date-order dmy --backend cpu --contenders cdfsort --reps 1 --out run";
    assert!(run_with_input(benchmark, "days.csv.gz").0);
    assert_eq!(get_distinct_values(&lab.read_rows("run/runs.csv"), "dataset"), ["stdin"]);
}

#[test]
fn a_closed_output_pipe_is_not_an_error() {
    let lab = CliFixture::new();
    lab.run_command("gen --dist uniform --n 5e4 --output keys.npy");
    for line in [
        "gen --dist uniform --n 5e4 --output -",
        "sort keys.npy --output -",
        "sort keys.npy --output - --output-format parquet",
    ] {
        let mut child =
            lab.build_command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn output_format_converts_the_separator_of_a_misnamed_table() {
    let lab = CliFixture::new();
    lab.write_file("tabs.csv", "name\tv\nb\t2\na\t1\n");
    lab.run_command("sort tabs.csv --output same.csv");
    assert_eq!(lab.read_file("same.csv"), "name\tv\na\t1\nb\t2\n");
    lab.run_command("sort tabs.csv --output commas.csv --output-format csv");
    assert_eq!(lab.read_file("commas.csv"), "name,v\na,1\nb,2\n");
}
