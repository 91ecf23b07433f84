//! Seeded properties of the text reader. Every data row reaches the output or is named in an error, an explicit option
//! overrides detection, and a file is never overwritten on a guess about its format.

use crate::{encode_utf16, read_bytes, sort_bytes};
use cdfsort_data::{Error, OutputContent};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const COLUMN_NAMES: [&str; 3] = ["name", "v", "note"];
/// Cells for the other columns: labels, missing values, numbers, names from the header and quoted separators.
const OTHER_CELLS: [&str; 12] =
    ["Al", "b c", "", "", "NA", "7", "2024", "v", "name", "\"x,y;z\"", "\"two\nlines\"", "\"a \"\"b\"\"\""];

#[derive(Clone, Debug)]
enum KeyCell {
    Number(i8),
    Missing(&'static str),
    Invalid(&'static str),
}

#[derive(Clone, Debug)]
struct Table {
    title: &'static str,
    has_header: bool,
    separator: (&'static str, &'static str),
    terminator: &'static str,
    key_index: usize,
    rows: Vec<(KeyCell, [&'static str; 3])>,
}

impl Table {
    fn format_preamble(&self) -> String {
        if !self.has_header {
            return String::new();
        }
        format!("{}{}{}", self.title, COLUMN_NAMES.join(self.separator.1), self.terminator)
    }

    fn format_row(&self, (key, other_cells): &(KeyCell, [&str; 3])) -> String {
        let mut cells = other_cells.map(str::to_owned);
        cells[self.key_index] = match key {
            KeyCell::Number(number) => number.to_string(),
            KeyCell::Missing(text) | KeyCell::Invalid(text) => (*text).to_owned(),
        };
        cells.join(self.separator.1) + self.terminator
    }

    fn format_text(&self) -> String {
        self.format_preamble() + &self.rows.iter().map(|row| self.format_row(row)).collect::<String>()
    }

    /// Returns the expected output: stable by key, then missing keys, then rows with only empty cells.
    fn format_sorted_text(&self) -> String {
        let mut sorted = self.clone();
        sorted.rows.sort_by_key(|row| match row.0 {
            KeyCell::Number(number) => (0, number),
            _ if self.format_row(row).replace(self.separator.1, "").trim().is_empty() => (2, 0),
            _ => (1, 0),
        });
        sorted.format_text()
    }

    /// Returns the line of the first invalid key.
    fn find_invalid_line(&self) -> Option<usize> {
        let row_count = self.rows.iter().position(|row| matches!(row.0, KeyCell::Invalid(_)))?;
        let rows_above = Self { rows: self.rows[..row_count].to_vec(), ..self.clone() };
        Some(rows_above.format_text().matches('\n').count() + 1)
    }
}

fn generate_table() -> impl Strategy<Value = Table> {
    let key_cell = prop_oneof![
        12 => (-9i8..9).prop_map(KeyCell::Number),
        4 => select(&["", "NA", "null"]).prop_map(KeyCell::Missing),
        1 => select(&["unknown", "12x", "v"]).prop_map(KeyCell::Invalid),
    ];
    let rows = prop::collection::vec((key_cell, prop::array::uniform3(select(&OTHER_CELLS))), 1..7);
    let title = select(&["", "", "Sales report\n", "Sales\n\n", "# exported\n"]);
    let separator = select(&[("comma", ","), ("semicolon", ";"), ("tab", "\t"), ("pipe", "|")]);
    (title, any::<bool>(), separator, select(&["\n", "\r\n"]), 0..3usize, rows)
        .prop_map(|(title, has_header, separator, terminator, key_index, rows)| Table {
            title,
            has_header,
            separator,
            terminator,
            key_index,
            rows,
        })
        .prop_filter("a table has a number", |table| {
            table.rows.iter().any(|row| matches!(row.0, KeyCell::Number(_)))
        })
}

fn sort_in_place(name: &str, bytes: impl AsRef<[u8]>, arguments: &str) -> Result<String, Error> {
    sort_bytes(name, bytes, arguments, name, OutputContent::Rows)
        .map(|output| String::from_utf8(output).unwrap())
}

fn get_error_line(error: &Error) -> Option<usize> {
    match error {
        Error::File { cause, .. } => get_error_line(cause),
        Error::Line { line, .. } => Some(*line),
        _ => None,
    }
}

fn configure_cases(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(configure_cases(300))]

    #[test]
    fn every_data_row_is_sorted_or_named_in_an_error(table in generate_table(), selects_by_name: bool) {
        let arguments = match (table.has_header, selects_by_name) {
            (true, true) => format!("--column {}", COLUMN_NAMES[table.key_index]),
            _ => format!("--column {}", table.key_index + 1),
        };
        // Without a header, a first row that consists of labels cannot be distinguished from one.
        prop_assume!(table.has_header || !matches!(table.rows[0].0, KeyCell::Invalid(_)));
        match sort_in_place("t.csv", table.format_text(), &arguments) {
            Ok(output) => {
                prop_assert_eq!(table.find_invalid_line(), None);
                prop_assert_eq!(output, table.format_sorted_text());
            }
            Err(error) => {
                prop_assert!(get_error_line(&error).is_some(), "{}", error);
                prop_assert!(!table.has_header || table.find_invalid_line().is_some(), "{}", error);
            }
        }
    }

    #[test]
    fn explicit_options_leave_only_invalid_keys_as_errors(table in generate_table()) {
        let arguments = format!(
            "--column {} --header {} --separator {} --skip-lines {}",
            table.key_index + 1,
            if table.has_header { "yes" } else { "no" },
            table.separator.0,
            if table.has_header { table.title.lines().count() } else { 0 },
        );
        let actual = sort_in_place("t.csv", table.format_text(), &arguments).map_err(|error| get_error_line(&error));
        let expected = table.find_invalid_line().map_or(Ok(table.format_sorted_text()), |line| Err(Some(line)));
        prop_assert_eq!(actual, expected);
    }

    #[test]
    fn text_under_any_name_is_sorted_as_text_or_left_unchanged(
        table in generate_table(),
        name in select(&["t.dat", "t.raw", "t.bin", "t", "t.sosd", "t.npy"]),
        is_utf16: bool,
    ) {
        let table = Table { has_header: true, ..table };
        let text = table.format_text();
        let bytes = if is_utf16 { encode_utf16(&format!("\u{feff}{text}")) } else { text.into_bytes() };
        let arguments = format!("--key i8 --column {}", COLUMN_NAMES[table.key_index]);
        // `sort_bytes` checks that the file is unchanged after an error.
        if let Ok(output) = sort_in_place(name, bytes, &arguments) {
            prop_assert_eq!(output.trim_start_matches('\u{feff}'), table.format_sorted_text());
        }
    }
}

proptest! {
    #![proptest_config(configure_cases(2000))]

    #[test]
    fn arbitrary_text_gives_rows_or_an_error_that_names_the_file(
        text in "([0-9]{1,4}|[-+.e,;/:\t\"\n\r a#é\u{feff}]|\n|,){0,30}",
        arguments in "(--column [12a] )?(--header (yes|no) )?(--skip-lines 1)?",
    ) {
        match read_bytes("keys.csv", &text, &arguments) {
            Ok(column) => prop_assert!(column.row_count() > 0),
            Err(error) => prop_assert!(error.to_string().contains("keys.csv")),
        }
    }
}
