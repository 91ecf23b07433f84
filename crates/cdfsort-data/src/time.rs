//! The meaning of integer keys that encode dates, times or durations.

use chrono::{DateTime, SecondsFormat};
use std::io::{self, Write};

pub(crate) const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
pub(crate) const NANOSECONDS_PER_DAY: i128 = 86_400 * NANOSECONDS_PER_SECOND;
/// NumPy's missing time, NaT.
pub(crate) const NOT_A_TIME: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeKind {
    /// Ticks since 1970-01-01T00:00:00.
    Timestamp,
    /// Ticks since midnight.
    TimeOfDay,
    Duration,
}

/// The type of a temporal column, whose keys are `i64` tick counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TimeType {
    pub kind: TimeKind,
    /// The length of a tick as NumPy spells it: `D`, `ms`, `10s`. Empty for NumPy's generic unit.
    pub unit: String,
    /// Whether timestamps are in UTC, rather than in an unspecified time zone.
    pub is_utc: bool,
}

/// Returns the length of `unit`, if it is a fixed, whole number of nanoseconds.
pub(crate) fn get_unit_nanoseconds(unit: &str) -> Option<i128> {
    let (multiplier, base_unit) = unit.split_at(unit.bytes().take_while(u8::is_ascii_digit).count());
    let base_nanoseconds = match base_unit {
        "W" => 7 * NANOSECONDS_PER_DAY,
        "D" => NANOSECONDS_PER_DAY,
        "h" => 3600 * NANOSECONDS_PER_SECOND,
        "m" => 60 * NANOSECONDS_PER_SECOND,
        "s" => NANOSECONDS_PER_SECOND,
        "ms" => 1_000_000,
        "us" => 1000,
        "ns" => 1,
        _ => return None,
    };
    let multiplier: u32 = if multiplier.is_empty() { 1 } else { multiplier.parse().ok()? };
    Some(base_nanoseconds * i128::from(multiplier))
}

impl TimeType {
    /// Writes one value per line: timestamps and times of day in ISO 8601, and durations as tick counts.
    pub(crate) fn write_lines(&self, output: &mut impl Write, values: &[i64]) -> io::Result<()> {
        values.iter().try_for_each(|&ticks| {
            let text = self.format_ticks(ticks).ok_or_else(|| {
                io::Error::other(format!("{ticks} [{}] has no ISO 8601 form; write a .npy file", self.unit))
            })?;
            writeln!(output, "{text}")
        })
    }

    fn format_ticks(&self, ticks: i64) -> Option<String> {
        match (self.kind, self.unit.as_str()) {
            (TimeKind::Duration, _) => return Some(ticks.to_string()),
            (_, "Y") => return Some(format!("{:04}", ticks.checked_add(1970)?)),
            (_, "M") => {
                return Some(format!("{:04}-{:02}", 1970 + ticks.div_euclid(12), 1 + ticks.rem_euclid(12)));
            }
            _ => {}
        }
        let unit_nanoseconds = get_unit_nanoseconds(&self.unit)?;
        let nanoseconds = unit_nanoseconds.checked_mul(ticks.into())?;
        let seconds = nanoseconds.div_euclid(NANOSECONDS_PER_SECOND).try_into().ok()?;
        let time = DateTime::from_timestamp(seconds, nanoseconds.rem_euclid(NANOSECONDS_PER_SECOND) as u32)?;
        Some(if self.kind == TimeKind::TimeOfDay {
            time.time().to_string()
        } else if self.is_utc {
            time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
        } else if unit_nanoseconds % NANOSECONDS_PER_DAY == 0 {
            time.date_naive().to_string()
        } else {
            format!("{}T{}", time.date_naive(), time.time())
        })
    }
}
