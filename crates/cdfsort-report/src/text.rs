//! Formatting of numbers and names for reports.

use std::{collections::HashSet, hash::Hash};

/// The superscript digits 0 to 9.
pub const SUPERSCRIPT_DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
const MAX_SLUG_LENGTH: usize = 60;

/// Converts `name` to a part of a file name that is safe in any shell, URL and LaTeX source.
pub fn slugify(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG_LENGTH);
    slug
}

/// Joins the slugs of `name` and `qualifier`, unless the latter is empty or the same.
pub fn join_slugs(name: &str, qualifier: &str) -> String {
    collect_unique([slugify(name), slugify(qualifier)]).join("-").trim_end_matches('-').to_owned()
}

/// Splits `specification`, such as `pgm:epsilon=8,sample=64`, into its name and the names of its parameters.
pub fn parse_specification(specification: &str) -> (&str, Vec<&str>) {
    let (name, arguments) = specification.split_once(':').unwrap_or((specification, ""));
    (name, arguments.split(',').filter_map(|argument| Some(argument.split_once('=')?.0)).collect())
}

/// Escapes terminal control characters, bidirectional overrides and the characters that XML forbids.
pub fn escape_control_chars(text: &str) -> String {
    let needs_escape = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped
}

/// Truncates `text` to `max_chars` with an ellipsis in the middle, because names often differ only at their ends.
pub fn truncate_middle(text: &str, max_chars: usize) -> String {
    let chars: Vec<char> = text.chars().collect();
    if chars.len() <= max_chars {
        return text.to_owned();
    }
    let retained_count = max_chars.saturating_sub(1);
    let prefix = &chars[..retained_count / 2];
    let suffix = &chars[chars.len() - retained_count.div_ceil(2)..];
    prefix.iter().chain(&['…']).chain(suffix).collect()
}

/// Converts the first character of `text` to upper case.
pub fn capitalize_first(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// Formats `base` with a superscript `exponent`, such as 2²⁸.
pub fn format_power(base: u32, exponent: i32) -> String {
    let to_superscript = |c: char| c.to_digit(10).map_or('⁻', |digit| SUPERSCRIPT_DIGITS[digit as usize]);
    format!("{base}{}", exponent.to_string().chars().map(to_superscript).collect::<String>())
}

/// Formats `value` with thousands separators.
pub fn format_integer(value: u64) -> String {
    if value < 1000 {
        value.to_string()
    } else {
        format!("{},{:03}", format_integer(value / 1000), value % 1000)
    }
}

/// Formats an input size; from 1,000 up, as a power of two or ten if it is exactly one.
pub fn format_size(size: u64) -> String {
    match size {
        0..1000 => format_integer(size),
        _ if size.is_power_of_two() => format_power(2, size.ilog2() as i32),
        _ if 10u64.pow(size.ilog10()) == size => format_power(10, size.ilog10() as i32),
        _ => format_integer(size),
    }
}

/// Formats the range of `sizes` as "2¹⁰ to 2²⁸", or as one size if all are equal.
pub fn format_size_range(sizes: impl Iterator<Item = u64> + Clone) -> String {
    collect_unique([sizes.clone().min(), sizes.max()].into_iter().flatten().map(format_size)).join(" to ")
}

/// Formats `value` with three significant digits, or as an integer if it has 4 to 7 digits.
pub fn format_number(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.abs().to_string();
    }
    let scientific = format!("{value:.2e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let sign = if value < 0.0 { "-" } else { "" };
    let text = match exponent.parse::<i32>().unwrap_or_default() {
        exponent @ -4..=2 => format!("{value:.*}", (2 - exponent) as usize),
        3..=6 => format!("{sign}{}", format_integer(value.abs().round() as u64)),
        exponent => format!("{mantissa}×{}", format_power(10, exponent)),
    };
    text.replace('-', "−")
}

/// Formats a speed-up, without the × suffix.
pub fn format_ratio(value: f64) -> String {
    match value {
        0.1..1.0 => format!("{value:.2}"),
        0.001..0.1 => format!("{value:.3}"),
        _ => format_number(value),
    }
}

/// Formats `count` with the singular or plural of `noun`: "1 input", "2 inputs".
pub fn format_count(count: usize, noun: &str) -> String {
    let suffix = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{suffix}", format_integer(count as u64))
}

/// Formats the range of `counts` as "3 seeds" or "1 to 3 seeds".
pub fn format_count_range(counts: &[usize], noun: &str) -> String {
    let min = counts.iter().copied().min().unwrap_or(0);
    let max = counts.iter().copied().max().unwrap_or(0);
    if min == max { format_count(max, noun) } else { format!("{min} to {}", format_count(max, noun)) }
}

/// Formats `items` as "a, b and c".
pub fn format_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Joins the `parts` that are `Some` with `separator`.
pub fn join_optional<T: AsRef<str>>(parts: impl IntoIterator<Item = Option<T>>, separator: &str) -> String {
    let parts: Vec<T> = parts.into_iter().flatten().collect();
    parts.iter().map(T::as_ref).collect::<Vec<_>>().join(separator)
}

/// Collects `items` without duplicates, in order of first occurrence.
pub fn collect_unique<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// A display unit, chosen so that values are roughly between 1 and 1,000.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub symbol: &'static str,
    /// One unit, in keys per second or in seconds.
    pub scale: f64,
}

impl Unit {
    pub fn from_max_throughput(keys_per_second: f64) -> Self {
        Self::select_unit(keys_per_second / 2.0, &[("Gkeys/s", 1e9), ("Mkeys/s", 1e6)])
    }

    pub fn from_max_duration(seconds: f64) -> Self {
        Self::select_unit(seconds, &[("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)])
    }

    /// The first of `units` whose scale is at most `max_value`, or else the last.
    fn select_unit(max_value: f64, units: &[(&'static str, f64)]) -> Self {
        let smallest = &units[units.len() - 1];
        let &(symbol, scale) = units.iter().find(|&&(_, scale)| max_value >= scale).unwrap_or(smallest);
        Self { symbol, scale }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_number_keeps_three_digits_after_rounding_up() {
        let formatted = [9.996, 0.012345, 1234.5, -2.0, 3.2e-7].map(format_number);
        assert_eq!(formatted, ["10.0", "0.0123", "1,235", "−2.00", "3.20×10⁻⁷"]);
    }

    #[test]
    fn format_size_uses_only_exact_powers() {
        assert_eq!([1 << 28, 10_000_000, 29_468, 512].map(format_size), ["2²⁸", "10⁷", "29,468", "512"]);
    }
}
