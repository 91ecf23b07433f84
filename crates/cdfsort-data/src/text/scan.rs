//! Parsing every cell of the key column, and selecting the type that holds them all.

use super::cell::{CellKind, decode_cell, is_missing, trim_cell};
use super::datetime::{DateOrder, infer_date_order, parse_in_any_order, parse_temporal};
use super::decimal::{Decimal, Evidence, infer_decimal, is_number};
use super::layout::Layout;
use super::number::{CellError, NumberType, is_digits};
use super::records::{count_line_terminators, get_line_number, make_line_error};
use super::structure::{BlankRows, RowReader};
use crate::column::check_key_type;
use crate::error::quote_text;
use crate::time::{NOT_A_TIME, TimeKind, TimeType, get_unit_nanoseconds};
use crate::{Column, Error, KeyType, Keys, ReadOptions, Result, check_memory};
use std::ops::Range;

/// The units that a temporal column is tried in, from the coarsest.
const TIME_UNITS: [&str; 5] = ["D", "s", "ms", "us", "ns"];
/// The last line at which an error suggests that the row may be the header.
const MAX_HINTED_HEADER_LINE: usize = 20;

/// The result of a pass over all rows.
pub(super) struct Scan {
    pub column: Column,
    /// The byte range of each data row, if they were requested.
    pub row_ranges: Vec<Range<usize>>,
    pub blank_rows: BlankRows,
}

/// Why a pass failed. If `cell_error` is set, a pass with another type may succeed.
struct ScanError {
    cell_error: Option<CellError>,
    error: Error,
}

impl From<Error> for ScanError {
    fn from(error: Error) -> Self {
        Self { cell_error: None, error }
    }
}

