//! A run directory: the manifest, the CSV tables and the journal.

mod cell;
mod journal;
mod manifest;
mod reader;
mod rows;
mod table;
mod writer;

pub use manifest::{FORMAT_VERSION, Manifest, Setup};
pub use reader::Run;
pub use rows::{
    Bandwidth, CDFSORT_CONTENDER, Case, CurvePoint, Input, ModelQuality, Row, Stages, Tables, Timing,
};
pub use writer::Store;
