//! Describes the plugins of a plan in the run's manifest.

use super::SortKind;
use crate::plan::Plan;
use cdfsort_report::store::Setup;
use itertools::Itertools;
use rayon::prelude::*;

/// Builds the adapters that `plan` needs, in parallel, and adds the version and the timing note of each available
/// plugin to `setup`. A study resumes only with the same versions, so its rows all come from the same libraries.
pub fn prepare_plugins(plan: &Plan, setup: &mut Setup) {
    let requests = plan.iter_cases().flat_map(|case| {
        case.entries.iter().map(|entry| (entry.contender, SortKind::new(case.get_shape(), case.order)))
    });
    let requests = requests.unique().collect_vec().into_par_iter();
    let plugins: Vec<_> = requests
        .filter_map(|(contender, kind)| Some((contender, contender.get_plugin(kind)?.ok()?)))
        .collect();
    for (contender, plugin) in plugins.into_iter().unique_by(|&(contender, _)| contender) {
        let adapter_version = contender.get_adapter().and_then(|adapter| adapter.get_version());
        setup
            .versions
            .insert(plugin.name.clone(), adapter_version.unwrap_or_else(|| plugin.format_version()));
        setup.notes.push(plugin.format_timing_note());
    }
}
