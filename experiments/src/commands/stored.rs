//! The `report` and `compare` commands, which read stored runs and measure nothing.

use anyhow::{Result, ensure};
use clap::Args;
use std::io::{self, Write};
use std::path::PathBuf;

/// Rebuild every figure and report of a run from its stored rows; it needs no GPU
#[derive(Args)]
#[command(after_help = "Example:\n  cdfsort-lab report results/quick")]
pub struct Report {
    /// The run directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Report {
    /// Writes the report and prints its summary.
    pub fn run(&self) -> Result<()> {
        crate::run::generate_report(&self.directory)
    }
}

/// List what became faster or slower between two runs; exit with an error on a regression
#[derive(Args)]
#[command(after_help = "Example:\n  cdfsort-lab compare results/before results/after")]
pub struct Compare {
    /// The earlier run's directory
    #[arg(value_name = "DIR_A")]
    old_directory: PathBuf,
    /// The later run's directory
    #[arg(value_name = "DIR_B")]
    new_directory: PathBuf,
}

impl Compare {
    /// Prints the comparison.
    pub fn run(&self) -> Result<()> {
        let comparison = cdfsort_report::compare_runs(&self.old_directory, &self.new_directory)?;
        let print_result = writeln!(io::stdout(), "{}", comparison.to_string().trim_end());
        // A regression takes precedence over a write error, so that a closed pipe cannot hide it.
        ensure!(
            !comparison.has_regression(),
            "{} is slower than {}",
            self.new_directory.display(),
            self.old_directory.display()
        );
        Ok(print_result?)
    }
}
