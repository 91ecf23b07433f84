//! The default command and `models`.

use crate::custom_models::get_all_models;
use crate::machine::Machine;
use crate::plan::values::BoundedCount;
use crate::plan::{ModelList, Plan, Workload};
use anyhow::Result;
use cdfsort::Backend;
use cdfsort_report::store::Store;
use clap::Args;
use std::path::{Path, PathBuf};

/// The samples per bucket that `models` sweeps unless `--samples` is given.
const DEFAULT_SAMPLE_SWEEP: [usize; 4] = [4, 16, 64, 256];

#[derive(Args)]
pub struct Benchmark {
    #[command(flatten)]
    workload: Workload,
    /// The back end of cdfsort: auto (the GPU if one is usable), gpu, cpu
    #[arg(long, default_value_t, help_heading = "Timing")]
    backend: Backend,
    /// The directory for rows, figures and the report; it must be new or empty [default: a new one under results/]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Also print cdfsort's time by stage, and its counters
    #[arg(long, help_heading = "Output")]
    stages: bool,
}

impl Benchmark {
    /// Times the contenders.
    pub fn run_contenders(&self) -> Result<()> {
        self.run_sections(std::slice::from_ref(&self.workload))
    }

    /// Evaluates the CDF variants, and then sweeps the sample size of those that do not set `sample`.
    pub fn compare_models(&self) -> Result<()> {
        let mut base = Workload { model_quality: true, ..self.workload.clone() };
        if base.model.is_empty() {
            base.model = vec![ModelList(get_all_models())];
        }
        if base.samples.is_empty() {
            base.samples = DEFAULT_SAMPLE_SWEEP.map(BoundedCount).into();
        }
        let mut sections =
            vec![Workload { title: "CDF variants".into(), samples: Vec::new(), ..base.clone() }];
        let models = base.model.iter().flat_map(|list| list.0.clone());
        let swept_models: Vec<_> = models.filter(|model| model.samples_per_bucket().is_none()).collect();
        if !swept_models.is_empty() {
            sections.push(Workload {
                title: "Sample size".into(),
                model: vec![ModelList(swept_models)],
                contenders: Vec::new(),
                plugin: Vec::new(),
                ..base
            });
        }
        self.run_sections(&sections)
    }

    fn run_sections(&self, sections: &[Workload]) -> Result<()> {
        let machine = Machine::open(self.backend)?;
        let mut plan = Plan::new(machine.get_device());
        sections.iter().try_for_each(|section| plan.add_workload(section))?;
        crate::run::execute_plan(machine, &plan, self.stages, |setup| match &self.out {
            Some(output_directory) => Store::create(output_directory, setup),
            None => {
                Store::create_in_subdirectory(Path::new("results"), get_directory_label(&sections[0]), setup)
            }
        })
    }
}

/// The label in a new output directory's name: the command, else the first suite, else the first family.
fn get_directory_label(workload: &Workload) -> &'static str {
    let families =
        workload.dist.iter().flat_map(|list| &list.0).map(|distribution| distribution.family().name());
    let suites = workload.suite.iter().map(|suite| suite.name());
    let command = workload.model_quality.then_some("models");
    command.into_iter().chain(suites).chain(families).next().unwrap_or("files")
}
