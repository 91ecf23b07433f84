//! The threats to validity. Each is stated only if it applies to the run.

use super::blocks::Definition;
use crate::{
    analysis::{Analysis, describe_absent_contenders, describe_code_paths},
    stats::MIN_SAMPLE_SIZE,
    text::{collect_unique, format_count, format_list, format_size_range, join_optional},
};

/// The peers that use one thread whatever the setting.
const SEQUENTIAL_CONTENDERS: [&str; 3] = ["std", "vqsort", "learned-sort"];

pub fn list_threats(analysis: &Analysis) -> Vec<Definition> {
    let threats = [
        ("One machine", Some(describe_machine())),
        ("Inputs", describe_inputs(analysis)),
        ("Baselines", describe_baselines(analysis)),
        ("Statistics", describe_statistics(analysis)),
        ("Attribution", describe_attribution(analysis)),
        ("Variants", describe_variants(analysis)),
    ];
    threats.into_iter().filter_map(|(term, text)| Some(Definition::new(term, &text?))).collect()
}

fn describe_machine() -> String {
    "All times come from one machine and one build, with warm caches. Clock frequencies and other load were not \
     recorded. Neither memory use nor the cost of a process's first sort was measured."
        .to_owned()
}

fn describe_inputs(analysis: &Analysis) -> Option<String> {
    let points = || analysis.iter_points().map(|(_, point)| point);
    let stored_sizes: Vec<_> = points().filter(|point| point.is_file()).map(|point| point.size).collect();
    let generated_count = points().count() - stored_sizes.len();
    let sentences = [
        (generated_count > 0).then(|| {
            format!(
                "The keys of {} are synthetic. cdfsort was developed and tuned on the built-in distributions, so \
                 they are not a held-out test set.",
                format_count(generated_count, "case")
            )
        }),
        Some(match stored_sizes.len() {
            0 => "No real data was sorted.".to_owned(),
            _ => format!("Files were sorted only at n = {}.", format_size_range(stored_sizes.iter().copied())),
        }),
    ];
    points().next().map(|_| join_optional(sentences, " "))
}

fn describe_baselines(analysis: &Analysis) -> Option<String> {
    let compared = || analysis.iter_points().filter(|(_, point)| point.comparison.is_some());
    compared().next()?;
    let mut text =
        "A win is over the listed baselines only, which were not tuned for this machine or these inputs."
            .to_owned()
            + &describe_absent_contenders(compared());
    let has_sequential_rival = |name: &&str| {
        compared().filter(|(group, _)| group.setting.threads > 1).any(|(group, point)| {
            point.comparison.is_some_and(|comparison| group.series[comparison.peer_index].contender == *name)
        })
    };
    let sequential: Vec<_> = SEQUENTIAL_CONTENDERS.into_iter().filter(has_sequential_rival).collect();
    if !sequential.is_empty() {
        text += &format!(
            " Speed-ups over {} compare one thread with all those of the setting, so they may include parallelism.",
            format_list(sequential)
        );
    }
    if compared().any(|(group, _)| group.setting.backend == "cpu" && !group.setting.is_keys_only()) {
        text += " With a payload, the built-in CPU baselines sort a key packed with its index and then gather the \
                 values. That adapter is timed, and a native stable sort may be faster.";
    }
    Some(text)
}

fn describe_statistics(analysis: &Analysis) -> Option<String> {
    let case_count = analysis.iter_points().count();
    let few_seed_count =
        analysis.iter_points().filter(|(_, point)| point.count_seeds() < MIN_SAMPLE_SIZE).count();
    let mut text = "Cases share inputs, a case may recur in several sections, and whoever ran the benchmark chose \
                    them. A count of wins therefore describes this list of cases, and estimates no probability."
        .to_owned();
    if few_seed_count > 0 {
        text += &format!(
            " Of {}, with or without a baseline, {few_seed_count} had fewer than {MIN_SAMPLE_SIZE} seeds. Such an \
             interval omits the variation between seeds and is likely too narrow.",
            format_count(case_count, "case")
        );
    }
    (case_count > 0).then_some(text)
}

fn describe_attribution(analysis: &Analysis) -> Option<String> {
    analysis.iter_points().find(|(_, point)| point.comparison.is_some())?;
    let mut text =
        "cdfsort differs from each baseline in its whole implementation, so a speed-up over a baseline \
                    does not measure the benefit of learning."
            .to_owned();
    if analysis.iter_points().any(|(_, point)| point.has_no_model) {
        text += " The cases marked † fit no model at all: cdfsort has separate paths for short, presorted and \
                 narrow keys.";
    }
    Some(text)
}

fn describe_variants(analysis: &Analysis) -> Option<String> {
    let caveats = collect_unique(analysis.groups.iter().map(describe_code_paths)).concat();
    (!caveats.is_empty()).then(|| {
        format!(
            "{} Every model is fitted to a sample and limited in size, so these results do not rank the published \
             indexes.",
            caveats.trim_start()
        )
    })
}