fn get_cell_error(result: &Result<Scan, ScanError>) -> Option<CellError> {
    result.as_ref().err().and_then(|error| error.cell_error)
}

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    layout: &'a Layout,
    options: &'a ReadOptions,
    keeps_row_ranges: bool,
    max_row_count: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(
        text: &'a [u8],
        layout: &'a Layout,
        options: &'a ReadOptions,
        keeps_row_ranges: bool,
    ) -> Self {
        Self { text, layout, options, keeps_row_ranges, max_row_count: count_line_terminators(text) + 1 }
    }

    /// Reads the column as times if its first value is one, and otherwise as numbers.
    pub(super) fn scan(&self) -> Result<Scan> {
        let first_value = self.find_in_cells(|_, cell| {
            (!is_missing(cell) && !is_nan(cell)).then(|| parse_in_any_order(cell))
        })?;
        let result = match (first_value.flatten(), self.options.key) {
            (Some(time), _) => self.scan_times(time.kind),
            (None, Some(key_type)) => self.scan_numbers(NumberType::Key(key_type)),
            (None, None) => self.scan_numbers_of_any_type(),
        };
        result.map_err(|failure| failure.error)
    }

    /// Reads integers if all cells are plain digits, and otherwise floats, unless those would round an integer.
    fn scan_numbers_of_any_type(&self) -> Result<Scan, ScanError> {
        let as_digits = self.scan_integers(NumberType::Digits);
        let find_float =
            |_, cell: &str| (cell.contains(['.', ',', 'e', 'E']) && is_number(cell)).then_some(());
        match get_cell_error(&as_digits) {
            Some(CellError::NotInteger) => {}
            Some(CellError::OutOfRange) if self.find_in_cells(find_float)?.is_some() => {}
            _ => return as_digits,
        }
        let as_floats = self.scan_numbers(NumberType::ExactFloat);
        if get_cell_error(&as_floats) == Some(CellError::WouldRound) {
            self.scan_integers(NumberType::Key).or(as_floats)
        } else {
            as_floats
        }
    }

    fn scan_integers(&self, make_type: fn(KeyType) -> NumberType) -> Result<Scan, ScanError> {
        let as_signed = self.scan_numbers(make_type(KeyType::I64));
        if get_cell_error(&as_signed) == Some(CellError::OutOfRange) {
            self.scan_numbers(make_type(KeyType::U64))
        } else {
            as_signed
        }
    }

    fn scan_numbers(&self, number_type: NumberType) -> Result<Scan, ScanError> {
        // Inferred at the first cell that depends on it, so that a column of integers needs no extra pass.
        let mut decimal = self.options.decimal;
        let mut normalized = String::new();
        self.scan_rows(number_type.key_type(), |offset, cell| {
            let mark = match decimal {
                Some(mark) => mark,
                None if is_digits(cell) => Decimal::Point,
                None => *decimal.insert(self.infer_column_decimal()?),
            };
            let mut word =
                if mark == Decimal::Point { number_type.parse_word(cell) } else { Err(CellError::Invalid) };
            if word == Err(CellError::Invalid) && mark.normalize_number(cell, &mut normalized) {
                word = number_type.parse_word(&normalized);
            }
            match word {
                Ok(word) => Ok(Some(word)),
                Err(_) if is_missing(cell) => Ok(None),
                // An integer type has no NaN.
                Err(CellError::OutOfRange) if is_nan(cell) => Ok(None),
                Err(error) => Err(self.make_error(
                    error,
                    offset,
                    cell,
                    describe_number_error(error, cell, number_type, mark),
                )),
            }
        })
    }

    /// Reads times in the coarsest unit that holds them all exactly.
    fn scan_times(&self, kind: TimeKind) -> Result<Scan, ScanError> {
        check_key_type(KeyType::I64, self.options.key)?;
        let mut order = self.options.date_order;
        // A time of day is never stored in days, even if every value is midnight.
        let mut unit_index = usize::from(kind == TimeKind::TimeOfDay);
        loop {
            let result = self.scan_times_in_unit(kind, TIME_UNITS[unit_index], &mut order);
            if get_cell_error(&result) != Some(CellError::NotInteger) {
                return result;
            }
            unit_index += 1;
        }
    }

    fn scan_times_in_unit(
        &self,
        kind: TimeKind,
        unit: &str,
        order: &mut Option<DateOrder>,
    ) -> Result<Scan, ScanError> {
        let unit_nanoseconds = get_unit_nanoseconds(unit).expect("TIME_UNITS have fixed lengths");
        let mut offset_count = 0;
        let mut scan = self.scan_rows(KeyType::I64, |offset, cell| {
            let mut time = parse_temporal(cell, *order);
            if time.is_none() && (is_missing(cell) || is_nan(cell)) {
                return Ok(None);
            }
            if time.is_none() && order.is_none() && parse_in_any_order(cell).is_some() {
                *order = Some(self.infer_column_date_order()?);
                time = parse_temporal(cell, *order);
            }
            let Some(time) = time.filter(|time| time.kind == kind) else {
                return Err(self.make_error(
                    CellError::Invalid,
                    offset,
                    cell,
                    describe_time_error(cell, kind, *order),
                ));
            };
            // A timestamp with an offset is an instant, so it is never reduced to a date.
            if time.nanoseconds % unit_nanoseconds != 0 || (time.has_utc_offset && unit == "D") {
                let cause = format!("needs a finer unit than {unit}");
                return Err(self.make_error(CellError::NotInteger, offset, cell, cause));
            }
            offset_count += usize::from(time.has_utc_offset);
            match i64::try_from(time.nanoseconds / unit_nanoseconds) {
                Ok(ticks) if ticks != NOT_A_TIME => Ok(Some(ticks as u64)),
                _ => {
                    let cause = format!(
                        "{} is outside the years 1678 to 2261, which 64-bit nanoseconds span; round the \
                         column to microseconds",
                        quote_text(cell)
                    );
                    Err(self.make_error(CellError::OutOfRange, offset, cell, cause))
                }
            }
        })?;
        let column = &mut scan.column;
        column.time_type = Some(TimeType { kind, unit: unit.to_owned(), is_utc: offset_count > 0 });
        if offset_count > 0 && offset_count < column.keys.len() {
            column.notes.push("Only some times have a UTC offset; the others were read as UTC.".to_owned());
        }
        Ok(scan)
    }

    /// Runs one pass. `parse_cell` gets a row's offset and key cell, and returns the key's bits, or `None` if the key
    /// is missing.
    fn scan_rows(
        &self,
        key_type: KeyType,
        mut parse_cell: impl FnMut(usize, &str) -> Result<Option<u64>, ScanError>,
    ) -> Result<Scan, ScanError> {
        let mut column = Column::from(Keys::zeroed(key_type, self.max_row_count)?);
        let range_capacity = if self.keeps_row_ranges { self.max_row_count } else { 0 };
        check_memory("the row offsets", (range_capacity * size_of::<Range<usize>>()) as u128)?;
        let mut row_ranges = Vec::with_capacity(range_capacity);
        let mut key_count = 0;
        let mut rows = RowReader::new(self.text, self.layout)?;
        while let Some((range, cell)) = rows.read_row()? {
            let word = match str::from_utf8(cell) {
                Ok(cell) => parse_cell(range.start, trim_cell(cell))?,
                Err(_) => parse_cell(range.start, &decode_cell(cell))?,
            };
            if let Some(word) = word {
                column.keys.set_word(key_count, word);
                key_count += 1;
            } else {
                column.missing_rows.push((key_count + column.missing_rows.len()) as u64);
            }
            if self.keeps_row_ranges {
                row_ranges.push(range);
            }
        }
        let blank_rows = rows.finish()?;
        column.keys.truncate(key_count);
        column.name = self.layout.names.get(self.layout.key_index).cloned();
        column.notes.clone_from(&self.layout.notes);
        if blank_rows.interior_count > 0 {
            column.notes.push(format!("Blank rows are not keys; found {}.", blank_rows.ranges.len()));
        }
        Ok(Scan { column, row_ranges, blank_rows })
    }

    /// Returns the first result of `inspect_cell`, which gets each row's offset and key cell.
    fn find_in_cells<T>(&self, mut inspect_cell: impl FnMut(usize, &str) -> Option<T>) -> Result<Option<T>> {
        let mut rows = RowReader::new(self.text, self.layout)?;
        while let Some((range, cell)) = rows.read_row()? {
            if let Some(result) = inspect_cell(range.start, trim_cell(&String::from_utf8_lossy(cell))) {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// Returns the option that the first unambiguous cell shows, or `None` if no cell depends on it. If cells do and
    /// all are ambiguous, the error is the first of them followed by `ambiguity`.
    fn infer_notation<T>(&self, infer: impl Fn(&str) -> Evidence<T>, ambiguity: &str) -> Result<Option<T>> {
        let mut first_ambiguous = None;
        let notation = self.find_in_cells(|offset, cell| match infer(cell) {
            Evidence::Only(notation) => Some(notation),
            Evidence::Ambiguous => {
                first_ambiguous.get_or_insert_with(|| (offset, quote_text(cell)));
                None
            }
            Evidence::Neutral => None,
        })?;
        match (notation, first_ambiguous) {
            (None, Some((offset, cell))) => {
                Err(make_line_error(self.text, offset, format!("{cell} {ambiguity}")))
            }
            (notation, _) => Ok(notation),
        }
    }

    #[cold]
    fn infer_column_decimal(&self) -> Result<Decimal> {
        let infer = |cell: &str| match cell {
            _ if is_digits(cell) => Evidence::Neutral,
            _ => match infer_decimal(cell) {
                Evidence::Ambiguous if cell.contains('.') && !self.layout.may_group_with_points => {
                    Evidence::Only(Decimal::Point)
                }
                evidence => evidence,
            },
        };
        let ambiguity = "may have a decimal mark or a thousands separator, and no other cell shows which; give \
                         --decimal point or --decimal comma";
        Ok(self.infer_notation(infer, ambiguity)?.unwrap_or(Decimal::Point))
    }

    #[cold]
    fn infer_column_date_order(&self) -> Result<DateOrder> {
        let ambiguity = "is ambiguous: it may be day/month/year or month/day/year, and no other cell shows which; \
                         give --date-order dmy or --date-order mdy";
        Ok(self.infer_notation(infer_date_order, ambiguity)?.unwrap_or(DateOrder::DayFirst))
    }

    #[cold]
    fn make_error(&self, cell_error: CellError, offset: usize, cell: &str, mut cause: String) -> ScanError {
        let line = get_line_number(self.text, offset);
        // A header that was not recognised fails as one of the first data rows.
        let can_be_header = line <= MAX_HINTED_HEADER_LINE && CellKind::classify(cell) == CellKind::Label;
        if can_be_header && self.options.skip_lines.is_none() {
            cause += &format!(", or give --skip-lines {} --header yes if this row is the header", line - 1);
        }
        ScanError { cell_error: Some(cell_error), error: Error::Line { line, cause } }
    }
}

fn is_nan(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("nan")
}

#[cold]
fn describe_number_error(error: CellError, cell: &str, number_type: NumberType, decimal: Decimal) -> String {
    let quoted = quote_text(cell);
    let key_type = number_type.key_type();
    match error {
        CellError::Invalid if is_number(cell) => {
            format!(
                "{quoted} is not a number with a decimal {decimal}; use one mark throughout, and see --decimal"
            )
        }
        CellError::Invalid if cell.contains(['\0', '\u{fffd}']) => {
            format!("{quoted} is not UTF-8 text; save the file as UTF-8, or give --format if it is binary")
        }
        CellError::Invalid if ['/', '-', '.'].iter().any(|&mark| cell.matches(mark).count() == 2) => format!(
            "{quoted} is not a number, and a column of dates needs a valid date with a four-digit year in every row; \
             correct the cell"
        ),
        CellError::Invalid => format!("{quoted} is not a number; correct it or remove the row"),
        CellError::NotInteger => {
            format!("{quoted} is not a whole number, as {key_type} needs; give --key f64")
        }
        CellError::OutOfRange if matches!(number_type, NumberType::Digits(_)) => {
            format!(
                "neither i64 nor u64 holds both {quoted} and the other keys; give --key f64 to round them"
            )
        }
        CellError::OutOfRange => {
            format!("{quoted} is beyond the range of {key_type}; correct it or give another --key")
        }
        CellError::WouldRound => {
            format!(
                "f64 would round {quoted}, and no integer type holds the other keys; give --key f64 to allow it"
            )
        }
    }
}

#[cold]
fn describe_time_error(cell: &str, kind: TimeKind, order: Option<DateOrder>) -> String {
    let quoted = quote_text(cell);
    match (order, infer_date_order(cell)) {
        _ if kind == TimeKind::TimeOfDay => {
            format!("{quoted} is not a time of day; correct it or remove the row")
        }
        (Some(order), Evidence::Only(_)) => {
            format!(
                "{quoted} is not a date in the order {order}; use one order throughout, and see --date-order"
            )
        }
        _ => format!("{quoted} is not a valid date or timestamp; correct it or remove the row"),
    }
}
