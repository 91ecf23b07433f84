//! End-to-end tests of the `cdfsort-lab` executable.

mod benchmark;
mod files;
mod gpu;
mod limits;
mod plugin;
mod study;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

use assert_cmd::assert::{Assert, OutputAssertExt};

/// A CSV row, by column name.
type Row = BTreeMap<String, String>;

/// A temporary working directory in which a test runs the executable.
struct CliFixture(TempDir);

impl CliFixture {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_file(&self, name: &str, text: &str) {
        std::fs::write(self.get_path(name), text).unwrap();
    }

    fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name)).unwrap()
    }

    /// The command for `arguments`, which are separated by single spaces.
    fn build_command(&self, arguments: &str) -> Command {
        // In a GPU bundle, the executable is not at the path where cargo built it.
        let executable = std::env::var_os("CDFSORT_LAB").unwrap_or(env!("CARGO_BIN_EXE_cdfsort-lab").into());
        let mut command = Command::new(executable);
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// The standard output and standard error of a command that must succeed.
    fn run_command(&self, arguments: &str) -> (String, String) {
        decode_output(self.build_command(arguments).assert().success())
    }

    /// Checks that a command fails without a panic, and that its standard error contains each of `expected_texts`.
    fn assert_fails(&self, arguments: &str, expected_texts: &[&str]) {
        let (_, stderr) = decode_output(self.build_command(arguments).assert().failure());
        assert!(!stderr.contains("panicked"), "{arguments}: {stderr}");
        for expected in expected_texts {
            assert!(stderr.contains(expected), "{arguments}: no `{expected}` in: {stderr}");
        }
    }

    fn read_rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.get_path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }
}

/// The standard output and standard error of a finished command.
fn decode_output(assert: Assert) -> (String, String) {
    let output = assert.get_output();
    [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned()).into()
}

/// The distinct values in a column, sorted.
fn get_distinct_values<'a>(rows: &'a [Row], column: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[column].as_str()).collect::<BTreeSet<_>>().into_iter().collect()
}
