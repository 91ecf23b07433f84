//! The command line: parses the arguments, and runs the command.

use crate::commands::{Benchmark, BuildPeers, Compare, Generate, Report, Sort, Study, Trace};
use crate::{custom_models, help};
use anyhow::Result;
use cdfsort_model::Model;
use clap::{Parser, Subcommand};
use std::{ffi::OsString, io, process::ExitCode};

const EXAMPLES: &str = "\
Examples:
  cdfsort-lab --dist zipf                                 Sweep Zipf's exponent against the peers
  cdfsort-lab --suite standard --key u32,u64 --n 2^24     Twelve distributions, two key types
  cdfsort-lab --input trips.csv --column fare             Your own keys
  cdfsort-lab models --dist lognormal:sigma=2             Which CDF model fits best
  cdfsort-lab study quick --out results/quick             A whole evaluation, with its report";

const MODELS_EXAMPLES: &str = "\
Here --model defaults to all, --contenders to cdfsort, and --n to a quarter of the benchmark's.
The variants are compared at their default sample size, and again at each of --samples [default: 4,16,64,256].

Examples:
  cdfsort-lab models --dist lognormal:sigma=2
  cdfsort-lab models --input ids.npy --model tree,rmi,pgm:epsilon=8 --leaf-sort guided,network";

/// Benchmarks cdfsort, a learned-index sort, against other sorts. Every output is verified.
#[derive(Parser)]
#[command(name = "cdfsort-lab", version, after_help = EXAMPLES, max_term_width = 120)]
#[command(after_long_help = help::format_long_help(EXAMPLES))]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    benchmark: Benchmark,
}

#[derive(Subcommand)]
enum Command {
    Sort(Sort),
    Gen(Generate),
    /// Compare CDF variants: their cost, their accuracy and the speed of the sort that uses them
    #[command(after_help = MODELS_EXAMPLES, after_long_help = help::format_long_help(MODELS_EXAMPLES))]
    Models(Box<Benchmark>),
    Trace(Trace),
    Study(Study),
    Report(Report),
    Compare(Compare),
    BuildPeers(BuildPeers),
}

fn run_command(arguments: Vec<OsString>, models: Vec<Model>) -> Result<()> {
    custom_models::register_models(models)?;
    let cli = Cli::parse_from(arguments);
    match cli.command {
        None => cli.benchmark.run_contenders(),
        Some(Command::Sort(command)) => command.run(),
        Some(Command::Gen(command)) => command.run(),
        Some(Command::Models(command)) => command.compare_models(),
        Some(Command::Trace(command)) => command.run(),
        Some(Command::Study(command)) => command.run(),
        Some(Command::Report(command)) => command.run(),
        Some(Command::Compare(command)) => command.run(),
        Some(Command::BuildPeers(command)) => command.run(),
    }
}

/// Runs a command of `cdfsort-lab`, prints any error, and returns the exit code for `main`.
///
/// `arguments` start with the program's name, as [`std::env::args_os`] does. `models` join the built-in variants:
/// `--model` and study files accept their names, and `all` and the `models` command include them.
///
/// Invalid `arguments`, `--help` and `--version` exit the process. Calls must not overlap, because they would share
/// their `models` and disturb each other's times.
pub fn run_cli(arguments: impl IntoIterator<Item: Into<OsString>>, models: Vec<Model>) -> ExitCode {
    match run_command(arguments.into_iter().map(Into::into).collect(), models) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of standard output, such as `head`, has exited.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let mut io_errors = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    io_errors.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
