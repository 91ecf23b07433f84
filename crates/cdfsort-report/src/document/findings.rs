//! The sentences that state a run's results. Every number and verdict in them is computed from the rows.

use super::tables::format_estimate;
use crate::{
    analysis::{
        Analysis, DataPoint, Group, NO_MODEL_MARKER, SpeedupSummary, VerdictCounts, count_datasets,
        describe_absent_contenders, describe_code_paths, format_seed_count, summarize_speedups,
    },
    figures::format_fastest_peers,
    stats::{Estimate, MAX_INTERVAL_RATIO, MIN_SAMPLE_SIZE, VERDICT_MARGIN, Verdict},
    text::{collect_unique, format_count, format_list, format_ratio, format_size, format_size_range},
};

/// Formats `speedup` as "2.61× [2.58×, 2.63×]".
fn format_speedup(speedup: Estimate) -> String {
    format_estimate(speedup, |value| format_ratio(value) + "×")
}

/// Formats `summary` as "u64, n = 2²⁸, 3 seeds: geometric mean 2.61× [2.58×, 2.63×], worst ...".
fn describe_summary(summary: &SpeedupSummary) -> String {
    let SpeedupSummary { key_type, size_label, seed_label, min_speedup_input, verdict_counts, .. } = summary;
    let mean = format_speedup(summary.geometric_mean);
    let speedups = match verdict_counts.get_total() {
        1 => mean,
        _ => format!("geometric mean {mean}, worst {}×", format_ratio(summary.min_speedup)),
    };
    format!(
        "{key_type}, n = {size_label}, {seed_label}: {speedups} on {min_speedup_input}; {verdict_counts}."
    )
}

/// The sentences that qualify the verdict counts of `cases`, each with a leading space.
fn qualify_verdicts(cases: &[(&Group, &DataPoint)]) -> String {
    let count_verdicts = |is_selected: fn(&Group, &DataPoint) -> bool| -> VerdictCounts {
        let selected = cases.iter().filter(|(group, point)| is_selected(group, point));
        selected.filter_map(|(_, point)| Some(point.comparison?.verdict)).collect()
    };
    let mut text = describe_absent_contenders(cases.iter().copied());
    let counts = count_verdicts(|_, point| point.has_no_model);
    if counts.get_total() > 0 {
        let cases = format_count(counts.get_total(), "case");
        text += &format!(" In {cases} ({counts}), marked {NO_MODEL_MARKER}, cdfsort fitted no model.");
    }
    let counts = count_verdicts(|group, _| group.setting.has_transfers());
    if counts.get_total() > 0 {
        text += &format!(
            " In {} ({counts}), the times include transfers between host and GPU, which cdfsort stages through \
             pinned memory and the GPU baselines do not; those speed-ups compare the transfers as well as the sorts.",
            format_count(counts.get_total(), "case")
        );
    }
    text
}

/// States the verdict counts of the whole run.
pub fn describe_verdicts(analysis: &Analysis) -> String {
    let counts: VerdictCounts =
        analysis.iter_points().filter_map(|(_, point)| Some(point.comparison?.verdict)).collect();
    match counts.get_total() {
        0 if analysis.groups.is_empty() => "The run has no verified timing.".to_owned(),
        0 => format!(
            "The run measured {} of input, key type, size and setting. None compares cdfsort with another sort.",
            format_count(analysis.iter_points().count(), "case")
        ),
        total => format!(
            "Against the fastest other contender, in {} of input, key type, size and setting, cdfsort has {counts}.{}",
            format_count(total, "case"),
            qualify_verdicts(&analysis.iter_points().collect::<Vec<_>>())
        ),
    }
}

/// Returns an introduction to the headline figure, and one sentence for each key type and size in it.
pub fn describe_headline(analysis: &Analysis) -> Option<(String, Vec<String>)> {
    let (group, points) = analysis.select_headline_points()?;
    let inputs = format_count(count_datasets(points.iter().copied()), "input");
    let suite =
        if points.iter().all(|point| point.is_in_standard_suite()) { " of the standard suite" } else { "" };
    let introduction = format!(
        "On {inputs}{suite} ({}), {} has these speed-ups over the fastest other contender ({}), with 95% intervals.{}",
        group.setting,
        group.format_primary_label(),
        format_fastest_peers(group, &points),
        qualify_verdicts(&points.iter().map(|&point| (group, point)).collect::<Vec<_>>())
    );
    let summaries = summarize_speedups(&points, |point| point.get_peer_speedup());
    Some((introduction, summaries.iter().map(describe_summary).collect()))
}

