//! The key column of a file, and its selection by `--column`.

use crate::error::quote_text;
use crate::time::{NOT_A_TIME, TimeType};
use crate::{Error, Key, KeyType, Keys, Result};
use half::{bf16, f16};
use std::borrow::Cow;

/// The most column names that an error message lists.
const MAX_LISTED_COLUMNS: usize = 30;

/// The keys that a file holds, and the rows whose key is missing.
#[derive(Clone, Debug)]
pub struct Column {
    /// The keys that are not missing, in row order. Dates and times are `i64` tick counts.
    pub keys: Keys,
    /// The indices of the data rows whose key is missing, ascending.
    pub missing_rows: Vec<u64>,
    /// The column's name, if the file has names.
    pub name: Option<String>,
    /// Sentences for the user about how the file was interpreted, such as which lines were skipped.
    pub notes: Vec<String>,
    pub(crate) time_type: Option<TimeType>,
    /// Whether the keys are a decimal column's unscaled integers, which have its order but not its values.
    pub(crate) is_scaled_decimal: bool,
}

impl From<Keys> for Column {
    fn from(keys: Keys) -> Self {
        Self {
            keys,
            missing_rows: Vec::new(),
            name: None,
            notes: Vec::new(),
            time_type: None,
            is_scaled_decimal: false,
        }
    }
}

impl Column {
    /// The number of data rows, including those whose key is missing.
    pub fn row_count(&self) -> usize {
        self.keys.len() + self.missing_rows.len()
    }

    /// Builds a column from one value per row, without the rows for which `is_missing(row, word)` is true.
    pub(crate) fn from_nullable(mut values: Keys, is_missing: impl Fn(usize, u64) -> bool) -> Self {
        let mut missing_rows = Vec::new();
        for row in 0..values.len() {
            let word = values.get_word(row);
            // `Keys::truncate` requires the dropped keys to be zero.
            values.set_word(row, 0);
            if is_missing(row, word) {
                missing_rows.push(row as u64);
            } else {
                values.set_word(row - missing_rows.len(), word);
            }
        }
        values.truncate(values.len() - missing_rows.len());
        Self { missing_rows, ..values.into() }
    }

    /// Returns the keys, followed by one `fill_word` per missing row.
    pub(crate) fn pad_keys(&self, fill_word: u64) -> Result<Cow<'_, Keys>> {
        if self.missing_rows.is_empty() {
            return Ok(Cow::Borrowed(&self.keys));
        }
        let mut padded = Keys::zeroed(self.keys.key_type(), self.row_count())?;
        padded.as_bytes_mut()[..self.keys.as_bytes().len()].copy_from_slice(self.keys.as_bytes());
        (self.keys.len()..self.row_count()).for_each(|index| padded.set_word(index, fill_word));
        Ok(Cow::Owned(padded))
    }

    /// Returns the bits that stand for a missing key in a format without nulls: NaN or NaT.
    pub(crate) fn get_missing_word(&self) -> Result<u64> {
        Ok(match self.keys.key_type() {
            _ if self.time_type.is_some() => NOT_A_TIME.to_word(),
            KeyType::F16 => f16::NAN.to_word(),
            KeyType::Bf16 => bf16::NAN.to_word(),
            KeyType::F32 => f32::NAN.to_word(),
            KeyType::F64 => f64::NAN.to_word(),
            _ if self.missing_rows.is_empty() => 0,
            key_type => {
                return Err(Error::Unsuitable(format!(
                    "this format has no missing value for {key_type} keys, and the input has {}, first in data row \
                     {}; write text, Parquet or Arrow, or read a text file with --key f64 to store NaN",
                    self.missing_rows.len(),
                    self.missing_rows[0] + 1
                )));
            }
        })
    }
}

/// Checks `--key` against a file that records its key type.
pub(crate) fn check_key_type(actual: KeyType, requested: Option<KeyType>) -> Result<()> {
    match requested {
        Some(requested) if requested != actual => {
            Err(Error::Unsuitable(format!("it holds {actual} keys, not {requested}; leave out --key")))
        }
        _ => Ok(()),
    }
}

