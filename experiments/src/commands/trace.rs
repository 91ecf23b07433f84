//! `trace`: the textbook bitonic network, step by step.

use anyhow::{Context, Result, ensure};
use cdfsort_report::{TraceStep, draw_trace};
use clap::Args;
use std::cmp::Ordering;
use std::io::{self, Write};
use std::{fs, path::PathBuf};

const MAX_KEYS: usize = 1024;
const PADDING: &str = "_";
const IMAGE_FORMATS: [&str; 3] = ["svg", "pdf", "png"];

const EXAMPLES: &str = "\
In step (k, j), index i is compared with index i ^ j, in ascending order where i & k is 0. The line 0,0 is the input.
Keys are padded to a power of two with _, which is larger than any key.

Examples:
  cdfsort-lab trace --keys 6,7,16,3
  cdfsort-lab trace --keys 6,7,16,3,14,1,2,15 --out network.svg";

/// Print the keys after each (k, j) step of the bitonic network, and draw it
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Trace {
    /// The keys: integers or decimals
    #[arg(long, required = true, value_delimiter = ',', allow_hyphen_values = true)]
    keys: Vec<String>,
    /// Draw the network: into a .svg, .pdf or .png file, or all three into a directory
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
}

impl Trace {
    /// Prints the keys after each step as CSV, after drawing the network if `--out` is given.
    pub fn run(&self) -> Result<()> {
        let keys: Vec<_> = self.keys.iter().flat_map(|text| text.split_whitespace()).collect();
        ensure!(
            (1..=MAX_KEYS).contains(&keys.len()),
            "a trace takes 1 to {MAX_KEYS} keys, not {}",
            keys.len()
        );
        let trace = trace_network(keys.into_iter().map(TraceKey::from_text).collect::<Result<_>>()?);
        match &self.out {
            None => {}
            Some(file) if file.extension().is_some() && !file.is_dir() => draw_trace(&trace, file)?,
            Some(directory) => {
                fs::create_dir_all(directory)
                    .with_context(|| format!("cannot create {}", directory.display()))?;
                for format in IMAGE_FORMATS {
                    draw_trace(&trace, &directory.join("trace").with_extension(format))?;
                }
            }
        }
        let mut stdout = io::stdout().lock();
        writeln!(stdout, "k,j,keys\n0,0,{}", trace.keys.join(" "))?;
        for step in &trace.steps {
            writeln!(stdout, "{},{},{}", step.k, step.j, step.keys.join(" "))?;
        }
        Ok(())
    }
}

/// A key with its original text.
struct TraceKey<'a> {
    text: &'a str,
    value: f64,
    /// For an integer, the rounding error of `value`, which keeps integers above 2^53 distinct.
    rounding_error: i128,
}

impl<'a> TraceKey<'a> {
    fn from_text(text: &'a str) -> Result<Self> {
        let value: f64 = text.parse().ok().with_context(|| format!("the key `{text}` is not a number"))?;
        let rounding_error = text.parse::<i128>().map_or(0, |integer| integer - value as i128);
        Ok(Self { text, value, rounding_error })
    }
}

/// `None` is padding, which is larger than any key.
fn compare_keys(a: &Option<TraceKey>, b: &Option<TraceKey>) -> Ordering {
    match (a, b) {
        (Some(a), Some(b)) => a.value.total_cmp(&b.value).then(a.rounding_error.cmp(&b.rounding_error)),
        _ => a.is_none().cmp(&b.is_none()),
    }
}

fn trace_network(keys: Vec<TraceKey>) -> cdfsort_report::Trace {
    let mut keys: Vec<_> = keys.into_iter().map(Some).collect();
    keys.resize_with(keys.len().next_power_of_two(), || None);
    let format_keys = |keys: &[Option<TraceKey>]| {
        keys.iter().map(|key| key.as_ref().map_or(PADDING, |key| key.text).to_owned()).collect()
    };
    let mut trace = cdfsort_report::Trace { keys: format_keys(&keys), steps: Vec::new() };
    for stage in 1..=keys.len().ilog2() {
        for (k, j) in (0..stage).rev().map(|step| (1 << stage, 1 << step)) {
            for i in (0..keys.len()).filter(|i| i & j == 0) {
                let swap_ordering = if i & k == 0 { Ordering::Greater } else { Ordering::Less };
                if compare_keys(&keys[i], &keys[i ^ j]) == swap_ordering {
                    keys.swap(i, i ^ j);
                }
            }
            trace.steps.push(TraceStep { k, j, keys: format_keys(&keys) });
        }
    }
    trace
}
