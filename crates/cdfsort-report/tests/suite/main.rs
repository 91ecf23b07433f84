//! The crate's integration tests, in one binary. Most use synthetic rows with known ratios.

mod claims;
mod compare;
mod figures;
mod format_1;
mod output_files;
mod report;
mod stats;
mod store;
mod synthetic;