/// The parsed value of `--column`.
#[derive(Clone, Copy)]
pub(crate) enum ColumnSelector<'a> {
    /// The option was not given.
    Unspecified,
    Name(&'a str),
    /// A zero-based index. `alternative_name` is the option's text, unless it had the prefix `number=`.
    Index {
        index: usize,
        alternative_name: Option<&'a str>,
    },
}

impl<'a> ColumnSelector<'a> {
    /// Parses `option` for a table of `column_count` columns. A number that is out of range is a name: `2024`.
    pub(crate) fn parse(option: Option<&'a str>, column_count: usize) -> Self {
        let Some(text) = option.map(str::trim) else {
            return Self::Unspecified;
        };
        let (number, alternative_name) =
            text.strip_prefix("number=").map_or((text, Some(text)), |n| (n, None));
        match number.parse::<usize>() {
            Ok(number) if (1..=column_count).contains(&number) => {
                Self::Index { index: number - 1, alternative_name }
            }
            _ => Self::Name(text.strip_prefix("name=").unwrap_or(text)),
        }
    }

    /// Returns the index of the selected column, or an error message. `names` is empty if there is no header.
    /// Without `--column`, `candidates` must hold exactly one index.
    pub(crate) fn resolve_index(
        self,
        names: &[String],
        column_count: usize,
        candidates: &[usize],
    ) -> Result<usize, String> {
        let cause = match self {
            Self::Index { index, alternative_name: None } => return Ok(index),
            Self::Index { index, alternative_name: Some(name) } => {
                let named_columns = find_columns(names, name);
                if named_columns.is_empty() || named_columns.contains(&index) {
                    return Ok(index);
                }
                format!(
                    "{name} is both a column's name and another column's number, so give --column name={name} or \
                     --column number={name}"
                )
            }
            Self::Name(name) => match find_columns(names, name)[..] {
                [index] => return Ok(index),
                [] if names.iter().any(|name| name.contains('\u{fffd}')) => format!(
                    "there is no column {}, and the column names are not UTF-8, so save the file as UTF-8 or give \
                     --column a number",
                    quote_text(name)
                ),
                [] => format!("there is no column {}", quote_text(name)),
                _ => format!("several columns are called {}, so give --column a number", quote_text(name)),
            },
            Self::Unspecified => match candidates {
                [index] => return Ok(*index),
                _ if column_count == 1 => return Ok(0),
                _ => "choose a column with --column".to_owned(),
            },
        };
        Err(format!("{cause}; {}", describe_columns(names, column_count)))
    }
}

/// Returns the indices of the columns called `name`, ignoring case if none matches exactly.
pub(crate) fn find_columns(names: &[String], name: &str) -> Vec<usize> {
    let indices = 0..names.len();
    let exact_matches: Vec<usize> = indices.clone().filter(|&index| names[index] == name).collect();
    if !exact_matches.is_empty() {
        return exact_matches;
    }
    let lowercase_name = name.to_lowercase();
    let is_match = |&index: &usize| {
        let candidate = names[index].to_lowercase();
        // A text header's first name is stored without a leading `# `, which may be a comment marker.
        candidate == lowercase_name || (index == 0 && lowercase_name.strip_prefix("# ") == Some(&candidate))
    };
    indices.filter(is_match).collect()
}

fn describe_columns(names: &[String], column_count: usize) -> String {
    if names.is_empty() {
        return format!("the columns have no names, and are numbered from 1 to {column_count}");
    }
    let numbered_names = names.iter().take(MAX_LISTED_COLUMNS).zip(1..);
    let entries: Vec<String> =
        numbered_names.map(|(name, number)| format!("{number} {}", quote_text(name))).collect();
    let ellipsis = if names.len() > MAX_LISTED_COLUMNS { ", ..." } else { "" };
    format!("the columns are {}{ellipsis}", entries.join(", "))
}
