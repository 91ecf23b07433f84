//! The tables of results.

use super::blocks::{
    ColumnKind::{Label, Number, Text},
    Table,
};
use crate::{
    analysis::{
        Analysis, DataPoint, Group, NO_MODEL_MARKER, describe_code_paths, format_absent_contenders,
        format_seed_count, summarize_speedups,
    },
    stats::{Estimate, Verdict, compute_median},
    store::{ModelQuality, Stages},
    text::{
        collect_unique, escape_control_chars, format_integer, format_number, format_ratio, format_size,
        join_optional,
    },
};

/// Formats `estimate` as "2.61 [2.58, 2.63]".
pub fn format_estimate(estimate: Estimate, format_value: fn(f64) -> String) -> String {
    let value = format_value(estimate.value);
    match estimate.interval {
        Some((low, high)) => format!("{value} [{}, {}]", format_value(low), format_value(high)),
        None => value,
    }
}

fn format_group_subheading(analysis: &Analysis, group: &Group) -> String {
    analysis.format_group_title(group) + &group.format_variant_suffix()
}

/// The speed-up summaries of each group: at each input's largest size, or at every size if there is one group.
pub fn build_overview_table(analysis: &Analysis) -> Table {
    let caption = "Speed-up over the fastest other contender at each input's largest size: the geometric mean with \
                   its 95% interval, the worst case, and the numbers of wins, ties, losses and unclear cases.";
    let columns = [
        ("key", Label),
        ("n", Label),
        ("seeds", Number),
        ("geometric mean", Number),
        ("worst", Number),
        ("on", Text),
        ("W/T/L/?", Number),
    ];
    let mut table = Table::new(caption, &columns);
    for group in &analysis.groups {
        let points = if analysis.has_multiple_groups() {
            group.select_largest_points()
        } else {
            group.points.iter().collect()
        };
        for summary in summarize_speedups(&points, |point| point.get_peer_speedup()) {
            if analysis.has_multiple_groups() {
                let absences = format_absent_contenders(points.iter().map(|&point| (group, point)));
                table.set_subheading(&join_optional(
                    [
                        Some(format_group_subheading(analysis, group)),
                        group.setting.has_transfers().then(|| "transfers included".to_owned()),
                        absences,
                    ],
                    "; ",
                ));
            }
            let verdicts = summary.verdict_counts.format_compact();
            table.push_row([
                summary.key_type.to_owned(),
                summary.size_label,
                summary.seed_label.trim_end_matches(char::is_alphabetic).trim_end().to_owned(),
                format_estimate(summary.geometric_mean, format_ratio),
                format_ratio(summary.min_speedup),
                summary.min_speedup_input,
                match summary.no_model_count {
                    0 => verdicts,
                    count => format!("({count}{NO_MODEL_MARKER}) {verdicts}"),
                },
            ]);
        }
    }
    if table.contains_text(NO_MODEL_MARKER) {
        table.caption += " A number in parentheses counts the marked cases.";
    }
    table
}

/// Appends a row of `point`'s name and `cells`. Its key type and size go in a subheading if another of
/// `all_points` shares them, and otherwise after the name.
fn push_point_row(
    table: &mut Table,
    all_points: &[&DataPoint],
    point: &DataPoint,
    cells: impl IntoIterator<Item = String>,
) {
    let size = format_size(point.size);
    let similar_points =
        all_points.iter().filter(|other| other.get_type_and_size() == point.get_type_and_size());
    let name = if similar_points.count() > 1 {
        table.set_subheading(&format!("{}, n = {size}", point.key_type));
        point.format_marked_name()
    } else {
        table.set_subheading("Inputs with a unique key type or size");
        format!("{} ({}, {size})", point.format_marked_name(), point.key_type)
    };
    table.push_row([name].into_iter().chain(cells));
}

/// The speed-up on each input at its largest size or, if cdfsort was not compared with a peer, every throughput.
pub fn build_result_table(group: &Group) -> Table {
    let points = group.select_largest_points();
    match group.primary_index {
        Some(primary_index) if points.iter().any(|point| point.comparison.is_some()) => {
            build_speedup_table(group, &points, primary_index)
        }
        _ => build_throughput_table(group, &points),
    }
}

