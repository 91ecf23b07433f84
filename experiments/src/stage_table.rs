//! The table that `--stages` prints: cdfsort's time by stage, and its counters.

use crate::case_runner::Outcome;
use crate::measure::timing::compute_median;
use crate::plan::BenchmarkCase;
use cdfsort_model::{Report, Stage};
use cdfsort_report::store;
use comfy_table::{CellAlignment, Table, presets::NOTHING};
use itertools::Itertools;

/// A column heading and a value.
type Cell = (&'static str, String);

/// One variant of cdfsort in one benchmark case.
pub struct StageRow {
    case: store::Case,
    median_seconds: f64,
    report: Report,
}

impl StageRow {
    /// The row of `outcome`, or `None` if it is a peer's.
    pub fn new(case: &BenchmarkCase, outcome: &Outcome) -> Option<Self> {
        Some(Self {
            report: outcome.report.clone()?,
            case: case.get_case_columns(outcome.entry),
            median_seconds: compute_median(&outcome.seconds),
        })
    }

    /// The cells that identify what was sorted. The dataset is first.
    fn format_labels(&self) -> Vec<Cell> {
        let case = &self.case;
        vec![
            ("dataset", case.dataset.clone()),
            ("key", case.key.clone()),
            ("n", case.n.to_string()),
            ("payload", case.payload.clone()),
            ("order", case.order.clone()),
            ("memory", case.memory.clone()),
            ("model", case.model.clone()),
            ("leaf sort", case.leaf_sort.clone()),
            ("threads", case.threads.to_string()),
            ("seed", case.seed.to_string()),
        ]
    }

    /// The cells of the times and the counters.
    fn format_measurements(&self) -> Vec<Cell> {
        let report = &self.report;
        let format_milliseconds = |seconds: f64| format!("{:.3}", seconds * 1e3);
        let format_percent =
            |key_count: u64| format!("{:.1}%", 100.0 * key_count as f64 / self.case.n as f64);
        let stage_times =
            Stage::ALL.map(|stage| (stage.name(), format_milliseconds(report.time(stage).as_secs_f64())));
        let counters = [
            ("passes", report.passes.to_string()),
            ("nodes", report.nodes.to_string()),
            ("knots", report.knots.to_string()),
            ("overflows", report.overflows.to_string()),
            ("overflowed", format_percent(report.overflowed_keys)),
            ("fallback", format_percent(report.rescued_keys)),
            ("leaf count", report.leaves.to_string()),
            ("merge or full network", format_percent(report.full_network_keys)),
        ];
        [("median", format_milliseconds(self.median_seconds))]
            .into_iter()
            .chain(stage_times)
            .chain(counters)
            .collect()
    }
}

/// The table as text. It omits each label, except the dataset, that is equal in all `rows`.
pub fn render_table(rows: &[StageRow]) -> String {
    let label_rows = rows.iter().map(StageRow::format_labels).collect_vec();
    let is_shown = |index: usize| index == 0 || !label_rows.iter().map(|labels| &labels[index].1).all_equal();
    let mut table = Table::new();
    table.load_style(NOTHING);
    for (row, labels) in rows.iter().zip(&label_rows) {
        let shown_labels =
            labels.iter().enumerate().filter(|(index, _)| is_shown(*index)).map(|(_, cell)| cell.clone());
        let (headings, values): (Vec<_>, Vec<_>) = shown_labels.chain(row.format_measurements()).unzip();
        table.set_header(headings).add_row(values);
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        let (left_padding, alignment) =
            if index == 0 { (0, CellAlignment::Left) } else { (2, CellAlignment::Right) };
        column.set_padding((left_padding, 0));
        column.set_cell_alignment(alignment);
    }
    format!(
        "cdfsort by stage, in ms. Stage times come from one additional sort, which stage timing slows.\n{table}"
    )
}
