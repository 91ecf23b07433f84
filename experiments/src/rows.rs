//! Converts the outcomes of a benchmark case to the rows that a run stores.

use crate::case_runner::Outcome;
use crate::measure::quality::TestSet;
use crate::measure::timing::compute_median;
use crate::plan::BenchmarkCase;
use anyhow::Result;
use cdfsort_data::Keys;
use cdfsort_model::{Report, Stage};
use cdfsort_report::store::{CurvePoint, ModelQuality, Row, Stages, Tables, Timing};
use rayon::prelude::*;
use std::collections::HashSet;

/// The rows of `runs.csv` and `stages.csv`.
pub fn build_timing_rows(case: &BenchmarkCase, outcomes: &[Outcome]) -> Tables {
    let mut tables = Tables::default();
    for outcome in outcomes {
        let columns = case.get_case_columns(outcome.entry);
        // A repetition that failed verification would have ended the run.
        let build_row =
            |(rep, &seconds)| Row { case: columns.clone(), data: Timing { rep, seconds, verified: true } };
        tables.runs.extend((0..).zip(&outcome.seconds).map(build_row));
        tables.stages.extend(
            outcome.report.as_ref().map(|report| Row { case: columns, data: get_stage_columns(report) }),
        );
    }
    tables
}

fn get_stage_columns(report: &Report) -> Stages {
    let get_seconds = |stage| report.time(stage).as_secs_f64();
    Stages {
        train_seconds: get_seconds(Stage::Train),
        partition_seconds: get_seconds(Stage::Partition),
        leaves_seconds: get_seconds(Stage::Leaves),
        transfer_seconds: get_seconds(Stage::Transfer),
        passes: report.passes,
        nodes: report.nodes,
        knots: report.knots,
        overflowed_keys: report.overflowed_keys,
        rescued_keys: report.rescued_keys,
        full_network_keys: report.full_network_keys,
    }
}

/// Evaluates each model in `outcomes`, and adds the rows of `models.csv` and, with `include_curves`, of `curves.csv`.
pub fn add_model_rows(
    tables: &mut Tables,
    case: &BenchmarkCase,
    keys: &Keys,
    outcomes: &[Outcome],
    include_curves: bool,
) -> Result<()> {
    let test_set = TestSet::new(keys, case.input.seed);
    let evaluations: Vec<_> = outcomes
        .par_iter()
        .filter_map(|outcome| {
            let model = outcome.entry.get_model()?;
            Some((outcome, outcome.report.as_ref()?, model, test_set.evaluate_model(model)))
        })
        .collect();
    let key_count = keys.len() as f64;
    let mut plotted_models = HashSet::new();
    for (outcome, report, model, fitted_model) in evaluations {
        let (train_seconds, predictions_per_second) = test_set.measure_cost(model, &fitted_model)?;
        let columns = case.get_case_columns(outcome.entry);
        if include_curves && outcome.entry.has_curve() && plotted_models.insert(columns.model.clone()) {
            let points = test_set.sample_curve(&fitted_model.cdf).into_iter();
            tables.curves.extend(points.map(|(x, actual, fitted)| CurvePoint {
                dataset: columns.dataset.clone(),
                key: columns.key.clone(),
                n: columns.n,
                model: columns.model.clone(),
                x,
                actual,
                fitted,
            }));
        }
        let data = ModelQuality {
            train_seconds,
            predictions_per_second,
            // A key that overflows in two passes is counted in both.
            overflow_share: (report.overflowed_keys as f64 / key_count).min(1.0),
            full_network_share: report.full_network_keys as f64 / key_count,
            keys_per_second: key_count / compute_median(&outcome.seconds),
            ..fitted_model.quality
        };
        tables.models.push(Row { case: columns, data });
    }
    Ok(())
}
