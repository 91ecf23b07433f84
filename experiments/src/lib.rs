//! cdfsort's runner, `cdfsort-lab`, as a library: [`run_cli`] runs any of its commands with the caller's own CDF models
//! beside the built-in ones. `examples/compare_model` is a complete program.

mod case_runner;
mod cli;
mod commands;
mod contenders;
mod custom_models;
mod footprint;
mod help;
mod identity;
mod machine;
mod measure;
mod plan;
mod rows;
mod run;
mod stage_table;
#[cfg(test)]
mod tests;

pub use cdfsort;
pub use cli::run_cli;

/// Runs the examples of the manual's page on extensions.
#[cfg(doctest)]
#[doc = include_str!("../../docs/extending.md")]
struct Manual;
