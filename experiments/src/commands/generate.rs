//! The `gen` command.

use super::sort::report_written;
use crate::plan::values::KeyCount;
use anyhow::Result;
use cdfsort_data::{Distribution, Format, KeyType};
use clap::Args;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  cdfsort-lab gen --dist zipf:s=1.2 --n 1e7 --key u32 --output ranks.npy
  cdfsort-lab gen --dist normal --n 1000 --key f64 --output normal.txt";

/// Write a distribution to a key file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Generate {
    /// The distribution; a parameter left out takes its default
    #[arg(long)]
    dist: Distribution,
    /// The number of keys, as 29468, 1e7 or 2^28
    #[arg(long)]
    n: KeyCount,
    /// The key type: u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64
    #[arg(long, default_value = "u64")]
    key: KeyType,
    /// The seed; a benchmark with the same seed sorts the same keys
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The file to write; - is standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Its format, if its name does not say: npy, sosd, raw, text, csv, tsv, parquet, arrow, arrows
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<Format>,
}

impl Generate {
    /// Generates the keys and writes them.
    pub fn run(&self) -> Result<()> {
        cdfsort_data::check_output(&self.output, self.key, self.output_format)?;
        let keys = self.dist.generate_keys(self.key, self.n.0, self.seed)?;
        let summary =
            format!("Wrote {} {} keys of {} to {}.", keys.len(), self.key, self.dist, self.output.display());
        report_written(cdfsort_data::write_keys(&self.output, keys, self.output_format), &summary)
    }
}