/// States the worst loss or, if there is no loss, the smallest speed-up.
pub fn describe_worst_case(analysis: &Analysis) -> Option<String> {
    let cases: Vec<_> =
        analysis.iter_points().filter_map(|(group, point)| Some((group, point, point.comparison?))).collect();
    let losses: Vec<_> =
        cases.iter().copied().filter(|(.., comparison)| comparison.verdict == Verdict::Loss).collect();
    let candidates = if losses.is_empty() { &cases } else { &losses };
    let (group, point, comparison) =
        candidates.iter().min_by(|(.., a), (.., b)| a.speedup.value.total_cmp(&b.speedup.value))?;
    let prefix = match losses.len() {
        0 => "No measured case is a clear loss. The smallest speed-up is".to_owned(),
        1 => "The one loss is".to_owned(),
        loss_count => format!(
            "The {loss_count} losses are at {}. The worst is",
            format_size_histogram(losses.iter().map(|(_, point, _)| point.size).collect())
        ),
    };
    Some(format!(
        "{prefix} {}× against {} on {} ({}, n = {}; {}{}).",
        format_ratio(comparison.speedup.value),
        group.format_label(comparison.peer_index),
        point.format_marked_name(),
        point.key_type,
        format_size(point.size),
        group.setting,
        group.format_variant_suffix()
    ))
}

/// Formats each distinct size with its count, as "n = 2¹⁰ (4) and n = 2¹³ (1)", if `sizes` has 2 to 4 distinct
/// values. Otherwise formats their range.
fn format_size_histogram(mut sizes: Vec<u64>) -> String {
    sizes.sort_unstable();
    let bins: Vec<_> = sizes.chunk_by(|a, b| a == b).collect();
    match bins.len() {
        2..=4 => format_list(bins.iter().map(|bin| format!("n = {} ({})", format_size(bin[0]), bin.len()))),
        _ => format!("n = {}", format_size_range(sizes.iter().copied())),
    }
}

/// States what `group` measured, and its verdict counts.
pub fn describe_group(group: &Group) -> String {
    let points = &group.points;
    let inputs = format_count(count_datasets(points), "input");
    let sizes = format_size_range(points.iter().map(|point| point.size));
    let key_types = format_list(collect_unique(points.iter().map(|point| point.key_type)));
    let scope = format!("This section sorts {inputs} of {sizes} keys, as {key_types} ({}).", group.setting);
    let counts: VerdictCounts = points.iter().filter_map(|point| Some(point.comparison?.verdict)).collect();
    match counts.get_total() {
        0 => scope,
        _ => format!(
            "{scope} Against the fastest other contender, {} has {counts}.{}",
            group.format_primary_label(),
            qualify_verdicts(&points.iter().map(|point| (group, point)).collect::<Vec<_>>())
        ),
    }
}

/// States the result of each ablation, and the fastest other variant for each key type and size.
pub fn describe_variants(group: &Group) -> Vec<String> {
    let points = group.select_largest_points();
    let mut findings = describe_ablations(group, &points);
    for type_and_size in collect_unique(points.iter().map(|point| point.get_type_and_size())) {
        let matching_points: Vec<_> =
            points.iter().copied().filter(|point| point.get_type_and_size() == type_and_size).collect();
        findings.extend(describe_fastest_variant(group, &matching_points));
    }
    findings
}

fn describe_ablations(group: &Group, points: &[&DataPoint]) -> Vec<String> {
    let mut findings = Vec::new();
    for ablation in group.find_ablations() {
        let enabled = group.series[ablation.enabled_index].format_name();
        let disabled = group.series[ablation.disabled_index].format_name();
        let summaries = summarize_speedups(points, |point| {
            point.estimate_speedup(ablation.enabled_index, ablation.disabled_index)
        });
        for summary in summaries {
            let effect = match summary.geometric_mean.to_verdict(VERDICT_MARGIN) {
                Verdict::Win => "is faster than",
                Verdict::Loss => "is slower than",
                Verdict::Tie => "ties with",
                Verdict::Unclear => "has no clear verdict against",
            };
            findings.push(format!(
                "Overall, {enabled} {effect} {disabled}. {} For {}",
                ablation.scope,
                describe_summary(&summary)
            ));
        }
    }
    findings
}