/// Omits the measurements that [`build_model_table`] lists.
fn build_throughput_table(group: &Group, points: &[&DataPoint]) -> Table {
    let caption = format!(
        "Median throughput in {}, with 95% intervals from {}. Setting: {}.",
        group.throughput_unit.symbol,
        format_seed_count(points.iter().copied()),
        group.setting
    );
    let mut table = Table::new(&caption, &[("input", Text), ("contender", Text), ("throughput", Number)]);
    for point in points {
        for measurement in point.measurements.iter().filter(|measurement| !measurement.has_model_rows()) {
            let throughput = format_estimate(group.get_throughput(measurement), format_number);
            push_point_row(
                &mut table,
                points,
                point,
                [group.format_label(measurement.series_index), throughput],
            );
        }
    }
    table
}

fn build_speedup_table(group: &Group, points: &[&DataPoint], primary_index: usize) -> Table {
    let caption = format!(
        "Median throughput in {} of {} and of the fastest other contender, and the paired speed-up with its 95% \
         interval from {}.{} Setting: {}.",
        group.throughput_unit.symbol,
        group.format_primary_label(),
        format_seed_count(points.iter().copied()),
        group.describe_absent_contenders(points),
        group.setting
    );
    let columns = [
        ("input", Text),
        ("cdfsort", Number),
        ("fastest other", Label),
        ("throughput", Number),
        ("speed-up", Number),
        ("verdict", Label),
    ];
    let mut table = Table::new(&caption, &columns);
    for point in points {
        let Some(comparison) = point.comparison else { continue };
        let format_throughput = |series_index| {
            group
                .find_throughput(point, series_index)
                .map_or_else(String::new, |throughput| format_number(throughput.value))
        };
        let cells = [
            format_throughput(primary_index),
            group.format_label(comparison.peer_index),
            format_throughput(comparison.peer_index),
            format_estimate(comparison.speedup, format_ratio),
            comparison.verdict.as_str().to_owned(),
        ];
        push_point_row(&mut table, points, point, cells);
    }
    table
}

/// cdfsort's time in transfers and in the sort itself, at every size, if the setting has transfers.
pub fn build_transfer_table(group: &Group) -> Table {
    let caption = format!(
        "Time of {} in ms, in transfers between host and GPU and in the sort on the GPU, from separate sorts with \
         stage timing enabled. The baselines' times are not split. Setting: {}.",
        group.format_primary_label(),
        group.setting
    );
    let columns = [
        ("input", Text),
        ("key", Label),
        ("n", Number),
        ("transfer", Number),
        ("sort", Number),
        ("% in transfer", Number),
    ];
    let mut table = Table::new(&caption, &columns);
    for point in group.points.iter().filter(|_| group.setting.has_transfers()) {
        let primary = group.primary_index.and_then(|index| point.find_measurement(index));
        let Some(primary) = primary.filter(|primary| !primary.stage_rows.is_empty()) else { continue };
        let compute_milliseconds = |get_seconds: fn(&Stages) -> f64| {
            compute_median(primary.stage_rows.iter().map(|row| get_seconds(row) * 1e3))
        };
        let transfer = compute_milliseconds(|row| row.transfer_seconds);
        let sort = compute_milliseconds(|row| row.train_seconds + row.partition_seconds + row.leaves_seconds);
        let cells = [point.format_marked_name(), point.key_type.to_owned(), format_size(point.size)];
        table.push_row(
            cells
                .into_iter()
                .chain([transfer, sort, transfer / (transfer + sort) * 100.0].map(format_number)),
        );
    }
    table
}

