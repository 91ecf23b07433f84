//! The `study` command.

use crate::machine::Machine;
use crate::plan::{Plan, study};
use anyhow::Result;
use cdfsort::Backend;
use cdfsort_report::store::{Setup, Store};
use clap::Args;
use std::path::{Path, PathBuf};

const HELP_EXAMPLES: &str = "\
Examples:
  cdfsort-lab study quick --out results/quick
  cdfsort-lab study full --backend cpu --out results/full-cpu
  cdfsort-lab study full --print > custom.toml";

/// Run a whole evaluation and write its report; rerun with the same --out to resume it
#[derive(Args)]
#[command(after_help = HELP_EXAMPLES)]
pub struct Study {
    /// A study file, or a built-in study: quick, full
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// The output directory for rows, figures and the report [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The back end of cdfsort: auto, gpu, cpu [default: the study file's, or auto]
    #[arg(long)]
    backend: Option<Backend>,
    /// Also print cdfsort's time by stage, and its model's statistics
    #[arg(long)]
    stages: bool,
    /// Print the study file, as a template, and run nothing
    #[arg(long, conflicts_with_all = ["out", "backend", "stages"])]
    print: bool,
}

impl Study {
    /// Validates the whole study file, and then measures the cases that the output directory lacks.
    pub fn run(&self) -> Result<()> {
        let study = study::Study::read_file(&self.file)?;
        if self.print {
            return Ok(std::io::Write::write_all(&mut std::io::stdout(), study.text.as_bytes())?);
        }
        let machine = Machine::open(self.backend.unwrap_or(study.get_backend()))?;
        let mut plan = Plan::new(machine.get_device());
        study.add_to_plan(&mut plan, machine.get_device())?;
        crate::run::execute_plan(machine, &plan, self.stages, |setup| {
            let setup = Setup { title: study.get_title(), study: Some(study.text.clone()), ..setup };
            match &self.out {
                Some(directory) => Store::resume_or_create(directory, setup),
                None => {
                    Store::create_in_subdirectory(Path::new("results"), "study", setup).inspect(|store| {
                        eprintln!(
                            "If this study is interrupted, resume it with --out {}",
                            store.directory().display()
                        );
                    })
                }
            }
        })
    }
}
