//! Expands each workload into the Cartesian product of its options.

use super::case::{BenchmarkCase, ContenderConfig};
use super::input::Input;
use super::values::{Memory, PayloadChoice, get_list_or_default};
use super::workload::Workload;
use crate::contenders::Contender;
use crate::contenders::plugin::Plugin;
use anyhow::{Result, anyhow, ensure};
use cdfsort_model::{Device, LeafSort, Model, Order, Payload};
use itertools::{Itertools, iproduct};
use std::{cmp::Reverse, collections::HashMap, path::Path};

const DEFAULT_REP_COUNT: usize = 7;

/// The benchmark cases of a run.
#[derive(Debug)]
pub struct Plan {
    device: Device,
    /// The cases, grouped by input, so that each input is generated once however many sections use it.
    case_groups: Vec<Vec<BenchmarkCase>>,
    group_index_by_input_id: HashMap<String, usize>,
    /// The plugins of the workloads so far, by name.
    plugins: HashMap<String, &'static Plugin>,
    /// Messages for the user.
    pub notes: Vec<String>,
    /// The sections' titles, in the order in which they were added.
    pub section_titles: Vec<String>,
}

impl Plan {
    /// An empty plan in which cdfsort runs on `device`.
    pub fn new(device: Device) -> Self {
        Self {
            device,
            case_groups: Vec::new(),
            group_index_by_input_id: HashMap::new(),
            plugins: HashMap::new(),
            notes: Vec::new(),
            section_titles: Vec::new(),
        }
    }

    /// Every case. Those that share an input are adjacent.
    pub fn iter_cases(&self) -> impl Iterator<Item = &BenchmarkCase> {
        self.case_groups.iter().flatten()
    }

    /// Whether the fitted CDFs of `case` are the ones plotted for its dataset and key type. That is the first case
    /// of the largest size, among those with an entry that has a curve.
    pub fn is_curve_source(&self, case: &BenchmarkCase) -> bool {
        let candidates = self.iter_cases().filter(|other| {
            other.model_quality
                && other.entries.iter().any(ContenderConfig::has_curve)
                && (&other.input.dataset, other.input.key) == (&case.input.dataset, case.input.key)
        });
        candidates.min_by_key(|other| Reverse(other.input.len)).is_some_and(|first| std::ptr::eq(first, case))
    }

    /// Adds a case for every combination of the options in `workload`.
    pub fn add_workload(&mut self, workload: &Workload) -> Result<()> {
        self.section_titles.push(workload.title.clone());
        let is_gpu = self.device == Device::Gpu;
        let default_len = match (is_gpu, workload.model_quality) {
            (true, false) => 1 << 26,
            (true, true) => 1 << 24,
            (false, false) => 1 << 22,
            (false, true) => 1 << 20,
        };
        let inputs = Input::from_workload(workload, default_len, &mut self.notes)?;
        let entries = self.expand_entries(workload)?;
        for name in workload.limit.iter().map(|limit| &limit.contender_name) {
            if !self.plugins.contains_key(name) {
                name.parse::<Contender>().map_err(|cause| anyhow!("invalid limit: {cause}"))?;
            }
        }
        if !is_gpu && workload.memory.contains(&Memory::Device) {
            self.notes.push("No GPU is in use, so the keys are in host memory.".into());
        }
        let memories =
            if is_gpu { get_list_or_default(&workload.memory, Memory::Device) } else { vec![Memory::Host] };
        let thread_counts: Vec<_> = workload.threads.iter().map(|count| count.0).collect();
        let thread_counts = get_list_or_default(&thread_counts, rayon::current_num_threads());
        let payloads = get_list_or_default(&workload.payload, PayloadChoice::None);

        for (input, payload, memory, thread_count) in iproduct!(inputs, payloads, memories, thread_counts) {
            ensure!(
                Payload::from(payload) != Payload::Value32 || input.len as u64 <= 1 << 32,
                "payload u32 cannot index more than 2^32 keys, so stability cannot be verified; use u64"
            );
            ensure!(!workload.model_quality || input.len > 1, "evaluating a model needs at least two keys");
            let is_within_limit = |entry: &&ContenderConfig| {
                let (name, mut limits) = (entry.contender.to_string(), workload.limit.iter());
                limits.all(|limit| limit.contender_name != name || input.len <= limit.max_key_count)
            };
            self.insert_case(BenchmarkCase {
                section: workload.title.clone(),
                source_location: workload.source.clone(),
                entries: entries.iter().filter(is_within_limit).cloned().collect(),
                input,
                payload,
                order: if workload.descending { Order::Descending } else { Order::Ascending },
                device: self.device,
                memory,
                thread_count,
                rep_count: workload.reps.map_or(DEFAULT_REP_COUNT, |count| count.0),
                model_quality: workload.model_quality,
            })?;
        }
        Ok(())
    }

