//! What to measure: a benchmark's command-line options, or a section of a study file.

use super::ModelList;
use super::text::{deserialize_list, deserialize_one};
use super::values::{
    BoundedCount, DistributionList, KeyCount, Memory, PayloadChoice, SampleCount, SizeLimit, ThreadCount,
    YesOrNo,
};
use crate::contenders::Contender;
use cdfsort::Backend;
use cdfsort_data::{DateOrder, Decimal, Format, KeyType, Separator, Suite};
use cdfsort_model::LeafSort;
use clap::Args;
use serde::Deserialize;
use std::path::PathBuf;

/// Every combination of these lists is measured. An empty list stands for its default.
#[derive(Args, Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Workload {
    /// The section's heading in the report. Sections with the same title are plotted together.
    #[arg(skip)]
    pub title: String,
    /// If set, the section runs only on this back end.
    #[arg(skip)]
    #[serde(deserialize_with = "deserialize_one")]
    pub only: Option<Backend>,
    /// Whether to measure the models' cost and accuracy too.
    #[arg(skip)]
    pub model_quality: bool,
    /// For a section of a study, its file and line.
    #[arg(skip)]
    #[serde(skip)]
    pub source: Option<String>,

    /// A distribution; with no parameter given, its shape parameter is swept (repeatable)
    #[arg(long, help_heading = "Inputs")]
    #[serde(deserialize_with = "deserialize_list")]
    pub dist: Vec<DistributionList>,
    /// Sets of inputs: standard, degenerate, classic, real
    #[arg(long, value_delimiter = ',', help_heading = "Inputs")]
    #[serde(deserialize_with = "deserialize_list")]
    pub suite: Vec<Suite>,
    /// A key file: .npy, SOSD, raw binary, text, CSV, TSV, Parquet or Arrow; - is standard input (repeatable)
    #[arg(long, value_name = "FILE", help_heading = "Inputs")]
    #[serde(deserialize_with = "deserialize_list")]
    pub input: Vec<PathBuf>,
    /// Numbers of keys, as 29468,1e7,2^28 [default: 2^26 on a GPU, 2^22 on the CPU, all of a file]
    #[arg(long, value_delimiter = ',', help_heading = "Inputs")]
    #[serde(deserialize_with = "deserialize_list")]
    pub n: Vec<KeyCount>,
    /// Key types: u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64 [default: u64, or the file's]
    #[arg(long, value_delimiter = ',', help_heading = "Inputs")]
    #[serde(deserialize_with = "deserialize_list")]
    pub key: Vec<KeyType>,
    /// Seeds for the inputs and the samples [default: 1]
    #[arg(long, value_delimiter = ',', help_heading = "Inputs")]
    #[serde(deserialize_with = "deserialize_list")]
    pub seed: Vec<u64>,

    /// The key column of a table, by name or by number from 1; name=X or number=N says which
    #[arg(long, help_heading = "Key files")]
    #[serde(deserialize_with = "deserialize_one")]
    pub column: Option<String>,
    /// The files' format, if their names do not say: npy, sosd, raw, text, csv, tsv, parquet, arrow, arrows
    #[arg(long, help_heading = "Key files")]
    #[serde(deserialize_with = "deserialize_one")]
    pub format: Option<Format>,
    /// The decimal mark, if a file is ambiguous: point, comma
    #[arg(long, help_heading = "Key files")]
    #[serde(deserialize_with = "deserialize_one")]
    pub decimal: Option<Decimal>,
    /// Whether the first row is a header, if a file is ambiguous
    #[arg(long, hide_possible_values = true, value_name = "yes|no", help_heading = "Key files")]
    #[serde(deserialize_with = "deserialize_one")]
    pub header: Option<YesOrNo>,
    /// The order of day and month in dates such as 01/02/2004: dmy, mdy
    #[arg(long, value_name = "ORDER", help_heading = "Key files")]
    #[serde(deserialize_with = "deserialize_one")]
    pub date_order: Option<DateOrder>,
    /// The separator between cells: tab, semicolon, pipe, comma, space, none [default: detected]
    #[arg(long, help_heading = "Key files")]
    #[serde(deserialize_with = "deserialize_one")]
    pub separator: Option<Separator>,
    /// The number of lines above the table [default: detected]
    #[arg(long, value_name = "COUNT", help_heading = "Key files")]
    #[serde(deserialize_with = "deserialize_one")]
    pub skip_lines: Option<usize>,
    /// Put the keys of files and real columns in a seeded random order
    #[arg(long, help_heading = "Key files")]
    pub shuffle: bool,
    /// Grow files and real columns to --n, by drawing their keys with replacement
    #[arg(long, help_heading = "Key files")]
    pub resample: bool,

    /// The sorts to time [default: cdfsort and the back end's default peers]
    #[arg(long, value_delimiter = ',', help_heading = "Sorts")]
    #[serde(deserialize_with = "deserialize_list")]
    pub contenders: Vec<Contender>,
    /// Also time the CPU sort in this shared library, which implements cdfsort_plugin.h (repeatable)
    #[arg(long, value_name = "FILE", help_heading = "Sorts")]
    #[serde(deserialize_with = "deserialize_list")]
    pub plugin: Vec<PathBuf>,
    /// Leave a slow contender out above a size, as bitonic-global=2^24
    #[arg(long, value_delimiter = ',', value_name = "CONTENDER=N", help_heading = "Sorts")]
    #[serde(deserialize_with = "deserialize_list")]
    pub limit: Vec<SizeLimit>,
    /// CDF variants, as tree,pgm:epsilon=8,sample=64,linear or all; epsilon=2/8/32 is a sweep [default: tree]
    #[arg(long, help_heading = "Sorts")]
    #[serde(deserialize_with = "deserialize_list")]
    pub model: Vec<ModelList>,
    /// Run each variant with each of these numbers of samples per bucket
    #[arg(long, value_delimiter = ',', help_heading = "Sorts")]
    #[serde(deserialize_with = "deserialize_list")]
    pub samples: Vec<SampleCount>,
    /// Leaf sorts: guided (by the model), network (the full bitonic network) [default: guided]
    #[arg(long, value_delimiter = ',', help_heading = "Sorts")]
    #[serde(deserialize_with = "deserialize_list")]
    pub leaf_sort: Vec<LeafSort>,
    /// The payload that is sorted with each key [default: none]
    #[arg(long, value_delimiter = ',', help_heading = "Sorts")]
    #[serde(deserialize_with = "deserialize_list")]
    pub payload: Vec<PayloadChoice>,
    /// Largest key first
    #[arg(long, help_heading = "Sorts")]
    pub descending: bool,

    /// The memory that holds the input and the output [default: device on a GPU]
    #[arg(long, value_delimiter = ',', help_heading = "Timing")]
    #[serde(deserialize_with = "deserialize_list")]
    pub memory: Vec<Memory>,
    /// Numbers of CPU threads [default: all]
    #[arg(long, value_delimiter = ',', help_heading = "Timing")]
    #[serde(deserialize_with = "deserialize_list")]
    pub threads: Vec<ThreadCount>,
    /// Timed repetitions of each sort [default: 7]
    #[arg(long, help_heading = "Timing")]
    #[serde(deserialize_with = "deserialize_one")]
    pub reps: Option<BoundedCount<100_000>>,
}
