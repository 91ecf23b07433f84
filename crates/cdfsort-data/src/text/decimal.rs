//! Decimal marks and thousands separators.

use crate::error::impl_named_option;

/// Apostrophes and no-break spaces, which separate thousands with either decimal mark.
const THOUSANDS_SEPARATORS: [char; 5] = ['\'', '\u{2019}', '\u{a0}', '\u{202f}', '\u{2009}'];

/// The decimal mark in a text. The other of the two, an apostrophe or a no-break space may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Decimal {
    /// The name that `--decimal` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Comma => "comma",
        }
    }

    /// Writes `cell` to `normalized` in Rust's number syntax. Returns false if its thousands separators are
    /// misplaced for this decimal mark.
    pub(super) fn normalize_number(self, cell: &str, normalized: &mut String) -> bool {
        let (decimal_mark, thousands_mark) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        normalized.clear();
        let mut group_digit_count = 0;
        let mut is_in_integer_part = true;
        let mut is_after_separator = false;
        for character in cell.chars() {
            match character {
                '0'..='9' => {
                    group_digit_count += 1;
                    normalized.push(character);
                }
                '-' | '\u{2212}' => normalized.push('-'),
                '+' => normalized.push(character),
                _ if character == thousands_mark || THOUSANDS_SEPARATORS.contains(&character) => {
                    let is_valid_group = if is_after_separator {
                        group_digit_count == 3
                    } else {
                        let has_leading_zero = normalized.trim_start_matches(['-', '+']).starts_with('0');
                        (1..=3).contains(&group_digit_count) && !has_leading_zero
                    };
                    if !is_in_integer_part || !is_valid_group {
                        return false;
                    }
                    group_digit_count = 0;
                    is_after_separator = true;
                }
                _ if is_after_separator && group_digit_count != 3 => return false,
                _ => {
                    is_in_integer_part = false;
                    is_after_separator = false;
                    normalized.push(if character == decimal_mark { '.' } else { character });
                }
            }
        }
        !is_after_separator || group_digit_count == 3
    }

    pub(super) fn can_parse(self, cell: &str) -> bool {
        let mut normalized = String::new();
        self.normalize_number(cell, &mut normalized) && normalized.parse::<f64>().is_ok()
    }
}

/// What a cell shows about a notation option `T`, such as the decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evidence<T> {
    /// The cell has the same value under every option (`12`), or has no value.
    Neutral,
    /// The cell has a different value under each option: `1,234`.
    Ambiguous,
    /// The cell is valid under one option only: `1,5`.
    Only(T),
}

pub(super) fn infer_decimal(cell: &str) -> Evidence<Decimal> {
    match (Decimal::Point.can_parse(cell), Decimal::Comma.can_parse(cell)) {
        (true, false) => Evidence::Only(Decimal::Point),
        (false, true) => Evidence::Only(Decimal::Comma),
        (true, true) if cell.contains(['.', ',']) => Evidence::Ambiguous,
        _ => Evidence::Neutral,
    }
}

/// Whether `cell` is a number with either decimal mark.
pub(super) fn is_number(cell: &str) -> bool {
    Decimal::Point.can_parse(cell) || Decimal::Comma.can_parse(cell)
}

impl_named_option!(Decimal, "decimal mark", [Decimal::Point, Decimal::Comma]);