    /// Adds `case` to the group of its input. An exact duplicate is ignored.
    fn insert_case(&mut self, case: BenchmarkCase) -> Result<()> {
        let group_index = *self
            .group_index_by_input_id
            .entry(case.input.format_identity())
            .or_insert(self.case_groups.len());
        let Some(group) = self.case_groups.get_mut(group_index) else {
            self.case_groups.push(vec![case]);
            return Ok(());
        };
        let dataset = &case.input.dataset;
        ensure!(
            !group[0].input.has_different_keys(&case.input),
            "two different inputs are named {dataset}; rename one"
        );
        let get_entry_names =
            |case: &BenchmarkCase| case.entries.iter().map(ToString::to_string).collect_vec();
        match group.iter().find(|other| other.format_identity() == case.format_identity()) {
            None => group.push(case),
            Some(existing) => ensure!(
                existing.rep_count == case.rep_count && get_entry_names(existing) == get_entry_names(&case),
                "an earlier section of the same title already measures {dataset}; give this one another title"
            ),
        }
        Ok(())
    }

    /// Loads the plugin at `path`. Rows identify a contender by name, so no other may have the plugin's.
    fn load_plugin(&mut self, path: &Path) -> Result<Contender> {
        let plugin = Plugin::load(path)?;
        let name = &plugin.name;
        ensure!(
            name.parse::<Contender>().is_err()
                && *self.plugins.entry(name.clone()).or_insert(plugin) == plugin,
            "the plugin {} is named {name}, as another contender is; change its `name`",
            path.display()
        );
        Ok(Contender::Plugin(plugin))
    }

    /// One entry for each peer that can run on the plan's device, and one for each variant of cdfsort.
    fn expand_entries(&mut self, workload: &Workload) -> Result<Vec<ContenderConfig>> {
        let mut contenders = match &workload.contenders[..] {
            [] if workload.model_quality => vec![Contender::Cdfsort],
            [] => Contender::get_defaults(self.device),
            requested => requested.to_vec(),
        };
        for path in &workload.plugin {
            contenders.push(self.load_plugin(path)?);
        }
        let mut entries = Vec::new();
        for contender in contenders {
            if contender == Contender::Cdfsort {
                let variants = expand_variants(workload).into_iter();
                entries.extend(variants.map(|variant| ContenderConfig { contender, variant: Some(variant) }));
            } else if contender.is_gpu_only() && self.device == Device::Cpu {
                self.notes.push(format!("{contender} is unavailable: no GPU is in use."));
            } else {
                entries.push(ContenderConfig { contender, variant: None });
            }
        }
        Ok(entries.into_iter().unique_by(ToString::to_string).collect())
    }
}

/// Every combination of model, sample size and leaf sort. A model that sets `sample` keeps that size.
fn expand_variants(workload: &Workload) -> Vec<(Model, LeafSort)> {
    let models: Vec<_> = workload.model.iter().flat_map(|list| list.0.clone()).collect();
    let models = get_list_or_default(&models, Model::default()).into_iter().flat_map(|model| {
        let sizes = workload.samples.iter().filter(|_| model.samples_per_bucket().is_none());
        let sized_models: Vec<_> = sizes.map(|size| model.clone().with_samples_per_bucket(size.0)).collect();
        get_list_or_default(&sized_models, model)
    });
    iproduct!(models, get_list_or_default(&workload.leaf_sort, LeafSort::Guided)).collect()
}
