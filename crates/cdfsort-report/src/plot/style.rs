//! One colour and one marker for each contender, in every figure of every run.
//!
//! Marker shape and fill identify a series without colour, so figures work in greyscale: cdfsort's variants
//! are filled and its peers are hollow.

use std::{collections::HashMap, f64::consts::TAU};

use plotters::style::RGBColor;

pub type Color = RGBColor;

pub const BLACK: Color = RGBColor(34, 34, 34);
pub const GREY: Color = RGBColor(120, 120, 120);
pub const LIGHT_GREY: Color = RGBColor(226, 226, 226);
pub const WHITE: Color = RGBColor(255, 255, 255);
// Mostly Okabe and Ito's colours, which remain distinguishable with colour blindness.
pub const BLUE: Color = RGBColor(0, 94, 166);
pub const ORANGE: Color = RGBColor(230, 159, 0);
const RED: Color = RGBColor(213, 94, 0);
const GREEN: Color = RGBColor(0, 148, 108);
const PINK: Color = RGBColor(204, 111, 163);
const SKY_BLUE: Color = RGBColor(76, 170, 226);
const PURPLE: Color = RGBColor(108, 62, 153);
const BROWN: Color = RGBColor(133, 87, 35);
const SLATE: Color = RGBColor(96, 104, 112);
const OLIVE: Color = RGBColor(138, 143, 26);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    Circle,
    Square,
    Diamond,
    TriangleUp,
    TriangleDown,
    TriangleLeft,
    TriangleRight,
    Star,
    Cross,
    Hourglass,
}

impl Marker {
    /// The vertices around the origin, with about the visual weight of a unit circle. `Circle` has none.
    pub fn to_vertices(self) -> Vec<(f64, f64)> {
        // Vertices at equal angles, clockwise from `rotation` turns past the top, alternating between `radii`.
        let build_polygon = |vertex_count: usize, rotation: f64, radii: &[f64]| {
            let compute_vertex = |index: usize| {
                let (sin, cos) = (TAU * (rotation + index as f64 / vertex_count as f64)).sin_cos();
                let radius = radii[index % radii.len()];
                (radius * sin, -radius * cos)
            };
            (0..vertex_count).map(compute_vertex).collect()
        };
        match self {
            Self::Circle => Vec::new(),
            Self::Square => build_polygon(4, 0.125, &[1.25]),
            Self::Diamond => build_polygon(4, 0.0, &[1.3]),
            Self::TriangleUp => build_polygon(3, 0.0, &[1.35]),
            Self::TriangleRight => build_polygon(3, 0.25, &[1.35]),
            Self::TriangleDown => build_polygon(3, 0.5, &[1.35]),
            Self::TriangleLeft => build_polygon(3, 0.75, &[1.35]),
            Self::Star => build_polygon(10, 0.0, &[1.5, 0.65]),
            Self::Cross => build_polygon(8, 0.125, &[1.6, 0.55]),
            Self::Hourglass => vec![(-1.0, -1.1), (1.0, -1.1), (-1.0, 1.1), (1.0, 1.1)],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub color: Color,
    pub marker: Marker,
    pub is_filled: bool,
}

impl Style {
    /// A filled circle, for marks that do not represent a contender.
    pub const fn from_color(color: Color) -> Self {
        Self { color, marker: Marker::Circle, is_filled: true }
    }
}

const VARIANT_STYLES: [(&str, Color, Marker); 10] = [
    ("tree", BLUE, Marker::Circle),
    ("tree-compare", SKY_BLUE, Marker::TriangleLeft),
    ("binary-search", PURPLE, Marker::TriangleRight),
    ("tree-step", SLATE, Marker::Square),
    ("linear", ORANGE, Marker::TriangleDown),
    ("histogram", GREEN, Marker::TriangleUp),
    ("rmi", RED, Marker::Diamond),
    ("radix-spline", PINK, Marker::Cross),
    ("pgm", BROWN, Marker::Star),
    ("tree with network leaves", OLIVE, Marker::Hourglass),
];

const PEER_STYLES: [(&str, Color, Marker); 9] = [
    ("cub-radix", RED, Marker::Square),
    ("cub-used-bits", PINK, Marker::Diamond),
    ("cub-merge", GREEN, Marker::TriangleUp),
    ("bitonic-global", GREY, Marker::TriangleDown),
    ("std", BLACK, Marker::Circle),
    ("rayon", ORANGE, Marker::TriangleLeft),
    ("voracious", PURPLE, Marker::TriangleRight),
    ("rdst", BROWN, Marker::Hourglass),
    ("vqsort", OLIVE, Marker::Star),
];

/// The style of each series in one report.
pub struct Palette {
    /// Keyed by the series' name, and by whether it is a variant of cdfsort.
    styles: HashMap<(String, bool), Style>,
}

impl Palette {
    /// Each of `series` is a name, and whether it is a variant of cdfsort. A name with no predefined style gets
    /// a marker that the report does not otherwise use, as long as one is left.
    pub fn new(series: &[(String, bool)]) -> Self {
        let mut styles = HashMap::new();
        for (predefined, is_variant) in [(&VARIANT_STYLES[..], true), (&PEER_STYLES[..], false)] {
            let names: Vec<&str> = series
                .iter()
                .filter(|(_, flag)| *flag == is_variant)
                .map(|(name, _)| name.as_str())
                .collect();
            // The predefined styles that no series in this report uses come first.
            let mut pool = predefined.to_vec();
            pool.sort_by_key(|(name, ..)| names.contains(name));
            let used_count = pool.iter().filter(|(name, ..)| names.contains(name)).count();
            let mut pool_index = 0;
            for &name in &names {
                let (color, marker) = match predefined.iter().find(|(other, ..)| *other == name) {
                    Some(&(_, color, marker)) => (color, marker),
                    None => {
                        // A reused marker gets another colour: 7 is coprime to the length of both tables.
                        let reuse_count = (pool_index + used_count) / pool.len();
                        let (_, color, _) = pool[(pool_index + 7 * reuse_count) % pool.len()];
                        let (.., marker) = pool[pool_index % pool.len()];
                        pool_index += 1;
                        (color, marker)
                    }
                };
                styles.insert((name.to_owned(), is_variant), Style { color, marker, is_filled: is_variant });
            }
        }
        Self { styles }
    }

    pub fn get_style(&self, name: &str, is_variant: bool) -> Style {
        self.styles.get(&(name.to_owned(), is_variant)).copied().unwrap_or(Style::from_color(BLUE))
    }
}
