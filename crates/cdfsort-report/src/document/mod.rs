//! The report as a list of blocks, which the HTML and LaTeX back ends both render.

mod bibliography;
mod blocks;
mod compose;
mod definitions;
mod findings;
mod html;
mod latex;
mod method;
mod tables;
mod terminal;
mod threats;

pub use bibliography::render_bibtex;
pub use blocks::{Block, ColumnKind, Document, FigurePage, Table};
pub use compose::compose_document;
pub use latex::format_figure_argument;
pub use tables::format_estimate;
pub use terminal::render_terminal_summary;
