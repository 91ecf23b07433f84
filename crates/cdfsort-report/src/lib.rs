//! Stored benchmark rows, their statistics, and the figures and reports generated from them.
//!
//! A runner saves rows through [`store::Store`] as it measures them. [`write_report`] and [`compare_runs`] read
//! only the stored files, so they need neither a GPU nor any of the sorts.

mod analysis;
mod atomic;
mod chapter;
mod compare;
mod document;
mod error;
mod figures;
mod plot;
mod report;
pub mod stats;
pub mod store;
mod text;

pub use chapter::PreservedChapter;
pub use compare::{Comparison, compare_runs};
pub use error::{Error, Result};
pub use figures::{Trace, TraceStep, draw_trace};
pub use report::{ReportOutput, write_report};
