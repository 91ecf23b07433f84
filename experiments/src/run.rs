//! Executes a plan: measures and saves each benchmark case that the run directory lacks, then writes the report.

use crate::contenders::plugin::manifest::prepare_plugins;
use crate::custom_models::describe_custom_models;
use crate::machine::Machine;
use crate::measure::bandwidth;
use crate::measure::job::Job;
use crate::plan::{BenchmarkCase, Plan};
use crate::{case_runner, rows, stage_table};
use anyhow::{Context, Result, bail, ensure};
use cdfsort_data::Keys;
use cdfsort_report::store::{Bandwidth, Setup, Store, Tables};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

/// Validates `plan`, opens its run directory with `open_store`, measures, and writes the report. With
/// `show_stages`, it also prints cdfsort's time by stage.
pub fn execute_plan(
    mut machine: Machine,
    plan: &Plan,
    show_stages: bool,
    open_store: impl FnOnce(Setup) -> cdfsort_report::Result<Store>,
) -> Result<()> {
    let notes = machine.fallback_note.iter().chain(&plan.notes).unique().cloned().collect_vec();
    notes.iter().for_each(|note| eprintln!("{note}"));
    ensure!(plan.iter_cases().any(|case| !case.entries.is_empty()), "none of the contenders can run here");
    check_memory_limits(plan, &machine)?;
    let mut setup = Setup { notes: notes.clone(), ..machine.prepare_run(plan)? };
    prepare_plugins(plan, &mut setup);
    setup.versions.extend(describe_custom_models()?);
    let store = open_store(setup)?;
    check_key_files(plan, &store)?;

    let pending_cases =
        plan.iter_cases().filter(|case| !store.has_unit(&case.format_identity())).collect_vec();
    let case_count = plan.iter_cases().count();
    let saved_count = case_count - pending_cases.len();
    if saved_count > 0 {
        eprintln!("Resuming: {saved_count} of {case_count} measurements are already saved.");
    }
    // This thread redraws the bar only between cases, so it does not disturb a timed sort.
    let progress_bar = ProgressBar::new(pending_cases.iter().map(|case| estimate_work(case)).sum())
        .with_style(ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed:>3} {wide_msg}")?)
        .with_finish(ProgressFinish::AndClear);
    let mut executor = PlanExecutor {
        machine,
        plan,
        store,
        progress_bar,
        printed_notes: notes.into_iter().collect(),
        stage_rows: Vec::new(),
        has_timings: saved_count > 0,
    };
    for cases in pending_cases.chunk_by(|a, b| a.input.format_identity() == b.input.format_identity()) {
        executor.measure_input(cases)?;
    }
    executor.progress_bar.finish_and_clear();
    ensure!(executor.has_timings, "none of the contenders can sort these inputs");

    // A closed standard output must not keep the report from being written.
    let mut stage_table_result = Ok(());
    if show_stages {
        stage_table_result = writeln!(io::stdout(), "{}\n", stage_table::render_table(&executor.stage_rows));
    }
    generate_report(&executor.store.finish_run()?)?;
    Ok(stage_table_result?)
}

/// Rejects `plan` if the buffers of any case do not fit in memory.
fn check_memory_limits(plan: &Plan, machine: &Machine) -> Result<()> {
    let get_memory_parameters = |case: &&BenchmarkCase| {
        let contenders = case.entries.iter().map(|entry| entry.contender).collect_vec();
        (case.get_shape(), case.memory, case.thread_count, case.model_quality, contenders)
    };
    for case in plan.iter_cases().unique_by(get_memory_parameters) {
        machine.check_memory(case).map_err(|error| match &case.source_location {
            Some(source) => error.context(source.clone()),
            None => error,
        })?;
    }
    Ok(())
}

/// Refuses to resume if a key file no longer yields the keys that the rows in `store` were measured on.
fn check_key_files(plan: &Plan, store: &Store) -> Result<()> {
    for saved in store.resumed_inputs().iter().filter(|saved| saved.is_file()) {
        // The study file is unchanged, so only a key file with another length or type drops an input from `plan`.
        let planned = plan.iter_cases().map(|case| &case.input).find(|input| {
            input.dataset == saved.dataset
                && input.key.to_string() == saved.key
                && input.len as u64 == saved.n
                && input.seed == saved.seed
        });
        let difference = match planned {
            None => "it now has another length or key type",
            Some(input) if input.build_row(&*input.load_keys()?).hash != saved.hash => {
                "the keys now have another hash"
            }
            Some(_) => continue,
        };
        bail!(
            "cannot resume {}: the key file {} has changed. The saved rows are for {} {} keys, and {difference}; \
             restore the file, or give another --out",
            store.directory().display(),
            saved.dataset,
            saved.n,
            saved.key
        );
    }
    Ok(())
}