/// Names the fastest variant other than the primary one, if at least three ran on all of `points`, which have
/// one key type and size.
fn describe_fastest_variant(group: &Group, points: &[&DataPoint]) -> Option<String> {
    let primary_index = group.primary_index?;
    let estimate_mean_speedup = |series_index: usize| {
        let speedups = points.iter().map(|point| {
            if group.is_sample_size_variation(point, point.find_measurement(series_index)?) {
                return None;
            }
            point.estimate_speedup(series_index, primary_index)
        });
        Some((series_index, Estimate::from_geometric_mean(&speedups.collect::<Option<Vec<_>>>()?)))
    };
    let other_indices = (0..group.count_variants()).filter(|&index| {
        // A change of leaf sort is an ablation, not another model.
        index != primary_index
            && group.series[index].has_network_leaves == group.series[primary_index].has_network_leaves
    });
    let variants: Vec<_> = other_indices.filter_map(estimate_mean_speedup).collect();
    if variants.len() < 3 {
        return None;
    }
    let &(fastest_index, speedup) = variants.iter().max_by(|(_, a), (_, b)| a.value.total_cmp(&b.value))?;
    Some(format!(
        "Of {} on {} ({}, n = {}, {}), the fastest is {}, at {} the speed of {} ({}).{}",
        format_count(variants.len(), "other variant"),
        format_count(points.len(), "input"),
        points[0].key_type,
        format_size(points[0].size),
        format_seed_count(points.iter().copied()),
        group.series[fastest_index].format_name(),
        format_speedup(speedup),
        group.series[primary_index].format_name(),
        speedup.to_verdict(VERDICT_MARGIN).as_str(),
        describe_code_paths(group)
    ))
}

/// A limit on the reliability of the results.
pub struct Warning {
    pub text: String,
    /// How to avoid it in another run. Only the terminal shows this.
    pub remedy: Option<String>,
}

pub fn collect_warnings(analysis: &Analysis) -> Vec<Warning> {
    let measurements = analysis.iter_points().flat_map(|(_, point)| &point.measurements);
    let throughputs: Vec<_> = measurements.map(|measurement| measurement.keys_per_second).collect();
    let comparisons: Vec<_> = analysis.iter_points().filter_map(|(_, point)| point.comparison).collect();
    let no_interval_count = throughputs.iter().filter(|throughput| throughput.interval.is_none()).count();
    let noisy_count = throughputs.iter().filter(|throughput| throughput.is_noisy()).count();
    let unclear_count = comparisons
        .iter()
        .filter(|comparison| comparison.verdict == Verdict::Unclear && comparison.speedup.is_noisy())
        .count();
    let medians = format_count(throughputs.len(), "median");
    let max_width_percent = (MAX_INTERVAL_RATIO - 1.0) * 100.0;
    let noise_remedy = Some("Close other programs, or use more seeds and repetitions.".to_owned());

    let mut warnings = Vec::new();
    let mut add_warning = |text, remedy| warnings.push(Warning { text, remedy });
    if analysis.run.manifest.finished.is_none() {
        add_warning(
            "The run is unfinished, so this covers only the rows that it had saved.".to_owned(),
            None,
        );
    }
    if analysis.excluded_row_count > 0 {
        let rows = format_count(analysis.excluded_row_count, "row");
        add_warning(
            format!("Excluded: {rows} of runs.csv with an unverified output, no keys or no time."),
            None,
        );
    }
    if no_interval_count > 0 {
        add_warning(
            format!(
                "Too few repetitions: {no_interval_count} of {medians} have no interval and give no verdict."
            ),
            Some(format!("Use at least {MIN_SAMPLE_SIZE}.")),
        );
    }
    if unclear_count > 0 {
        let cases = format_count(comparisons.len(), "case");
        let text = format!(
            "Noise is too high for a verdict in {unclear_count} of {cases}: the interval is over \
             {max_width_percent}% wide and shows no significant difference."
        );
        add_warning(text, noise_remedy);
    } else if noisy_count * 10 > throughputs.len() {
        let text = format!(
            "Noise is high: {noisy_count} of {medians} have an interval over {max_width_percent}% wide."
        );
        add_warning(text, noise_remedy);
    }
    warnings
}
