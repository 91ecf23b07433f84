//! Detects speed-ups and regressions between two runs.

use std::{collections::HashMap, fmt, path::Path};

use crate::{
    Error, Result,
    analysis::{Analysis, DataPoint, Group, Measurement, Series, Setting, VerdictCounts},
    document::{
        ColumnKind::{Label, Number, Text},
        Table, format_estimate,
    },
    stats::{Estimate, MIN_SAMPLE_SIZE, Verdict},
    store::Run,
    text::{collect_unique, escape_control_chars, format_count, format_list, format_ratio, format_size},
};

/// Larger than the margin within a run, because two runs are not interleaved and drift does not cancel.
const CROSS_RUN_MARGIN: f64 = 1.05;

/// The result of [`compare_runs`]. It displays as tables, warnings and a conclusion.
#[derive(Clone, Debug)]
pub struct Comparison {
    text: String,
    regression_count: usize,
}

impl Comparison {
    /// Whether cdfsort became slower in any case. If the runs have only peers in common, whether any peer did.
    pub fn has_regression(&self) -> bool {
        self.regression_count > 0
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// One contender on one input in one run.
#[derive(Clone, Copy)]
struct CaseResult<'a> {
    group: &'a Group<'a>,
    point: &'a DataPoint<'a>,
    measurement: &'a Measurement<'a>,
}

impl<'a> CaseResult<'a> {
    fn collect_all(analysis: &'a Analysis) -> Vec<Self> {
        let expand_point = |(group, point): (&'a Group, &'a DataPoint)| {
            point.measurements.iter().map(move |measurement| Self { group, point, measurement })
        };
        analysis.iter_points().flat_map(expand_point).collect()
    }

    fn is_cdfsort(&self) -> bool {
        self.group.get_series(self.measurement).is_cdfsort()
    }

    fn format_label(&self) -> String {
        self.group.format_label(self.measurement.series_index)
    }

    /// The key that matches cases across runs. It omits the section, so a benchmark can be compared with a study.
    fn get_match_key(&self) -> (Setting<'a>, &'a Series<'a>, &'a str, (&'a str, u64)) {
        let setting = Setting { section: "", ..self.group.setting };
        (setting, self.group.get_series(self.measurement), self.point.dataset, self.point.get_type_and_size())
    }
}

/// A case of the second run, with its speed-up over the first run.
struct Change<'a> {
    case: CaseResult<'a>,
    speedup: Estimate,
    verdict: Verdict,
    /// Whether the input hashes for any one seed differ between the runs.
    has_different_keys: bool,
}

impl<'a> Change<'a> {
    /// Compares `case` with the one of `baselines` in the same section, or else with the first.
    fn new(case: CaseResult<'a>, baselines: &[CaseResult]) -> Option<Self> {
        let same_section =
            baselines.iter().find(|other| other.group.setting.section == case.group.setting.section);
        let baseline = same_section.or(baselines.first())?;
        let speedup = case.measurement.times.estimate_speedup_over(&baseline.measurement.times);
        let has_different_keys = case.point.input_rows.iter().any(|new| {
            baseline.point.input_rows.iter().any(|old| new.seed == old.seed && new.hash != old.hash)
        });
        Some(Self { case, speedup, verdict: speedup.to_verdict(CROSS_RUN_MARGIN), has_different_keys })
    }
}

/// Compares every measurement that the runs in the two directories have in common.
pub fn compare_runs(old_directory: &Path, new_directory: &Path) -> Result<Comparison> {
    let runs = [Run::load(old_directory)?, Run::load(new_directory)?];
    let [old_analysis, new_analysis] = runs.each_ref().map(Analysis::new);
    let mut baselines = HashMap::<_, Vec<CaseResult>>::new();
    for case in CaseResult::collect_all(&old_analysis) {
        baselines.entry(case.get_match_key()).or_default().push(case);
    }
    let new_cases = CaseResult::collect_all(&new_analysis);
    let changes: Vec<_> = new_cases
        .iter()
        .filter_map(|&case| Change::new(case, baselines.get(&case.get_match_key())?))
        .collect();
    if changes.is_empty() {
        return Err(Error::NoCommonMeasurement);
    }

    // The conclusion covers cdfsort's cases, or the peers' if there are none.
    let has_cdfsort = changes.iter().any(|change| change.case.is_cdfsort());
    let (deciding_changes, peer_changes): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.case.is_cdfsort() == has_cdfsort);
    let counts: VerdictCounts = deciding_changes.iter().map(|change| change.verdict).collect();
    let VerdictCounts { wins, ties, losses, unclear } = counts;
    let conclusion = format!(
        "{}: of {}{}, {wins} faster, {ties} unchanged, {losses} slower and {unclear} unclear. A change counts when \
         its whole 95% interval lies beyond a factor of {CROSS_RUN_MARGIN}.",
        if losses > 0 { "Regression" } else { "No regression found" },
        format_count(counts.get_total(), "case"),
        if has_cdfsort { " of cdfsort" } else { "" },
    );

