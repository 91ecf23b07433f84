//! A diagram of the bitonic sorting network, with the keys after each step.

use std::path::Path;

use crate::{
    Error, Result,
    plot::{Align, BLACK, BLUE, Canvas, FIGURE_WIDTH, Font, GREY, LIGHT_GREY, RenderedFigure},
};

/// The maximum number of keys that a diagram can show legibly.
const MAX_KEY_COUNT: usize = 64;
const WIRE_SPACING: f64 = 13.0;
/// The horizontal distance between comparators of one step that would otherwise overlap.
const COMPARATOR_SPACING: f64 = 4.2;
/// The space on each side of a step's comparators.
const STEP_PADDING: f64 = 3.5;
const LEFT_MARGIN: f64 = 14.0;
/// The y coordinates of the header lines that show `k` and `j`.
const K_LABEL_Y: f64 = 8.0;
const J_LABEL_Y: f64 = 18.0;

/// The keys before the first step of a bitonic network, and after each step.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The input keys, formatted for display.
    pub keys: Vec<String>,
    /// The steps, in execution order.
    pub steps: Vec<TraceStep>,
}

/// One step: index `i` is compared with `i ^ j`, and the pair is put in ascending order if `i & k == 0`.
#[derive(Clone, Debug, Default)]
pub struct TraceStep {
    /// The length of the sorted runs that this merge stage produces.
    pub k: usize,
    /// The distance between the compared indices.
    pub j: usize,
    /// The keys after the step.
    pub keys: Vec<String>,
}

/// Draws the network with the keys on its wires. The extension of `path` selects SVG, PDF or PNG.
pub fn draw_trace(trace: &Trace, path: &Path) -> Result<()> {
    let key_count = trace.keys.len();
    let to_error = |cause| Error::Render { target: path.display().to_string(), cause };
    if !(1..=MAX_KEY_COUNT).contains(&key_count) {
        return Err(to_error(format!("a diagram shows 1 to {MAX_KEY_COUNT} keys, not {key_count}")));
    }
    if trace.steps.iter().any(|step| step.keys.len() != key_count || !(1..key_count).contains(&step.j)) {
        return Err(to_error(format!("every step must have {key_count} keys, and a j in 1..{key_count}")));
    }
    let min_key_width = Font::BOLD.measure_max_width(&trace.keys).min(100.0) + 2.0;
    // In a short network, the key columns widen to use more of the figure's width.
    let unused_width =
        FIGURE_WIDTH - 4.0 - LEFT_MARGIN - trace.steps.iter().map(compute_step_width).sum::<f64>();
    let key_width = min_key_width.max((unused_width / (trace.steps.len() + 1) as f64).min(30.0));

    let note = "Each arrow points to where the larger key goes. Exchanges, and the keys that they moved, are in bold.";
    let mut canvas = Canvas::from_paragraph(note, Font::BODY);
    let mut initial_keys = &trace.keys;
    let mut remaining_steps = &trace.steps[..];
    // Each iteration draws as many steps as fit across the figure, and at least one.
    loop {
        let right_edges = remaining_steps.iter().scan(LEFT_MARGIN + key_width, |right, step| {
            *right += compute_step_width(step) + key_width;
            Some(*right)
        });
        let fitting_count = right_edges.take_while(|&right| right < FIGURE_WIDTH - 3.0).count();
        let (steps, rest) = remaining_steps.split_at(fitting_count.max(1).min(remaining_steps.len()));
        canvas = canvas.append_below(draw_strip(initial_keys, steps, key_width));
        if rest.is_empty() {
            break;
        }
        initial_keys = &steps[steps.len() - 1].keys;
        remaining_steps = rest;
    }
    RenderedFigure::new(&canvas)?.save_as(path)
}

/// The width of a step's comparators, excluding its column of keys.
fn compute_step_width(step: &TraceStep) -> f64 {
    2.0 * STEP_PADDING + step.j as f64 * COMPARATOR_SPACING
}

fn compute_wire_y(wire: usize) -> f64 {
    30.0 + wire as f64 * WIRE_SPACING
}

/// Draws `initial_keys`, and then each of `steps` followed by its keys.
fn draw_strip(initial_keys: &[String], steps: &[TraceStep], key_width: f64) -> Canvas {
    let mut canvas = Canvas::with_height(compute_wire_y(initial_keys.len()));
    let draw_keys = |canvas: &mut Canvas, left: f64, keys: &[String], previous_keys: &[String]| {
        for (wire, (key, previous_key)) in keys.iter().zip(previous_keys).enumerate() {
            let font = if key == previous_key { Font::BODY } else { Font { color: BLUE, ..Font::BOLD } };
            let text = font.truncate_to_width(key, key_width);
            canvas.draw_text((left + key_width / 2.0, compute_wire_y(wire)), &text, font, Align::Center);
        }
    };
    canvas.draw_text((4.0, K_LABEL_Y), "k", Font::BOLD, Align::Left);
    canvas.draw_text((4.0, J_LABEL_Y), "j", Font::BOLD, Align::Left);
    draw_keys(&mut canvas, LEFT_MARGIN, initial_keys, initial_keys);
    let mut left = LEFT_MARGIN + key_width;
    let mut previous_keys = initial_keys;
    for step in steps {
        let right = left + compute_step_width(step);
        draw_step(&mut canvas, step, previous_keys, left, right);
        draw_keys(&mut canvas, right, &step.keys, previous_keys);
        left = right + key_width;
        previous_keys = &step.keys;
    }
    canvas
}

/// Draws the header, wires and comparators of `step` between `left` and `right`.
fn draw_step(canvas: &mut Canvas, step: &TraceStep, previous_keys: &[String], left: f64, right: f64) {
    let center_x = (left + right) / 2.0;
    canvas.draw_text((center_x, K_LABEL_Y), &step.k.to_string(), Font::BODY, Align::Center);
    canvas.draw_text((center_x, J_LABEL_Y), &step.j.to_string(), Font::BODY, Align::Center);
    let wires = 0..step.keys.len();
    for y in wires.clone().map(compute_wire_y) {
        canvas.draw_line(&[(left + 1.0, y), (right - 1.0, y)], LIGHT_GREY, 0.9);
    }
    for low in wires.clone() {
        let high = low ^ step.j;
        if high < low || !wires.contains(&high) {
            continue;
        }
        let x = left + STEP_PADDING + ((low % step.j) as f64 + 0.5) * COMPARATOR_SPACING;
        let is_ascending = low & step.k == 0;
        let [tail_y, tip_y] = if is_ascending { [low, high] } else { [high, low] }.map(compute_wire_y);
        let is_exchanged = step.keys[low] != previous_keys[low];
        let (color, stroke_width) = if is_exchanged { (BLACK, 1.0) } else { (GREY, 0.45) };
        let head_base_y = tip_y - 4.0 * (tip_y - tail_y).signum();
        canvas.draw_line(&[(x, tail_y), (x, head_base_y)], color, stroke_width);
        canvas.fill_polygon(&[(x, tip_y), (x - 1.7, head_base_y), (x + 1.7, head_base_y)], color);
    }
}
