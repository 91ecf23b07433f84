//! The conditions of a measurement, other than its input and contender.

use std::fmt;

use crate::{
    store::{CDFSORT_CONTENDER, Case},
    text::format_count,
};

/// The fields of [`Case`] that must be equal for rows to appear in one series or one mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting<'a> {
    pub section: &'a str,
    pub payload: &'a str,
    pub order: &'a str,
    pub backend: &'a str,
    pub memory: &'a str,
    pub threads: usize,
}

impl<'a> Setting<'a> {
    pub fn from_case(case: &'a Case) -> Self {
        let Case { section, payload, order, backend, memory, threads, .. } = case;
        Self { section, payload, order, backend, memory, threads: *threads }
    }

    /// The settings of the groups that `case` belongs to, which is normally just its own.
    ///
    /// A peer on a back end that cdfsort did not use, such as `std` in a GPU run, instead belongs to every one
    /// of `cdfsort_settings` that differs only in back end and memory.
    pub(super) fn find_group_settings(case: &'a Case, cdfsort_settings: &[Self]) -> Vec<Self> {
        let setting = Self::from_case(case);
        let is_same_task =
            |other: &Self| Self { backend: setting.backend, memory: setting.memory, ..*other } == setting;
        let candidates: Vec<Self> = cdfsort_settings.iter().copied().filter(is_same_task).collect();
        let is_peer_on_other_backend = case.contender != CDFSORT_CONTENDER
            && candidates.iter().all(|other| other.backend != setting.backend);
        if is_peer_on_other_backend && !candidates.is_empty() { candidates } else { vec![setting] }
    }

    pub fn is_keys_only(&self) -> bool {
        self.payload == "none"
    }

    /// Whether the timed sorts include transfers between host and device.
    pub fn has_transfers(&self) -> bool {
        self.backend == "gpu" && self.memory == "host"
    }

    /// One phrase each for the operation, the order and the hardware.
    fn to_phrases(self) -> [String; 3] {
        let operation = match self.payload {
            "none" => "keys only".to_owned(),
            "index" => "stable argsort".to_owned(),
            value_type => format!("pairs with {value_type} values"),
        };
        let threads = format_count(self.threads, "thread");
        let hardware = match (self.backend, self.memory) {
            ("cpu", _) => format!("on the CPU with {threads}"),
            (_, "device") => "on the GPU".to_owned(),
            _ => format!("on the GPU from host memory with {threads}"),
        };
        [operation, self.order.to_owned(), hardware]
    }

    /// Describes only the properties in which this setting differs from any of `others`.
    pub fn describe_differences(&self, others: &[Self]) -> String {
        let differs = |(index, phrase): &(usize, String)| {
            others.iter().any(|other| other.to_phrases()[*index] != *phrase)
        };
        let phrases = self.to_phrases().into_iter().enumerate().filter(differs).map(|(_, phrase)| phrase);
        phrases.collect::<Vec<_>>().join(", ")
    }

    /// The size of the copy that has the same memory traffic as the minimum for sorting one key of `key_type`.
    pub fn compute_copy_bytes_per_key(&self, key_type: &str) -> Option<f64> {
        let parse_type_bytes =
            |name: &str| Some(name.trim_start_matches(char::is_alphabetic).parse::<f64>().ok()? / 8.0);
        let key_bytes = parse_type_bytes(key_type)?;
        match self.payload {
            "none" => Some(key_bytes),
            // An argsort reads a key and writes a 4-byte index, whereas a copy reads and writes each byte.
            "index" => Some((key_bytes + 4.0) / 2.0),
            value_type => Some(key_bytes + parse_type_bytes(value_type)?),
        }
    }
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_phrases().join(", "))
    }
}
