//! Charts with automatic layout at a fixed width. This module knows nothing about sorting.
//!
//! Lengths are in points, and y increases downwards. A chart is a list of strips: full-width [`Canvas`] values
//! that are stacked vertically, so that a tall chart can break between pages.

mod axis;
mod canvas;
mod export;
mod font;
mod heat_map;
mod legend;
mod row_chart;
mod style;
mod xy_chart;

pub use axis::Axis;
pub use canvas::{Canvas, FIGURE_WIDTH, paginate_strips};
pub use export::{FIGURE_EXTENSIONS, RenderedFigure};
pub use font::{Align, Font};
pub use heat_map::{HeatMapPanel, draw_heat_map, draw_heat_map_legend};
pub use legend::{LegendEntry, LegendSymbol, draw_legend};
pub use row_chart::{RowContent, RowLabel, RowPanel, draw_row_chart};
pub use style::{BLACK, BLUE, Color, GREY, LIGHT_GREY, ORANGE, Palette, Style, WHITE};
pub use xy_chart::{Curve, CurveKind, GridLayout, XyPanel, draw_panel_grid};
