//! The qualifications that accompany a comparison in text, tables and figures.

use super::{DataPoint, Group, Series};
use crate::text::{collect_unique, format_count, format_count_range, format_list, parse_specification};

/// Follows the name of a case in which cdfsort fitted no model.
pub const NO_MODEL_MARKER: &str = "†";
/// Explains [`NO_MODEL_MARKER`] in a caption.
pub const NO_MODEL_CAPTION: &str = "† marks a case in which cdfsort fitted no model.";

/// The variants that both back ends fit and search in their tuned code, unless `knots` is set.
const QUANTILE_VARIANTS: [&str; 4] = ["tree", "tree-compare", "binary-search", "tree-step"];

/// The peers without which a count of wins on `backend` may overstate cdfsort's lead.
pub fn get_strong_contenders(backend: &str) -> &'static [&'static str] {
    if backend == "gpu" { &["cub-used-bits"] } else { &["vqsort", "ips4o", "learned-sort"] }
}

/// Names the strong contenders that are missing from the comparisons of `cases`, as in "without ips4o and
/// learned-sort, and without vqsort in 3 of 12 cases". Returns `None` if none is missing.
pub fn format_absent_contenders<'p>(
    cases: impl IntoIterator<Item = (&'p Group<'p>, &'p DataPoint<'p>)>,
) -> Option<String> {
    let mut case_count = 0;
    let mut absences = Vec::new();
    for (group, point) in cases.into_iter().filter(|(_, point)| point.comparison.is_some()) {
        case_count += 1;
        let has_run = |name: &str| {
            point.measurements.iter().any(|measurement| group.get_series(measurement).contender == name)
        };
        absences.extend(get_strong_contenders(group.setting.backend).iter().filter(|name| !has_run(name)));
    }
    let names: Vec<&str> = collect_unique(absences.iter().copied());
    let count_absences = |name: &str| absences.iter().filter(|&&other| other == name).count();
    let mut absence_counts = collect_unique(names.iter().map(|name| count_absences(name)));
    absence_counts.sort_unstable_by(|a, b| b.cmp(a));
    let clauses = absence_counts.into_iter().map(|count| {
        let names = format_list(names.iter().filter(|name| count_absences(name) == count));
        if count == case_count {
            format!("without {names}")
        } else {
            format!("without {names} in {count} of {}", format_count(case_count, "case"))
        }
    });
    (!names.is_empty()).then(|| clauses.collect::<Vec<_>>().join(", and "))
}

/// [`format_absent_contenders`] as a sentence with a leading space, or an empty string.
pub fn describe_absent_contenders<'p>(
    cases: impl IntoIterator<Item = (&'p Group<'p>, &'p DataPoint<'p>)>,
) -> String {
    format_absent_contenders(cases)
        .map_or_else(String::new, |absences| format!(" The comparison is {absences}."))
}

/// A sentence with a leading space if the variants of `group` may run in different code, or an empty string.
pub fn describe_code_paths(group: &Group) -> &'static str {
    let may_use_generic_code = |series: &Series| {
        let (name, parameters) = parse_specification(series.model);
        series.is_cdfsort() && (!QUANTILE_VARIANTS.contains(&name) || parameters.contains(&"knots"))
    };
    if group.count_variants() < 2 || !group.series.iter().any(may_use_generic_code) {
        ""
    } else if group.setting.backend == "gpu" {
        " The quantile variants are fitted on the GPU, unless they have few fixed knots, and the others on the \
         host, so throughput compares code paths as well as models."
    } else {
        " The quantile variants run in vectorised code, except at some fixed knot counts, and the others in scalar \
         code, so throughput compares code paths as well as models."
    }
}

/// The number of seeds behind the intervals of `points`, as "3 seeds" or "1 to 3 seeds".
pub fn format_seed_count<'p>(points: impl IntoIterator<Item = &'p DataPoint<'p>>) -> String {
    format_count_range(&points.into_iter().map(DataPoint::count_seeds).collect::<Vec<_>>(), "seed")
}
