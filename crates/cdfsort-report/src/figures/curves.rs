//! True and fitted CDFs, with their residuals.

use std::collections::HashMap;

use plotters::style::RGBColor;

use super::figure::{Figure, format_type_and_size};
use crate::{
    analysis::Analysis,
    plot::{
        Axis, BLACK, Canvas, Curve, CurveKind, Font, GridLayout, LegendSymbol, Palette, Style, XyPanel,
        draw_legend, draw_panel_grid, paginate_strips,
    },
    store::CurvePoint,
    text::{collect_unique, format_count, format_power, slugify},
};

/// The maximum number of inputs to plot for a study. They are selected at even intervals from those stored.
const MAX_STUDY_INPUTS: usize = 4;
/// The same limit for a benchmark.
const MAX_BENCHMARK_INPUTS: usize = 12;
const TRUE_CDF_STYLE: Style = Style::from_color(RGBColor(200, 200, 200));

/// A [`CurvePoint`] with `x` in axis coordinates.
#[derive(PartialEq)]
struct CdfPoint {
    x: f64,
    actual: f64,
    fitted: f64,
}

/// A fitted CDF, and every model that produced exactly these points.
struct FittedCdf<'a> {
    models: Vec<&'a str>,
    points: Vec<CdfPoint>,
}

/// One figure for each input, with a panel for each variant.
pub fn plot_fitted_cdfs(analysis: &Analysis, palette: &Palette) -> Vec<Figure> {
    let points = analysis.run.tables.curves.iter().filter(|point| point.x.is_finite());
    let mut points_by_input = HashMap::<_, Vec<&CurvePoint>>::new();
    for point in points.clone() {
        points_by_input.entry((&point.dataset, &point.key, point.n)).or_default().push(point);
    }
    let mut inputs = collect_unique(points.map(|point| (&point.dataset, &point.key, point.n)));
    // An input whose keys are all equal has no range to plot.
    inputs.retain(|input| points_by_input[input].iter().any(|point| point.x != points_by_input[input][0].x));
    let is_study = analysis.run.manifest.setup.study.is_some();
    let figure_count = inputs.len().min(if is_study { MAX_STUDY_INPUTS } else { MAX_BENCHMARK_INPUTS });
    let plot_input = |figure_index: usize| {
        let input @ (dataset, key_type, size) =
            inputs[figure_index * (inputs.len() - 1) / (figure_count - 1).max(1)];
        let name = analysis.get_display_name(dataset);
        let title = format!("{name}, {}", format_type_and_size(key_type, size));
        let legend = draw_legend(&[
            ("true CDF".to_owned(), LegendSymbol::Curve(TRUE_CDF_STYLE, CurveKind::ThickLine)),
            (
                "fitted CDF, in its variant's colour".to_owned(),
                LegendSymbol::Curve(Style::from_color(BLACK), CurveKind::Line),
            ),
        ]);
        let mut caption = format!(
            "True CDF and separately fitted root models of {title}. Below each is its residual, fitted minus true, \
             on its own scale. Variants with identical predictions share a panel."
        );
        if figure_count < inputs.len() {
            caption += &format!(" The file curves.csv has all {}.", format_count(inputs.len(), "input"));
        }
        let header = Canvas::from_paragraph(&title, Font::BOLD).append_below(legend);
        let pages = paginate_strips(&header, draw_cdf_panels(&points_by_input[&input], palette));
        Figure { file_stem: slugify(&format!("cdf {name} {key_type}")), caption, pages }
    };
    (0..figure_count).map(plot_input).collect()
}

