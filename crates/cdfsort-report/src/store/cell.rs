//! Serde adapters for CSV cells.

use serde::Serializer;

/// Writes `value` in single precision. Seven digits exceed any measurement's accuracy, and halve the file size.
pub fn serialize_as_f32<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f32(*value as f32)
}

/// For user-provided text. A value that a spreadsheet would evaluate as a formula is written with a leading
/// apostrophe, which `deserialize` removes.
pub mod escaped_text {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &str, serializer: S) -> Result<S::Ok, S::Error> {
        if value.starts_with(|c: char| "=+-@'".contains(c) || c.is_whitespace()) {
            serializer.serialize_str(&format!("'{value}"))
        } else {
            serializer.serialize_str(value)
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        let cell = String::deserialize(deserializer)?;
        Ok(cell.strip_prefix('\'').map(str::to_owned).unwrap_or(cell))
    }
}