    let common_count = collect_unique(changes.iter().map(|change| change.case.get_match_key())).len();
    let old_only_count = baselines.len() - common_count;
    let new_only_count = new_cases.len() - changes.len();
    let changed_peer_count = peer_changes.iter().filter(|change| change.verdict.is_significant()).count();
    let changed_inputs = changes.iter().filter(|change| change.has_different_keys);
    let changed_inputs = collect_unique(changed_inputs.map(|change| &change.case.point.display_name));
    let [old_machine, new_machine] = runs.each_ref().map(|run| {
        let setup = &run.manifest.setup;
        format_list(setup.gpu.iter().chain([&setup.cpu]))
    });
    let warnings = [
        (old_machine != new_machine)
            .then(|| format!("the machines differ: {old_machine}, then {new_machine}")),
        runs.iter().any(|run| run.manifest.finished.is_none()).then(|| "a run is unfinished".to_owned()),
        (old_only_count + new_only_count > 0).then(|| {
            let cases = format_count(old_only_count, "case");
            format!("not compared: {cases} only in the first run, {new_only_count} only in the second")
        }),
        (!changed_inputs.is_empty())
            .then(|| format!("the keys differ between the runs for {}", format_list(&changed_inputs))),
        (changed_peer_count > 0).then(|| {
            let cases = format_count(changed_peer_count, "case");
            format!("other sorts changed in {cases}, so the machine or its load may differ")
        }),
        (unclear > 0).then(|| {
            let cases = format_count(unclear, "case");
            format!(
                "noise is too high for a verdict in {cases}, or there are fewer than \
                 {MIN_SAMPLE_SIZE} repetitions"
            )
        }),
    ];
    let warnings = warnings
        .into_iter()
        .flatten()
        .map(|warning| format!("warning: {}\n", escape_control_chars(&warning)));
    let tables = [build_change_table(&new_analysis, &changes), build_mean_table(&new_analysis, &changes)];
    let tables = tables
        .iter()
        .filter(|table| !table.rows.is_empty())
        .map(|table| format!("{}\n{table}\n", table.caption));
    Ok(Comparison { text: tables.chain(warnings).chain([conclusion]).collect(), regression_count: losses })
}

/// One row for each significant change.
fn build_change_table(analysis: &Analysis, changes: &[Change]) -> Table {
    let columns = [
        ("input", Text),
        ("key", Label),
        ("n", Number),
        ("contender", Label),
        ("speed-up [95%]", Number),
        ("change", Label),
    ];
    let mut table = Table::new("Cases that changed: the speed-up of the second run over the first", &columns);
    for Change { case, speedup, verdict, .. } in
        changes.iter().filter(|change| change.verdict.is_significant())
    {
        table.set_subheading(&analysis.format_group_title(case.group));
        let direction = if *verdict == Verdict::Win { "faster" } else { "slower" };
        table.push_row([
            case.point.display_name.clone(),
            case.point.key_type.to_owned(),
            format_size(case.point.size),
            case.format_label(),
            format_estimate(*speedup, format_ratio),
            direction.to_owned(),
        ]);
    }
    table
}

/// One row for each group, contender and key type.
fn build_mean_table(analysis: &Analysis, changes: &[Change]) -> Table {
    let columns = [
        ("contender", Label),
        ("key", Label),
        ("geometric mean [95%]", Number),
        ("worst", Number),
        ("faster/same/slower/unclear", Number),
    ];
    let mut table = Table::new("All common cases, aggregated over inputs and sizes", &columns);
    let row_keys: Vec<_> = changes
        .iter()
        .map(|Change { case, .. }| {
            (analysis.format_group_title(case.group), case.format_label(), case.point.key_type)
        })
        .collect();
    for row_key @ (title, label, key_type) in collect_unique(&row_keys) {
        let members =
            changes.iter().zip(&row_keys).filter(|(_, other)| *other == row_key).map(|(change, _)| change);
        let speedups: Vec<_> = members.clone().map(|change| change.speedup).collect();
        let min_speedup = speedups.iter().map(|speedup| speedup.value).fold(f64::INFINITY, f64::min);
        let counts: VerdictCounts = members.map(|change| change.verdict).collect();
        table.set_subheading(title);
        table.push_row([
            label.clone(),
            key_type.to_string(),
            format_estimate(Estimate::from_geometric_mean(&speedups), format_ratio),
            format_ratio(min_speedup),
            counts.format_compact(),
        ]);
    }
    table
}