/// Draws one panel for each distinct fitted CDF in `rows`, which belong to one input.
fn draw_cdf_panels(rows: &[&CurvePoint], palette: &Palette) -> Vec<Canvas> {
    let (x_axis, key_to_x) = build_key_axis(rows);
    let mut cdfs: Vec<FittedCdf> = Vec::new();
    for model in collect_unique(rows.iter().map(|row| &*row.model)) {
        let model_rows = rows.iter().filter(|row| row.model == model);
        let mut points: Vec<_> = model_rows
            .map(|row| CdfPoint { x: key_to_x(row.x), actual: row.actual, fitted: row.fitted })
            .collect();
        points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.actual.total_cmp(&b.actual)));
        points.dedup();
        match cdfs.iter_mut().find(|cdf| cdf.points == points) {
            Some(cdf) => cdf.models.push(model),
            None => cdfs.push(FittedCdf { models: vec![model], points }),
        }
    }
    let build_panel = |FittedCdf { models, points }: &FittedCdf| {
        let style = palette.get_style(models[0], true);
        let build_curve = |style, kind, get_y: fn(&CdfPoint) -> f64| {
            Curve::from_values(style, kind, points.iter().map(|point| (point.x, get_y(point))))
        };
        let residuals = build_curve(style, CurveKind::Line, |point| (point.fitted - point.actual) * 100.0);
        let max_residual = residuals.points.iter().map(|(_, y)| y.value.abs()).fold(1e-3, f64::max);
        // The axis is so short that it has space for ticks only at zero and at its ends.
        let bound = round_up_to_tick(max_residual);
        XyPanel {
            title: models.join(", "),
            x_axis: x_axis.clone(),
            y_axis: Axis::new_linear("CDF", [0.0, 1.0]),
            curves: vec![
                build_curve(TRUE_CDF_STYLE, CurveKind::ThickLine, |point| point.actual),
                build_curve(style, CurveKind::Line, |point| point.fitted),
            ],
            lower_plot: Some((
                Axis::new_linear("Residual (%\u{a0}of\u{a0}n)", [-bound, bound]),
                vec![residuals],
            )),
        }
    };
    let column_count = match cdfs.len() {
        count @ ..=3 => count,
        4 => 2,
        5 | 6 => 3,
        _ => 4,
    };
    let plot_height = if cdfs.len() > 2 { 68.0 } else { 110.0 };
    draw_panel_grid(
        &cdfs.iter().map(build_panel).collect::<Vec<_>>(),
        GridLayout { column_count, plot_height },
    )
}

/// Rounds `value` up to 1, 2 or 5 times a power of ten.
fn round_up_to_tick(value: f64) -> f64 {
    let decade = 10f64.powf(value.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|mantissa| mantissa * decade)
        .into_iter()
        .find(|&tick| tick >= value)
        .unwrap_or(10.0 * decade)
}

/// Returns an axis for the keys of `rows`, shifted and scaled so that its labels are short, and the function
/// that converts a key to a value on it.
fn build_key_axis(rows: &[&CurvePoint]) -> (Axis, impl Fn(f64) -> f64 + use<>) {
    let mut keys: Vec<f64> = rows.iter().map(|row| row.x).collect();
    keys.sort_by(f64::total_cmp);
    let min = keys[0];
    let median = keys[keys.len() / 2];
    let upper_quartile = keys[keys.len() * 3 / 4];
    let max = keys[keys.len() - 1];
    // Halving keeps the difference of two extreme keys finite.
    let half_range = max / 2.0 - min / 2.0;
    // On a linear axis, a heavy-tailed CDF would look like one step at the left edge.
    let is_heavy_tailed = median / 2.0 - min / 2.0 < half_range / 40.0 && upper_quartile > min;
    // The minimum is subtracted if the axis could not otherwise show the keys or tell them apart.
    let is_shifted = if is_heavy_tailed {
        let first_gap = keys.iter().find(|&&key| key > min).map_or(1.0, |key| key - min);
        !(min > 0.0 && min < 1e3 * first_gap)
    } else {
        half_range < min.abs() / 100.0
    };
    let (name, origin) = if is_shifted { ("Key − minimum", min) } else { ("Key", 0.0) };
    let max_magnitude = if is_shifted { half_range * 2.0 } else { min.abs().max(max.abs()) };
    let exponent = if max_magnitude.is_normal() { max_magnitude.log10().floor() as i32 } else { 0 };
    let (title, scale) = if is_heavy_tailed || (-2..=2).contains(&exponent) {
        (name.to_owned(), 1.0)
    } else {
        (format!("{name} (×{})", format_power(10, exponent)), 10f64.powi(exponent))
    };
    let key_to_x = move |key: f64| (key - origin) / scale;
    let values = keys.into_iter().map(key_to_x);
    let axis = if is_heavy_tailed {
        Axis::new_logarithmic(&title, values)
    } else {
        Axis::new_linear(&title, values)
    };
    (axis, key_to_x)
}
