//! The report's Set-up and Method sections.

use super::blocks::{
    ColumnKind::{Label, Text},
    Table,
};
use crate::{
    analysis::Analysis,
    stats::{MAX_INTERVAL_RATIO, MIN_SAMPLE_SIZE, VERDICT_MARGIN},
    text::{format_count, format_count_range, format_integer, format_list, join_optional},
};

/// The contenders that are known to allocate no scratch memory inside the timed call.
const PREALLOCATED_CONTENDERS: [&str; 8] =
    ["cdfsort", "cub-radix", "cub-merge", "cub-used-bits", "bitonic-global", "std", "rayon", "vqsort"];
/// Text that identifies a clause of a note as advice on how to run the benchmark.
const ADVICE_PATTERNS: [&str; 4] = ["--", "scripts/", "install", "CUDA_HOME"];

/// How the rows of `models.csv` and `curves.csv` are measured.
pub const ROOT_MODEL_METHOD: &str = "The models that sorted are not stored. Instead, each variant is fitted once \
    more to a sample of the whole input, as a root model of 256 buckets, and timed on one CPU thread. Its rank \
    error is the distance from a key's predicted rank to its true rank, on keys outside the sample. The sort \
    chooses its own bucket counts, samples and code, and fits a model for every node, so these errors and costs \
    are not the sort's.";

/// The manifest's notes. The runner prints them as "fact; advice", and a document keeps only the fact.
pub fn collect_notes(analysis: &Analysis) -> Vec<String> {
    let remove_advice = |note: &String| match note.rsplit_once("; ") {
        Some((fact, clause)) if ADVICE_PATTERNS.iter().any(|pattern| clause.contains(pattern)) => {
            format!("{fact}.")
        }
        _ => note.clone(),
    };
    analysis.run.manifest.setup.notes.iter().map(remove_advice).collect()
}

pub fn build_setup_table(analysis: &Analysis) -> Table {
    let manifest = &analysis.run.manifest;
    let setup = &manifest.setup;
    let versions = setup.versions.iter().map(|(name, version)| format!("{name} {version}"));
    let properties = [
        ("Processor", Some(format!("{}, {}", setup.cpu, format_count(setup.cpu_threads, "thread")))),
        ("GPU", setup.gpu.clone()),
        ("Driver", setup.driver.clone()),
        ("System", Some(setup.os.clone())),
        ("cdfsort", Some(setup.version.clone())),
        ("Commit", setup.commit.clone()),
        ("Other software", Some(versions.collect::<Vec<_>>().join("; "))),
        ("Contenders", Some(format_list(analysis.collect_contenders()))),
        ("Seeds", Some(format_list(setup.seeds.iter().map(u64::to_string)))),
        ("Timed sorts", Some(format_integer(analysis.run.tables.runs.len() as u64))),
        ("Started", Some(manifest.started.clone())),
        ("Finished", manifest.finished.clone()),
        ("Command", Some(setup.command.clone())),
    ];
    let mut table = Table::new("The machine, the software and the run.", &[("item", Label), ("value", Text)]);
    for (name, value) in properties {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            table.push_row([name.to_owned(), value]);
        }
    }
    table
}

/// The paragraphs of the Method section. They mention only what applies to this run.
pub fn describe_method(analysis: &Analysis) -> [String; 3] {
    [describe_timing(analysis), describe_intervals(analysis), describe_verdict_rules()]
}

fn describe_timing(analysis: &Analysis) -> String {
    let settings = || analysis.groups.iter().map(|group| group.setting);
    let has_gpu_setting =
        |memory| settings().any(|setting| setting.backend == "gpu" && setting.memory == memory);
    let mut allocating_contenders = analysis.collect_contenders();
    allocating_contenders.retain(|name| !PREALLOCATED_CONTENDERS.contains(name));
    let allocation_exception = format!(
        "The exception is the scratch of {}, which is not preallocated: any allocation during the sort is timed.",
        format_list(&allocating_contenders)
    );
    let sentences = [
        Some(
            "Every contender gets the same input, restored before each repetition, and the contenders' repetitions \
             are interleaved. The time of cdfsort includes sampling and training. Compilation and the allocation \
             of scratch memory are not timed.",
        ),
        (!allocating_contenders.is_empty()).then_some(allocation_exception.as_str()),
        has_gpu_setting("device").then_some(
            "With keys on the GPU, time is measured with CUDA events and ends after the last kernel.",
        ),
        has_gpu_setting("host")
            .then_some("With keys in host memory, the time includes the transfers to and from the GPU."),
        Some(
            "Every reported output was verified against its input: a keys-only sort by its order and by a hash of \
             the multiset.",
        ),
        settings().any(|setting| !setting.is_keys_only()).then_some(
            "With a payload, each record had to identify an input position that holds its key, in stable order.",
        ),
    ];
    join_optional(sentences, " ")
}

fn describe_intervals(analysis: &Analysis) -> String {
    let measurements = analysis.iter_points().flat_map(|(_, point)| &point.measurements);
    let (seed_counts, repetition_counts): (Vec<_>, Vec<_>) = measurements
        .map(|measurement| (measurement.times.count_seeds(), measurement.times.count_repetitions()))
        .unzip();
    let sentences = [
        Some(format!(
            "A case is one input, key type and size in one setting: a payload, an order, a back end and a \
             thread count. Each case has {} and {} of each.",
            format_count_range(&seed_counts, "seed"),
            format_count_range(&repetition_counts, "repetition")
        )),
        seed_counts.iter().any(|&count| count >= MIN_SAMPLE_SIZE).then(|| {
            format!(
                "Repetitions of one seed can share their keys, so with {MIN_SAMPLE_SIZE} seeds or more each seed \
                 contributes one value, its median, and the reported value is the median of those."
            )
        }),
        seed_counts.iter().any(|&count| count < MIN_SAMPLE_SIZE).then(|| {
            format!(
                "With fewer than {MIN_SAMPLE_SIZE} seeds, the reported value is the median of the repetitions, \
                 and its interval covers the variation between repetitions but not between seeds."
            )
        }),
        Some(format!(
            "With 6 values or more, the 95% interval of a median is a pair of order statistics, which assumes no \
             distribution. With {MIN_SAMPLE_SIZE} to 5, no such pair reaches 95%, so it is Student's t interval on \
             the logarithms, which assumes log-normal times and is centred on their geometric mean. Fewer \
             values give no interval."
        )),
    ];
    join_optional(sentences, " ")
}

fn describe_verdict_rules() -> String {
    format!(
        "A speed-up is the other contender's time divided by cdfsort's in the same round, aggregated in the same \
         way, so it can differ slightly from the ratio of two medians. The other contender is whichever has the \
         best median in that case, while cdfsort is one fixed variant. A speed-up is a win if its whole interval \
         lies above {VERDICT_MARGIN}, and a loss if it lies below 1/{VERDICT_MARGIN}. Otherwise it is a tie, or \
         unclear if the interval is missing or its bounds are more than a factor of {MAX_INTERVAL_RATIO} apart. \
         Verdicts are not corrected for multiple comparisons. The interval of a geometric mean combines those of \
         its inputs as independent errors: it describes these inputs and no others."
    )
}
