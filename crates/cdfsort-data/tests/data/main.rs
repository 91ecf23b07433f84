//! The crate's public behaviour, in one test binary.

mod binary_files;
mod columnar_files;
mod distributions;
mod parsing;
mod sorted_files;
mod statistics;
mod table_properties;
mod text_files;

use cdfsort_data::{Column, Distribution, Key, OutputContent, ReadOptions, Result, SortTask, with_key_type};
use std::fs;
use std::path::Path;

fn generate_keys<K: Key>(distribution: &str, n: usize) -> Vec<K> {
    distribution.parse::<Distribution>().unwrap().generate_keys(K::TYPE, n, 7).unwrap().as_slice().to_vec()
}

/// Parses command-line options such as `--column v --header yes`.
fn parse_options(arguments: &str) -> ReadOptions {
    let mut options = ReadOptions::default();
    for option in arguments.split("--").skip(1) {
        let (name, value) = option.trim().split_once(' ').unwrap();
        match name {
            "column" => options.column = Some(value.to_owned()),
            "date-order" => options.date_order = Some(value.parse().unwrap()),
            "decimal" => options.decimal = Some(value.parse().unwrap()),
            "format" => options.format = Some(value.parse().unwrap()),
            "header" => options.header = Some(value == "yes"),
            "key" => options.key = Some(value.parse().unwrap()),
            "separator" => options.separator = Some(value.parse().unwrap()),
            "skip-lines" => options.skip_lines = Some(value.parse().unwrap()),
            _ => panic!("unknown option {name}"),
        }
    }
    options
}

/// Reads the key column of a temporary file called `name`.
fn read_bytes(name: &str, bytes: impl AsRef<[u8]>, arguments: &str) -> Result<Column> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    fs::write(&path, bytes).unwrap();
    cdfsort_data::read_column(&path, &parse_options(arguments))
}

/// Sorts a temporary file called `input_name` into `output_name`, and returns the output. After an error, it checks
/// that the input is unchanged and is the only file in its directory.
fn sort_bytes(
    input_name: &str,
    bytes: impl AsRef<[u8]>,
    arguments: &str,
    output_name: &str,
    content: OutputContent,
) -> Result<Vec<u8>> {
    let directory = tempfile::tempdir().unwrap();
    let [input, output] = [input_name, output_name].map(|name| directory.path().join(name));
    fs::write(&input, &bytes).unwrap();
    sort_file(&input, &parse_options(arguments), &output, content).inspect_err(|_| {
        assert_eq!(fs::read(&input).unwrap(), bytes.as_ref());
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    })?;
    Ok(fs::read(output).unwrap())
}

/// Runs a [`SortTask`] with the standard library's stable sort.
fn sort_file(input: &Path, options: &ReadOptions, output: &Path, content: OutputContent) -> Result<()> {
    let mut task = SortTask::prepare(input, options, output, None, content)?;
    let (keys, permutation) = task.get_buffers();
    with_key_type!(keys.key_type(), K => {
        let keys = keys.as_mut_slice::<K>();
        match permutation {
            Some(permutation) => {
                permutation.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
                permutation.sort_by(|&a, &b| keys[a as usize].partial_cmp(&keys[b as usize]).unwrap());
            }
            None => keys.sort_by(|a, b| a.partial_cmp(b).unwrap()),
        }
    });
    task.write_output()
}

fn encode_utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn build_npy(descriptor: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// Asserts that `result` is an error whose message contains each of `expected_parts`.
#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, expected_parts: &[&str]) {
    let message = result.expect_err(expected_parts[0]).to_string();
    assert!(expected_parts.iter().all(|part| message.contains(part)), "{expected_parts:?} in: {message}");
}
