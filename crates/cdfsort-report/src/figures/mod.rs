//! Selects and builds the figures of a run. Each `plot_*` function returns `None` if the rows do not support it.

mod curves;
mod facet;
mod figure;
mod models;
mod plotter;
mod scaling;
mod speedup;
mod stages;
mod throughput;
mod trace;

use std::collections::HashSet;

pub use figure::{Figure, format_fastest_peers};
pub use speedup::plot_headline;
pub use trace::{Trace, TraceStep, draw_trace};

use crate::{
    analysis::{Analysis, Group, count_datasets},
    plot::Palette,
    text::collect_unique,
};
use plotter::GroupPlotter;

pub fn build_palette(analysis: &Analysis) -> Palette {
    let series = analysis.groups.iter().flat_map(|group| &group.series);
    let series_names = series.map(|series| (series.format_name(), series.is_cdfsort()));
    let variant_names = analysis.run.tables.models.iter().map(|row| (row.data.variant.clone(), true));
    Palette::new(&collect_unique(series_names.chain(variant_names)))
}

/// The figures of the root models, which are fitted and timed on the CPU whichever back end sorted.
pub fn plot_root_models(analysis: &Analysis, palette: &Palette) -> Vec<Figure> {
    let cost_figures = analysis.groups.iter().flat_map(|group| {
        let plotter = GroupPlotter { analysis, group, palette };
        [plotter.plot_model_costs(), plotter.plot_pareto_fronts()]
    });
    cost_figures.flatten().chain(curves::plot_fitted_cdfs(analysis, palette)).collect()
}

/// The figures of each group, selected by which parameters vary in it.
pub fn plot_groups(analysis: &Analysis, palette: &Palette) -> Vec<Vec<Figure>> {
    let most_datasets_group = analysis.groups.iter().rev().max_by_key(|group| count_datasets(&group.points));
    // These keep later groups from repeating a shape or stage figure.
    let mut plotted_input_sets = HashSet::new();
    let mut plotted_stage_settings = HashSet::new();
    let plot_group = |group: &Group| {
        let plotter = GroupPlotter { analysis, group, palette };
        let setting = group.setting;
        let thread_groups = plotter.find_thread_sweep();
        // In a thread sweep, only the group with the most threads gets figures.
        if thread_groups.last().is_some_and(|last| last.setting != setting) {
            return Vec::new();
        }
        let points = group.select_largest_points();

        let mixes_files_and_distributions =
            points.iter().any(|point| point.is_file()) && points.iter().any(|point| !point.is_file());
        let has_most_datasets = most_datasets_group.is_some_and(|other| other.setting == setting);
        let input_set: Vec<_> = points
            .iter()
            .map(|point| (point.display_name.clone(), point.key_type.to_owned(), point.size))
            .collect();
        let needs_shape_figure =
            (mixes_files_and_distributions || has_most_datasets) && plotted_input_sets.insert(input_set);

        let mut measurements = points.iter().flat_map(|point| &point.measurements);
        let has_stage_rows = measurements.any(|measurement| !measurement.stage_rows.is_empty());
        let stage_setting = (setting.is_keys_only(), setting.backend == "gpu", setting.memory == "host");
        let needs_stage_figure = has_stage_rows && plotted_stage_settings.insert(stage_setting);

        let figures = [
            plotter.plot_parameter_sweeps(),
            plotter.plot_inputs(),
            plotter.plot_variants(),
            needs_shape_figure.then(|| plotter.plot_shape_statistics()).flatten(),
            plotter.plot_sizes(),
            plotter.plot_threads(&thread_groups),
            plotter.plot_speedup_heat_map(),
            needs_stage_figure.then(|| plotter.plot_stages()).flatten(),
            plotter.plot_sample_sizes(),
        ];
        figures.into_iter().flatten().chain(plotter.plot_ablations()).collect()
    };
    analysis.groups.iter().map(plot_group).collect()
}
