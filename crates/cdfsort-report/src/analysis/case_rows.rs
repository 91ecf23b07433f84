//! Collects the stored rows of each case.

use std::collections::HashMap;

use super::Setting;
use crate::{
    stats::Sample,
    store::{Case, ModelQuality, Row, Run, Stages, Timing},
};

/// The rows of one contender on one input, over all seeds.
pub struct CaseRows<'a> {
    /// The case of the first row. The others differ only in `seed`.
    pub case: &'a Case,
    pub times: Sample,
    pub stage_rows: Vec<&'a Stages>,
    pub model_rows: Vec<&'a ModelQuality>,
}

pub fn is_valid_timing(Row { case, data }: &Row<Timing>) -> bool {
    data.verified && case.n > 0 && data.seconds > 0.0 && data.seconds.is_finite()
}

/// Groups the rows that differ only in seed and repetition, in order of first occurrence.
pub fn group_rows_by_case(run: &Run) -> Vec<CaseRows<'_>> {
    fn get_case_id(case: &Case) -> (Setting<'_>, [&str; 5], u64) {
        (
            Setting::from_case(case),
            [&case.dataset, &case.key, &case.contender, &case.model, &case.leaf_sort],
            case.n,
        )
    }

    let mut case_indices = HashMap::new();
    let mut cases = Vec::new();
    for Row { case, data } in run.tables.runs.iter().filter(|row| is_valid_timing(row)) {
        let index = *case_indices.entry(get_case_id(case)).or_insert_with(|| {
            cases.push(CaseRows {
                case,
                times: Sample::default(),
                stage_rows: Vec::new(),
                model_rows: Vec::new(),
            });
            cases.len() - 1
        });
        cases[index].times.push(case.seed, data.rep, data.seconds);
    }
    for Row { case, data } in &run.tables.stages {
        if let Some(&index) = case_indices.get(&get_case_id(case)) {
            cases[index].stage_rows.push(data);
        }
    }
    for Row { case, data } in &run.tables.models {
        if let Some(&index) = case_indices.get(&get_case_id(case)) {
            cases[index].model_rows.push(data);
        }
    }
    cases
}