/// The statistics of `models.csv`, as medians over the seeds. Variations in sample size are listed only if the
/// run has one group.
pub fn build_model_table(analysis: &Analysis, group: &Group) -> Table {
    /// A column's header, accessor and formatter.
    type Statistic = (&'static str, fn(&ModelQuality) -> f64, fn(f64) -> String);
    let format_percent = |percent: f64| if percent == 0.0 { "0".to_owned() } else { format!("{percent:.1}") };
    let statistics: [Statistic; 9] = [
        ("train", |row| row.train_seconds * 1e6, format_number),
        ("bytes", |row| row.bytes as f64, |bytes| format_integer(bytes as u64)),
        ("predict", |row| row.predictions_per_second / 1e6, format_number),
        ("mean", |row| row.mean_rank_error * 100.0, format_number),
        ("max", |row| row.max_rank_error * 100.0, format_number),
        ("KS", |row| row.ks_distance * 100.0, format_number),
        ("bucket", |row| row.largest_bucket_ratio, format_number),
        ("over", |row| row.overflow_share * 100.0, format_percent),
        ("leaf", |row| row.full_network_share * 100.0, format_percent),
    ];
    let caption = format!(
        "The CDF variants. Columns train to bucket describe a root model that is fitted apart from the sort and timed \
         on one CPU thread: training time in µs; size in bytes; million predictions per second; mean and maximum \
         rank error and Kolmogorov-Smirnov distance, in % of n, on keys outside the sample; and ratio of the \
         largest bucket to the mean. The last three describe the sort ({}): % of keys that overflowed, % whose leaf \
         took the fallback, and end-to-end throughput in {}.{}",
        group.setting,
        group.throughput_unit.symbol,
        describe_code_paths(group)
    );
    let mut columns = vec![("variant", Text)];
    columns.extend(statistics.map(|(header, ..)| (header, Number)));
    columns.push(("sort", Number));
    let mut table = Table::new(&caption, &columns);
    for point in group.select_largest_points() {
        for measurement in point.measurements.iter().filter(|measurement| measurement.has_model_rows()) {
            if analysis.has_multiple_groups() && group.is_sample_size_variation(point, measurement) {
                continue;
            }
            table.set_subheading(&format!(
                "{}, {}, n = {}",
                point.format_marked_name(),
                point.key_type,
                format_size(point.size)
            ));
            let mut cells = vec![group.get_series(measurement).format_name()];
            cells.extend(statistics.map(|(_, get_value, format_value)| {
                format_value(measurement.compute_model_median(get_value))
            }));
            cells.push(format_number(group.get_throughput(measurement).value));
            table.push_row(cells);
        }
    }
    table
}

/// Every loss, and every unclear case with a speed-up below 1, in ascending order of speed-up within each group.
pub fn build_loss_table(analysis: &Analysis) -> Table {
    let caption =
        "Every measured case, at any size, in which cdfsort loses, or is slower without a clear verdict.";
    let columns = [
        ("input", Text),
        ("key", Label),
        ("n", Number),
        ("seeds", Number),
        ("faster contender", Label),
        ("speed-up", Number),
        ("verdict", Label),
    ];
    let mut table = Table::new(caption, &columns);
    for group in &analysis.groups {
        let mut losses: Vec<_> =
            group.points.iter().filter_map(|point| Some((point, point.comparison?))).collect();
        losses.retain(|(_, comparison)| comparison.speedup.value < 1.0 && comparison.verdict != Verdict::Tie);
        losses.sort_by(|(_, a), (_, b)| a.speedup.value.total_cmp(&b.speedup.value));
        for (point, comparison) in losses {
            table.set_subheading(&format_group_subheading(analysis, group));
            table.push_row([
                point.format_marked_name(),
                point.key_type.to_owned(),
                format_size(point.size),
                point.count_seeds().to_string(),
                group.format_label(comparison.peer_index),
                format_estimate(comparison.speedup, format_ratio),
                comparison.verdict.as_str().to_owned(),
            ]);
        }
    }
    table
}

/// The shape statistics of each dataset, at its largest size and first key type.
pub fn build_input_table(analysis: &Analysis) -> Table {
    let caption = "The inputs, each at its largest size: the fraction of distinct keys; the skew (third standardised \
                   moment); the Kolmogorov-Smirnov distance from the uniform distribution over the keys' range; and \
                   the fraction of unequal neighbours that ascend. The first and third are estimates on long inputs.";
    let columns = [
        ("input", Text),
        ("key", Label),
        ("n", Number),
        ("distinct", Number),
        ("skew", Number),
        ("distance", Number),
        ("presorted", Number),
    ];
    let mut table = Table::new(caption, &columns);
    let points: Vec<_> = analysis.iter_points().map(|(_, point)| point).collect();
    for dataset in collect_unique(points.iter().map(|point| point.dataset)) {
        let candidates = points.iter().rev().filter(|point| point.dataset == dataset);
        let Some(point) = candidates.max_by_key(|point| point.size) else { continue };
        let name = if point.display_name == escape_control_chars(dataset) {
            point.display_name.clone()
        } else {
            format!("{}, in full: {dataset}", point.display_name)
        };
        let statistics = [
            format_number(point.compute_input_median(|input| input.distinct_share)),
            format_two_decimals(point.compute_input_median(|input| input.skew)),
            format_two_decimals(point.compute_input_median(|input| input.uniform_distance)),
            format_two_decimals(point.compute_input_median(|input| input.presortedness)),
        ];
        let mut cells = vec![name, point.key_type.to_owned(), format_size(point.size)];
        cells.extend(statistics.map(|cell| cell.replace("NaN", "–")));
        table.push_row(cells);
    }
    table
}

/// Formats `value` with two decimals, and never as negative zero.
fn format_two_decimals(value: f64) -> String {
    format!("{:.2}", if value.abs() < 0.005 { 0.0 } else { value }).replace('-', "−")
}
