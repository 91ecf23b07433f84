//! Parsing dates and times. This module splits a cell into fields; `chrono` validates them.

use super::decimal::Evidence;
use crate::error::impl_named_option;
use crate::time::{NANOSECONDS_PER_DAY, NANOSECONDS_PER_SECOND, TimeKind};
use chrono::{FixedOffset, Month, NaiveDate, NaiveTime, Timelike};

/// The order of the fields in a date such as `01/02/2004`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DateOrder {
    /// 1 February 2004
    DayFirst,
    /// 2 January 2004
    MonthFirst,
}

impl DateOrder {
    /// The name that `--date-order` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::DayFirst => "dmy",
            Self::MonthFirst => "mdy",
        }
    }
}

impl_named_option!(DateOrder, "date order", [DateOrder::DayFirst, DateOrder::MonthFirst]);

/// A parsed timestamp or time of day.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Temporal {
    pub kind: TimeKind,
    /// Since 1970-01-01T00:00:00Z for a timestamp, and since midnight for a time of day.
    pub nanoseconds: i128,
    pub has_utc_offset: bool,
}

/// Parses a date with an optional time and UTC offset, or a time of day. A date that depends on `order` fails if
/// `order` is `None`.
pub(super) fn parse_temporal(cell: &str, order: Option<DateOrder>) -> Option<Temporal> {
    let Some((date, time_text)) = parse_date(cell, order) else {
        let nanoseconds = parse_time_of_day(cell)?;
        return Some(Temporal { kind: TimeKind::TimeOfDay, nanoseconds, has_utc_offset: false });
    };
    let mut nanoseconds = i128::from(date.to_epoch_days()) * NANOSECONDS_PER_DAY;
    let mut has_utc_offset = false;
    if !time_text.is_empty() {
        let (time_of_day, offset_seconds) = split_utc_offset(time_text.strip_prefix(['T', ' '])?)?;
        nanoseconds += parse_time_of_day(time_of_day.trim())?;
        nanoseconds -= i128::from(offset_seconds.unwrap_or(0)) * NANOSECONDS_PER_SECOND;
        has_utc_offset = offset_seconds.is_some();
    }
    Some(Temporal { kind: TimeKind::Timestamp, nanoseconds, has_utc_offset })
}

/// Parses `cell` in whichever date order is valid for it.
pub(super) fn parse_in_any_order(cell: &str) -> Option<Temporal> {
    parse_temporal(cell, Some(DateOrder::DayFirst))
        .or_else(|| parse_temporal(cell, Some(DateOrder::MonthFirst)))
}

pub(super) fn is_temporal(cell: &str) -> bool {
    parse_in_any_order(cell).is_some()
}

pub(super) fn infer_date_order(cell: &str) -> Evidence<DateOrder> {
    let day_first = parse_temporal(cell, Some(DateOrder::DayFirst));
    let month_first = parse_temporal(cell, Some(DateOrder::MonthFirst));
    match (day_first, month_first) {
        (Some(_), None) => Evidence::Only(DateOrder::DayFirst),
        (None, Some(_)) => Evidence::Only(DateOrder::MonthFirst),
        _ if day_first == month_first => Evidence::Neutral,
        _ => Evidence::Ambiguous,
    }
}

/// Returns the date at the start of `cell`, and the remaining text. The year must have four digits.
fn parse_date(cell: &str, order: Option<DateOrder>) -> Option<(NaiveDate, &str)> {
    const FIELD_SEPARATORS: [char; 3] = ['-', '/', '.'];
    let is_separator = |c: char| FIELD_SEPARATORS.contains(&c) || c == ' ';
    let (first, rest) = cell.split_once(is_separator)?;
    let (second, rest) = match rest.split_once(is_separator) {
        Some(fields) => fields,
        // ISO 8601's year and month, `2004-02`.
        None if first.len() == 4 && rest.len() == 2 && cell.contains('-') => (rest, "1"),
        None => return None,
    };
    let (third, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let is_month_name = |field: &str| field.starts_with(char::is_alphabetic);
    let (year, month, day) = match order {
        _ if is_month_name(first) => (third, first, second.trim_end_matches(',')),
        _ if is_month_name(second) && first.len() != 4 => (third, second, first),
        // Numbers that are separated by spaces are columns.
        _ if cell[..cell.len() - rest.len()].contains(' ') => return None,
        _ if first.len() == 4 => (first, second, third),
        Some(DateOrder::DayFirst) => (third, second, first),
        Some(DateOrder::MonthFirst) => (third, first, second),
        None => return None,
    };
    if year.len() != 4 || day.len() > 2 {
        return None;
    }
    let month = month.parse().ok().or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
    Some((NaiveDate::from_ymd_opt(year.parse().ok()?, month, day.parse().ok()?)?, rest))
}

/// Splits `text` into a time of day and, if it has one, a UTC offset in seconds.
fn split_utc_offset(text: &str) -> Option<(&str, Option<i32>)> {
    if let Some(time_of_day) = text.strip_suffix('Z').or_else(|| text.strip_suffix("UTC")) {
        return Some((time_of_day, Some(0)));
    }
    let Some(sign_index) = text.find(['+', '-']) else {
        return Some((text, None));
    };
    let (time_of_day, offset) = text.split_at(sign_index);
    let offset: FixedOffset = match offset.len() {
        3 => format!("{offset}:00").parse().ok()?,
        5 | 6 => offset.parse().ok()?,
        _ => return None,
    };
    Some((time_of_day, Some(offset.local_minus_utc())))
}

/// Returns the nanoseconds since midnight.
fn parse_time_of_day(text: &str) -> Option<i128> {
    let time = if text.ends_with(['M', 'm']) {
        ["%I:%M %p", "%I:%M:%S%.f %p"]
            .iter()
            .find_map(|format| NaiveTime::parse_from_str(text, format).ok())?
    } else {
        text.parse::<NaiveTime>().ok()?
    };
    Some(
        i128::from(time.num_seconds_from_midnight()) * NANOSECONDS_PER_SECOND + i128::from(time.nanosecond()),
    )
}
