//! Groups a run's rows into comparable sets, and computes each estimate once.
//!
//! An [`Analysis`] has one [`Group`] per [`Setting`]. A group has one [`DataPoint`] per dataset, key type and
//! size, and a data point has one [`Measurement`] per [`Series`].

mod case_rows;
mod caveats;
mod group;
mod point;
mod setting;
mod summary;

use std::collections::{HashMap, HashSet};

pub use caveats::{
    NO_MODEL_CAPTION, NO_MODEL_MARKER, describe_absent_contenders, describe_code_paths,
    format_absent_contenders, format_seed_count, get_strong_contenders,
};
pub use group::{Ablation, DEFAULT_MODEL, Group, Series};
pub use point::{DataPoint, Measurement, PeerComparison, count_datasets};
pub use setting::Setting;
pub use summary::{SpeedupSummary, VerdictCounts, summarize_speedups};

use crate::{
    store::{CDFSORT_CONTENDER, Input, Run},
    text::{capitalize_first, collect_unique, escape_control_chars, join_slugs, truncate_middle},
};
use case_rows::{group_rows_by_case, is_valid_timing};

/// The maximum length of a dataset's name in a figure or a table of results.
const MAX_DISPLAY_NAME_CHARS: usize = 32;

/// The grouped rows and estimates of a run.
pub struct Analysis<'a> {
    pub run: &'a Run,
    /// In the order of the study's sections.
    pub groups: Vec<Group<'a>>,
    /// The number of timing rows that are unverified, have no keys, or have no positive time.
    pub excluded_row_count: usize,
    display_names: HashMap<&'a str, String>,
}

impl<'a> Analysis<'a> {
    pub fn new(run: &'a Run) -> Self {
        let tables = &run.tables;
        let datasets = tables.runs.iter().map(|row| &*row.case.dataset);
        let display_names =
            assign_display_names(datasets.chain(tables.curves.iter().map(|point| &*point.dataset)));
        let mut input_rows = HashMap::<_, Vec<&Input>>::new();
        for input in &tables.inputs {
            input_rows.entry((&*input.dataset, &*input.key, input.n)).or_default().push(input);
        }

        let cases = group_rows_by_case(run);
        let cdfsort_cases = cases.iter().filter(|rows| rows.case.contender == CDFSORT_CONTENDER);
        let cdfsort_settings = collect_unique(cdfsort_cases.map(|rows| Setting::from_case(rows.case)));
        let settings_by_case: Vec<_> =
            cases.iter().map(|rows| Setting::find_group_settings(rows.case, &cdfsort_settings)).collect();
        let mut settings = collect_unique(settings_by_case.iter().flatten().copied());
        let study_sections = run.manifest.setup.sections.iter().map(String::as_str);
        let sections = collect_unique(study_sections.chain(settings.iter().map(|setting| setting.section)));
        settings.sort_by_key(|setting| sections.iter().position(|&section| section == setting.section));
        let build_group = |setting: Setting<'a>| {
            let members =
                cases.iter().zip(&settings_by_case).filter(|(_, settings)| settings.contains(&setting));
            let members: Vec<_> = members.map(|(rows, _)| rows).collect();
            Group::new(setting, &members, &display_names, &input_rows)
        };
        let groups = settings.into_iter().map(build_group).collect();
        let excluded_row_count = tables.runs.iter().filter(|row| !is_valid_timing(row)).count();
        Self { run, groups, excluded_row_count, display_names }
    }

    /// The escaped and truncated name of `dataset`, which is unique in the run.
    pub fn get_display_name(&self, dataset: &str) -> &str {
        &self.display_names[dataset]
    }

    /// Iterates over every point of every group.
    pub fn iter_points(&self) -> impl Iterator<Item = (&Group<'a>, &DataPoint<'a>)> {
        self.groups.iter().flat_map(|group| group.points.iter().map(move |point| (group, point)))
    }

    /// The name of every contender that ran.
    pub fn collect_contenders(&self) -> Vec<&'a str> {
        collect_unique(self.groups.iter().flat_map(|group| &group.series).map(|series| series.contender))
    }

    /// `name` as a file stem or label, followed by the title of `group` if the run has several groups.
    pub fn format_group_slug(&self, name: &str, group: &Group) -> String {
        let title = if self.has_multiple_groups() { self.format_group_title(group) } else { String::new() };
        join_slugs(name, &title)
    }

    pub fn has_multiple_groups(&self) -> bool {
        self.groups.len() > 1
    }

    /// The section of `group`, followed by what distinguishes it from the other groups in that section.
    pub fn format_group_title(&self, group: &Group) -> String {
        let section = group.setting.section;
        let settings = self.groups.iter().map(|other| other.setting);
        let section_settings: Vec<_> = settings.filter(|setting| setting.section == section).collect();
        let differences = group.setting.describe_differences(&section_settings);
        match (section, differences.as_str()) {
            ("", "") => capitalize_first(&group.setting.to_string()),
            ("", _) => capitalize_first(&differences),
            (_, "") => section.to_owned(),
            _ => format!("{section}: {differences}"),
        }
    }

    /// The points of the headline figure: the standard suite at its largest size, preferably keys-only, or
    /// else those of the first group with a peer.
    pub fn select_headline_points(&self) -> Option<(&Group<'a>, Vec<&DataPoint<'a>>)> {
        // `max_by_key` returns the last maximum, so the reversal makes the first group win a tie.
        let candidates = self.groups.iter().rev().filter_map(|group| {
            let mut points = group.select_largest_points();
            points.retain(|point| point.comparison.is_some());
            let mut suite_points = points.clone();
            suite_points.retain(|point| point.is_in_standard_suite());
            let max_size = suite_points.iter().map(|point| point.size).max();
            suite_points.retain(|point| Some(point.size) == max_size);
            let dataset_count = count_datasets(suite_points.iter().copied());
            // A few of the suite's datasets among many other inputs do not represent the suite.
            if dataset_count > 2 && dataset_count * 3 >= count_datasets(points.iter().copied()) {
                let setting = group.setting;
                let priority =
                    (setting.is_keys_only(), dataset_count, max_size, suite_points.len(), setting.threads);
                Some((Some(priority), group, suite_points))
            } else {
                (!points.is_empty()).then_some((None, group, points))
            }
        });
        candidates.max_by_key(|&(priority, ..)| priority).map(|(_, group, points)| (group, points))
    }
}

/// Maps each dataset to a unique display name. A truncated name gets a numeric suffix, because truncation may
/// remove the part that distinguishes it.
fn assign_display_names<'a>(datasets: impl Iterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let mut used_names = HashSet::new();
    let mut suffix_number = 0;
    let assign_name = |dataset: &'a str| {
        let full_name = escape_control_chars(dataset);
        let mut name = full_name.clone();
        while name.chars().count() > MAX_DISPLAY_NAME_CHARS || !used_names.insert(name.clone()) {
            suffix_number += 1;
            let suffix = format!(" [{suffix_number}]");
            name = truncate_middle(&full_name, MAX_DISPLAY_NAME_CHARS - suffix.len()) + &suffix;
        }
        (dataset, name)
    };
    collect_unique(datasets).into_iter().map(assign_name).collect()
}
