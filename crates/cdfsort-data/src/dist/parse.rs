//! The parser of `--dist`: a family, its parameters, and lists and ranges of values.

use super::family::Parameter;
use super::{Distribution, Family};
use crate::error::find_by_name;
use crate::{Error, Result};
use std::ops::RangeInclusive;

/// The maximum number of values in a range. A longer one is rejected, because its step is probably mistyped.
const MAX_RANGE_LEN: usize = 1000;
/// The number of intervals in a range that specifies no step.
const DEFAULT_INTERVAL_COUNT: f64 = 8.0;

/// Parses `text` as one or more distributions. `get_default_values` supplies the values of an omitted parameter.
pub(super) fn parse_distributions(
    text: &str,
    get_default_values: fn(&Parameter) -> Vec<f64>,
) -> Result<Vec<Distribution>> {
    let (name, assignments) = text.split_once(':').unwrap_or((text, ""));
    let family = find_by_name("distribution", name.trim(), &Family::ALL, Family::name)?;
    parse_assignments(family, assignments, get_default_values)
        .map_err(|cause| Error::Parameter { text: text.to_owned(), cause })
}

/// Parses `assignments`, the comma-separated `name=value` list after the family's name.
fn parse_assignments(
    family: Family,
    assignments: &str,
    get_default_values: fn(&Parameter) -> Vec<f64>,
) -> Result<Vec<Distribution>, String> {
    let default_distribution = Distribution::from(family);
    let Some(parameter) = family.get_parameter() else {
        if !assignments.is_empty() {
            return Err(format!("{family} has no parameters"));
        }
        return Ok(vec![default_distribution]);
    };
    let can_hash_keys = default_distribution.with_hashed_keys().is_some();
    let mut parameter_values = None;
    let mut has_hashed_keys = None;
    for assignment in assignments.split(',').map(str::trim).filter(|assignment| !assignment.is_empty()) {
        let (name, value) = assignment.split_once('=').ok_or_else(|| {
            format!(
                "`{assignment}` has no name; write {0}=A for one value, or {0}=A/B/C for a list",
                parameter.name
            )
        })?;
        let is_repeated = match (name.trim(), value.trim()) {
            (name, list) if name == parameter.name => {
                parameter_values.replace(parse_value_list(list, &parameter)?).is_some()
            }
            ("keys", value @ ("ranks" | "hashed")) if can_hash_keys => {
                has_hashed_keys.replace(value == "hashed").is_some()
            }
            ("keys", value) if can_hash_keys => {
                return Err(format!("keys must be ranks or hashed, not `{value}`"));
            }
            (name, _) => {
                let suffix = if can_hash_keys { " and keys" } else { "" };
                return Err(format!("unknown parameter `{name}`; {family} takes {}{suffix}", parameter.name));
            }
        };
        if is_repeated {
            return Err(format!("{name} is given twice"));
        }
    }
    let parameter_values = parameter_values.unwrap_or_else(|| get_default_values(&parameter));
    let has_hashed_keys = has_hashed_keys.unwrap_or(false);
    Ok(parameter_values
        .into_iter()
        .map(|parameter_value| Distribution { family, parameter_value, has_hashed_keys })
        .collect())
}

/// Parses `list`, in the syntax of [`Distribution::parse_sweep`], as values of the integer parameter `name`.
pub fn parse_integer_sweep(
    list: &str,
    name: &'static str,
    range: RangeInclusive<usize>,
) -> Result<Vec<usize>, String> {
    let (min, max) = (*range.start() as f64, *range.end() as f64);
    let parameter = Parameter { name, default: min, min, max, is_integer: true, default_sweep: &[] };
    Ok(parse_value_list(list, &parameter)?.into_iter().map(|value| value as usize).collect())
}

/// Parses a `/`-separated list of numbers and ranges, and returns its distinct values in order of appearance.
fn parse_value_list(list: &str, parameter: &Parameter) -> Result<Vec<f64>, String> {
    let mut values = Vec::new();
    for item in list.split('/') {
        let item_values = match item.split_once("..") {
            Some((start, end_and_step)) => parse_range(start, end_and_step, parameter)?,
            None => vec![parse_number(item)?],
        };
        for value in item_values {
            let value = validate_value(value, parameter)?;
            if !values.contains(&value) {
                values.push(value);
            }
        }
    }
    Ok(values)
}

/// Returns the values of the inclusive range `START..END`, `START..END+INCREMENT` or `START..ENDxFACTOR`.
fn parse_range(start: &str, end_and_step: &str, parameter: &Parameter) -> Result<Vec<f64>, String> {
    let (end, step) = end_and_step.split_at(end_and_step.find(['+', 'x']).unwrap_or(end_and_step.len()));
    let start = validate_value(parse_number(start)?, parameter)?;
    let end = validate_value(parse_number(end)?, parameter)?;
    if start >= end {
        return Err(format!("the range {start}..{end} must have a start below its end"));
    }
    let (increment, factor) = match step.split_at_checked(1) {
        Some(("+", increment)) => (parse_number(increment)?, 1.0),
        Some((_, factor)) => (0.0, parse_number(factor)?),
        None => ((end - start) / DEFAULT_INTERVAL_COUNT, 1.0),
    };
    if start * factor + increment <= start {
        return Err(format!("the step `{step}` does not increase the start value {start}"));
    }
    let values: Vec<f64> = (0..=MAX_RANGE_LEN as i32)
        .map(|i| round_to_15_digits(start * factor.powi(i) + increment * f64::from(i)))
        .take_while(|&value| value <= round_to_15_digits(end))
        .map(|value| if parameter.is_integer && step.is_empty() { value.round() } else { value })
        .collect();
    if values.len() > MAX_RANGE_LEN {
        return Err(format!("the range has more than {MAX_RANGE_LEN} values; use a larger step"));
    }
    Ok(values)
}

/// Rounds to 15 significant digits, so that 0.1 + 0.2 is displayed as 0.3.
fn round_to_15_digits(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}

/// Parses a finite number, written as a float or as `BASE^EXPONENT`.
fn parse_number(text: &str) -> Result<f64, String> {
    let parse_float = |text: &str| text.trim().parse::<f64>().ok();
    let value = match text.split_once('^') {
        Some((base, exponent)) => {
            parse_float(base).zip(parse_float(exponent)).map(|(base, exponent)| base.powf(exponent))
        }
        None => parse_float(text),
    };
    value.filter(|value| value.is_finite()).ok_or_else(|| {
        format!(
            "`{text}` is not a number; write one (0.5), a list (0.5/1/2) or a range (0.5..2+0.25, 1..2^10x2)"
        )
    })
}

/// Returns `value` if it is valid for `parameter`.
fn validate_value(value: f64, parameter: &Parameter) -> Result<f64, String> {
    let &Parameter { name, min, max, is_integer, .. } = parameter;
    if (min..=max).contains(&value) && (!is_integer || value.fract() == 0.0) {
        // No parameter is negative, so this only turns -0 into 0 for display.
        return Ok(value.abs());
    }
    let expected = if is_integer { "an integer" } else { "a number" };
    Err(format!("{name} must be {expected} from {min} to {max}, not {value}"))
}