/// Writes the figures and documents of the run in `directory`, and prints its summary.
pub fn generate_report(directory: &Path) -> Result<()> {
    let report = cdfsort_report::write_report(directory)?;
    for preserved in &report.preserved_chapters {
        let reason = if preserved.has_checksum {
            "it has been edited"
        } else {
            "it has no checksum line, so it may have been edited"
        };
        eprintln!(
            "{} was not overwritten: {reason}. The new chapter is {}.",
            preserved.path.display(),
            report.chapter.display()
        );
    }
    let summary = report.summary.trim_end();
    writeln!(
        io::stdout(),
        "{summary}\n\nRows and figures: {}\nReport: {}",
        directory.display(),
        report.html.display()
    )?;
    Ok(())
}

/// The length of `case` on the progress bar: its keys plus a fixed overhead of 2^16 keys, for each contender.
fn estimate_work(case: &BenchmarkCase) -> u64 {
    ((case.input.len + (1 << 16)) * case.entries.len().max(1)) as u64 >> 10
}

struct PlanExecutor<'a> {
    machine: Machine,
    plan: &'a Plan,
    store: Store,
    progress_bar: ProgressBar,
    printed_notes: HashSet<String>,
    stage_rows: Vec<stage_table::StageRow>,
    /// Whether any contender has been timed, by this process or before it resumed.
    has_timings: bool,
}

impl PlanExecutor<'_> {
    /// Measures and saves `cases`, which all have the same input.
    fn measure_input(&mut self, cases: &[&BenchmarkCase]) -> Result<()> {
        let input = &cases[0].input;
        self.progress_bar.set_message(input.format_identity());
        let keys = input.load_keys()?;
        let mut input_row = Some(input.build_row(&keys));
        for case in cases {
            let pool = ThreadPoolBuilder::new().num_threads(case.thread_count).build()?;
            self.measure_bandwidth(case, &pool)?;
            let mut tables =
                self.measure_case(case, &keys, &pool).with_context(|| input.format_identity())?;
            tables.inputs.extend(input_row.take());
            self.store.save_unit(&case.format_identity(), tables)?;
            self.progress_bar.inc(estimate_work(case));
        }
        Ok(())
    }

    fn measure_case(&mut self, case: &BenchmarkCase, keys: &Keys, pool: &ThreadPool) -> Result<Tables> {
        let job = Job::new(keys, case.payload.into(), case.order);
        let mut notes = Vec::new();
        let gpu = self.machine.gpu.as_mut();
        let outcomes = pool.install(|| case_runner::run_case(case, &job, gpu, &mut notes))?;
        for note in notes.into_iter().filter(|note| self.printed_notes.insert(note.clone())) {
            self.progress_bar.suspend(|| eprintln!("{note}"));
            self.store.add_note(&note)?;
        }
        self.has_timings |= !outcomes.is_empty();
        self.stage_rows
            .extend(outcomes.iter().filter_map(|outcome| stage_table::StageRow::new(case, outcome)));
        let mut tables = rows::build_timing_rows(case, &outcomes);
        if case.model_quality {
            rows::add_model_rows(&mut tables, case, keys, &outcomes, self.plan.is_curve_source(case))?;
        }
        Ok(tables)
    }

    /// Measures and saves the copy bandwidth for the back end, memory and thread count of `case`, once per run.
    fn measure_bandwidth(&mut self, case: &BenchmarkCase, pool: &ThreadPool) -> Result<()> {
        let backend = case.device.to_string();
        let memory = case.memory.to_string();
        let threads = case.thread_count;
        let unit = format!("bandwidth {backend} {memory} threads={threads}");
        if self.store.has_unit(&unit) {
            return Ok(());
        }
        let bytes_per_second = match &self.machine.gpu {
            Some(gpu) => bandwidth::measure_on_gpu(&gpu.stream, case.memory)?,
            None => pool.install(bandwidth::measure_on_cpu)?,
        };
        let bandwidths = vec![Bandwidth { backend, memory, threads, bytes_per_second }];
        Ok(self.store.save_unit(&unit, Tables { bandwidths, ..Tables::default() })?)
    }
}
