//! The plain-text back end.

use std::fmt;

use comfy_table::{CellAlignment, LineStyle, TableStyle};

use super::{
    blocks::{
        ColumnKind::{Label, Number, Text},
        Table, TableRow,
    },
    findings, tables,
};
use crate::{
    analysis::{Analysis, Group, NO_MODEL_CAPTION},
    text::{escape_control_chars, format_number, format_ratio, format_size, join_optional},
};

/// The maximum number of cases that are listed individually. A larger run prints only the overview.
const MAX_LISTED_CASES: usize = 100;
/// The header row and the separator below it.
const HEADER_LINE_COUNT: usize = 2;

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = comfy_table::Table::new();
        grid.load_style(TableStyle::new().header_separator(LineStyle::none().fill('-')));
        grid.set_header(self.columns.iter().map(|column| escape_control_chars(&column.header)));
        for cells in self.iter_cell_rows() {
            grid.add_row(cells.iter().map(|cell| escape_control_chars(cell)));
        }
        for (grid_column, column) in grid.column_iter_mut().zip(&self.columns) {
            if column.kind == Number {
                grid_column.set_cell_alignment(CellAlignment::Right);
            }
        }
        // comfy-table has no cells that span columns, so subheadings are inserted between its lines.
        let mut lines = grid.lines();
        lines.by_ref().take(HEADER_LINE_COUNT).try_for_each(|line| writeln!(f, "{}", line.trim_end()))?;
        self.rows.iter().try_for_each(|row| match row {
            TableRow::Subheading(text) => writeln!(f, "{}", escape_control_chars(text)),
            TableRow::Cells(_) => writeln!(f, "{}", lines.next().unwrap_or_default().trim_end()),
        })
    }
}

/// Renders the tables, findings and warnings that are printed after a run.
pub fn render_terminal_summary(analysis: &Analysis) -> String {
    let case_count = analysis.iter_points().count();
    let listed_groups = if case_count <= MAX_LISTED_CASES { &analysis.groups[..] } else { &[] };
    let mut blocks = Vec::new();
    for group in listed_groups {
        let setting = group.setting;
        let separator = if setting.section.is_empty() { "" } else { ": " };
        let title = format!(
            "{}{separator}{setting}. Median throughput in {}",
            setting.section, group.throughput_unit.symbol
        );
        let mut measurements = group.points.iter().flat_map(|point| &point.measurements);
        if measurements.any(|measurement| !measurement.has_model_rows()) {
            blocks.push(format!("{}\n{}", escape_control_chars(&title), build_throughput_matrix(group)));
        }
        for table in [tables::build_transfer_table(group), tables::build_model_table(analysis, group)] {
            if !table.rows.is_empty() {
                blocks.push(format!("{}\n{table}", escape_control_chars(&table.caption)));
            }
        }
    }
    let overview = tables::build_overview_table(analysis);
    if !overview.rows.is_empty() && case_count > 1 {
        blocks.push(format!(
            "Speed-up over the fastest other contender (wins/ties/losses/unclear)\n{overview}"
        ));
    }
    let mut lines: Vec<_> = listed_groups.iter().flat_map(findings::describe_variants).collect();
    lines.push(findings::describe_verdicts(analysis));
    // The verdicts explain the marker only for cases that have a peer.
    let mut listed_points = listed_groups.iter().flat_map(|group| &group.points);
    if listed_points.any(|point| point.has_no_model && point.comparison.is_none()) {
        lines.push(NO_MODEL_CAPTION.to_owned());
    }
    lines.extend(findings::describe_worst_case(analysis));
    lines.extend(
        findings::collect_warnings(analysis)
            .into_iter()
            .map(|warning| format!("warning: {}", join_optional([Some(warning.text), warning.remedy], " "))),
    );
    blocks.push(lines.iter().map(|line| escape_control_chars(line)).collect::<Vec<_>>().join("\n"));
    blocks.join("\n")
}

/// A row for each point and a column for each series, except the non-primary variants in the model table.
fn build_throughput_matrix(group: &Group) -> Table {
    let is_in_model_table = |series_index: usize| {
        let mut measurements = group.points.iter().filter_map(|point| point.find_measurement(series_index));
        measurements.all(|measurement| measurement.has_model_rows())
    };
    let series_indices: Vec<_> = (0..group.series.len())
        .filter(|&index| Some(index) == group.primary_index || !is_in_model_table(index))
        .collect();
    let labels: Vec<_> = series_indices.iter().map(|&index| group.format_label(index)).collect();
    let mut columns = vec![("input", Text), ("key", Label), ("n", Number)];
    columns.extend(labels.iter().map(|label| (label.as_str(), Number)));
    if group.points.iter().any(|point| point.comparison.is_some()) {
        columns.extend([("speed-up [95%]", Number), ("verdict", Label)]);
    }

    let mut table = Table::new("", &columns);
    for point in &group.points {
        let mut cells = vec![point.format_marked_name(), point.key_type.to_owned(), format_size(point.size)];
        for &series_index in &series_indices {
            let throughput = group.find_throughput(point, series_index);
            cells.push(throughput.map_or("–".to_owned(), |throughput| format_number(throughput.value)));
        }
        if let Some(comparison) = point.comparison {
            cells.push(tables::format_estimate(comparison.speedup, format_ratio));
            cells.push(comparison.verdict.as_str().to_owned());
        }
        table.push_row(cells);
    }
    table
}
