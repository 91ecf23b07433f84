//! The `sort` command.

use crate::measure::timing::time_on_host;
use crate::plan::values::{ThreadCount, YesOrNo};
use anyhow::Result;
use cdfsort::{Backend, Options, Sorter};
use cdfsort_data::{
    DateOrder, Decimal, Format, KeyType, OutputContent, ReadOptions, Separator, SortTask, with_key_type,
};
use cdfsort_model::{FloatOrder, LeafSort, Model, Order};
use clap::Args;
use rayon::ThreadPoolBuilder;
use std::io::{self, Write};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  cdfsort-lab sort keys.npy --output sorted.npy
  cdfsort-lab sort trips.parquet --column pickup_time --output sorted.parquet
  cdfsort-lab sort trips.csv.gz --column fare --output - | head
  cdfsort-lab sort trips.csv --column fare --argsort --descending --output order.txt
  cdfsort-lab sort dump.bin --key u32 --output dump.bin";

/// Sort a key file, or a table by one column
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Sort {
    /// The file to sort: .npy, SOSD, raw binary, text, CSV, TSV, Parquet or Arrow; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write; it is replaced only once complete, so it may be IN; - is standard output. A table
    /// keeps its header and whole rows, and missing values come last
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// Largest key first
    #[arg(long)]
    descending: bool,
    /// Write the stable permutation, as i64 row indices from 0, instead of the keys
    #[arg(long)]
    argsort: bool,
    /// Write only the key column of a table, without a header
    #[arg(long, conflicts_with = "argsort")]
    keys_only: bool,
    /// Put every NaN last, in both directions, instead of ordering floats by total_cmp. For --argsort and a table's
    /// rows, NaNs tie, and so do -0 and +0
    #[arg(long)]
    numpy_order: bool,
    /// Where to sort: auto (whichever is faster), gpu, cpu
    #[arg(long, default_value_t)]
    backend: Backend,
    /// The CDF variant, as tree or pgm:epsilon=8
    #[arg(long, default_value_t)]
    model: Model,
    /// The leaf sort: guided, network
    #[arg(long, default_value_t)]
    leaf_sort: LeafSort,
    /// The number of CPU threads [default: all]
    #[arg(long)]
    threads: Option<ThreadCount>,

    /// The key type, if the file does not say
    #[arg(long, help_heading = "Key files")]
    key: Option<KeyType>,
    /// The key column of a table, by name or by number from 1; name=X or number=N says which
    #[arg(long, help_heading = "Key files")]
    column: Option<String>,
    /// IN's format, if its name does not say: npy, sosd, raw, text, csv, tsv, parquet, arrow, arrows
    #[arg(long, help_heading = "Key files")]
    format: Option<Format>,
    /// OUT's format, if its name does not say
    #[arg(long, value_name = "FORMAT", help_heading = "Key files")]
    output_format: Option<Format>,
    /// The decimal mark, if the file is ambiguous: point, comma
    #[arg(long, help_heading = "Key files")]
    decimal: Option<Decimal>,
    /// Whether the first row is a header, if the file is ambiguous
    #[arg(long, hide_possible_values = true, value_name = "yes|no", help_heading = "Key files")]
    header: Option<YesOrNo>,
    /// The order of day and month in dates such as 01/02/2004: dmy, mdy
    #[arg(long, value_name = "ORDER", help_heading = "Key files")]
    date_order: Option<DateOrder>,
    /// The separator between cells: tab, semicolon, pipe, comma, space, none [default: detected]
    #[arg(long, help_heading = "Key files")]
    separator: Option<Separator>,
    /// The number of lines above the table [default: detected]
    #[arg(long, value_name = "COUNT", help_heading = "Key files")]
    skip_lines: Option<usize>,
}

impl Sort {
    /// Sorts the file, and reports the device and the time on standard error.
    pub fn run(&self) -> Result<()> {
        let thread_count = self.threads.map_or(0, |threads| threads.0);
        ThreadPoolBuilder::new().num_threads(thread_count).build_global()?;
        let content = match (self.argsort, self.keys_only) {
            (true, _) => OutputContent::Indices,
            (_, true) => OutputContent::Keys,
            _ => OutputContent::Rows,
        };
        let read_options = self.build_read_options();
        let mut task =
            SortTask::prepare(&self.input, &read_options, &self.output, self.output_format, content)?;

        let mut sorter = Sorter::new(self.build_sort_options());
        let (keys, permutation) = task.get_buffers();
        let (key_type, key_count) = (keys.key_type(), keys.len());
        let (seconds, report) = time_on_host(|| {
            with_key_type!(key_type, K => match permutation {
                Some(permutation) => sorter.argsort(keys.as_slice::<K>(), permutation),
                None => sorter.sort(keys.as_mut_slice::<K>()),
            })
        });
        let report = report?;

        let mut messages = task.column().notes.clone();
        messages.extend(report.fallback.map(crate::machine::format_fallback_note));
        let missing_count = task.column().missing_rows.len();
        if missing_count > 0 {
            messages.push(format!("Missing values come last, in input order; found {missing_count}."));
        }
        let device = report.device.to_string().to_uppercase();
        messages.push(format!(
            "Sorted {key_count} {key_type} keys on the {device} in {seconds:.3} s, and wrote {}.",
            self.output.display()
        ));
        report_written(task.write_output(), &messages.join("\n"))
    }

    fn build_read_options(&self) -> ReadOptions {
        ReadOptions {
            key: self.key,
            column: self.column.clone(),
            format: self.format,
            decimal: self.decimal,
            header: self.header.map(|answer| answer == YesOrNo::Yes),
            date_order: self.date_order,
            separator: self.separator,
            skip_lines: self.skip_lines,
        }
    }

    fn build_sort_options(&self) -> Options {
        Options::default()
            .backend(self.backend)
            .order(if self.descending { Order::Descending } else { Order::Ascending })
            .floats(if self.numpy_order { FloatOrder::NumPy } else { FloatOrder::Total })
            .model(self.model.clone())
            .leaf_sort(self.leaf_sort)
    }
}

/// Prints `summary` if the output was written. A pipe that its reader has closed, as `head` does, is not an error.
pub(super) fn report_written(result: cdfsort_data::Result<()>, summary: &str) -> Result<()> {
    match result {
        Ok(()) => Ok(writeln!(io::stderr(), "{summary}")?),
        Err(error) if error.is_broken_pipe() => Ok(()),
        Err(error) => Err(error.into()),
    }
}
