//! A benchmark case: one input, and the contenders that are timed on it.

use super::input::Input;
use super::values::{Memory, PayloadChoice};
use crate::contenders::Contender;
use anyhow::Result;
use cdfsort_data::Keys;
use cdfsort_model::{Device, LeafSort, Model, Order, Shape};
use cdfsort_report::store;
use std::fmt;

/// A CPU's branch predictor can learn much of an input of up to this length, if it is sorted repeatedly.
const MAX_FRESH_INPUT_LEN: usize = 1 << 17;
/// The maximum number of fresh inputs of a case. Further repetitions cycle through them.
const MAX_FRESH_INPUT_COUNT: usize = 32;

/// One entry of a benchmark case: a contender and its configuration.
#[derive(Clone, Debug)]
pub struct ContenderConfig {
    /// The sort.
    pub contender: Contender,
    /// For cdfsort, its model and leaf sort.
    pub variant: Option<(Model, LeafSort)>,
}

impl ContenderConfig {
    /// Whether its fitted CDF is plotted. The entries of a sample-size sweep are not, to keep the figure legible.
    pub fn has_curve(&self) -> bool {
        self.get_model().is_some_and(|model| model.samples_per_bucket().is_none())
    }

    /// For cdfsort, its model.
    pub fn get_model(&self) -> Option<&Model> {
        self.variant.as_ref().map(|(model, _)| model)
    }
}

impl fmt::Display for ContenderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.variant {
            Some((model, leaf_sort)) => write!(f, "{} ({model}, {leaf_sort} leaves)", self.contender),
            None => self.contender.fmt(f),
        }
    }
}

/// Sorts that are timed in rounds on one input. It is the unit in which a run is saved and resumed.
#[derive(Clone, Debug)]
pub struct BenchmarkCase {
    /// The title of the study's section; empty outside a study.
    pub section: String,
    /// The file and line of that section, for error messages.
    pub source_location: Option<String>,
    /// The keys.
    pub input: Input,
    /// The payload of each key.
    pub payload: PayloadChoice,
    /// The direction.
    pub order: Order,
    /// The device on which cdfsort runs.
    pub device: Device,
    /// The memory that holds the input and output of GPU sorts.
    pub memory: Memory,
    /// The size of the CPU thread pool.
    pub thread_count: usize,
    /// The sorts to time.
    pub entries: Vec<ContenderConfig>,
    /// The timed repetitions of each entry.
    pub rep_count: usize,
    /// Whether to measure the models' cost and accuracy too.
    pub model_quality: bool,
}

impl BenchmarkCase {
    /// A string that is unique among the cases of a run. The run stores it to mark the case as done.
    pub fn format_identity(&self) -> String {
        let Self { section, payload, order, memory, .. } = self;
        format!(
            "{} {payload} {order:?} {memory} threads={} {section}",
            self.input.format_identity(),
            self.thread_count
        )
    }

    /// The key count, the key type and the payload.
    pub fn get_shape(&self) -> Shape {
        Shape { len: self.input.len, key: self.input.key, payload: self.payload.into() }
    }

    /// The number of inputs that [`Self::generate_fresh_inputs`] returns.
    pub fn get_fresh_input_count(&self) -> usize {
        let is_short = self.device == Device::Cpu && self.input.len <= MAX_FRESH_INPUT_LEN;
        if is_short && self.input.get_distribution().is_some() {
            self.rep_count.min(MAX_FRESH_INPUT_COUNT)
        } else {
            0
        }
    }

    /// Generates other keys of the same distribution for the timed repetitions, if the input is short.
    pub fn generate_fresh_inputs(&self) -> Result<Vec<Keys>> {
        let Input { key, len, seed, .. } = self.input;
        let Some(distribution) = self.input.get_distribution() else { return Ok(Vec::new()) };
        let seeds = (1..=self.get_fresh_input_count() as u64).map(|number| seed.wrapping_add(number << 32));
        Ok(seeds.map(|seed| distribution.generate_keys(key, len, seed)).collect::<Result<_, _>>()?)
    }

    /// Whether it compares models or leaf sorts. cdfsort must then partition even a short input, so that they run.
    pub fn is_variant_comparison(&self) -> bool {
        let default_model_name = Model::default().to_string();
        let mut variants = self.entries.iter().filter_map(|entry| entry.variant.as_ref());
        self.model_quality
            || variants.any(|(model, leaf_sort)| {
                model.to_string() != default_model_name || *leaf_sort != LeafSort::default()
            })
    }

    /// The device on which `entry` runs, and the memory that holds its input and output.
    pub fn get_device_and_memory(&self, entry: &ContenderConfig) -> (Device, Memory) {
        if entry.contender == Contender::Cdfsort || entry.contender.is_gpu_only() {
            (self.device, self.memory)
        } else {
            (Device::Cpu, Memory::Host)
        }
    }

    /// The leading columns of the stored rows of `entry`.
    pub fn get_case_columns(&self, entry: &ContenderConfig) -> store::Case {
        let (backend, memory) = self.get_device_and_memory(entry);
        let (model, leaf_sort) = entry
            .variant
            .as_ref()
            .map(|(model, leaf_sort)| (model.to_string(), leaf_sort.to_string()))
            .unwrap_or_default();
        store::Case {
            dataset: self.input.dataset.clone(),
            key: self.input.key.to_string(),
            n: self.input.len as u64,
            payload: self.payload.to_string(),
            order: if self.order == Order::Descending { "descending" } else { "ascending" }.into(),
            backend: backend.to_string(),
            memory: memory.to_string(),
            contender: entry.contender.to_string(),
            model,
            leaf_sort,
            threads: self.thread_count,
            seed: self.input.seed,
            section: self.section.clone(),
        }
    }
}
