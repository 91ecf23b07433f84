//! Builders of synthetic rows.

use cdfsort_report::store::{
    Bandwidth, Case, CurvePoint, Input, ModelQuality, Row, Setup, Stages, Store, Tables, Timing,
};
use tempfile::TempDir;

/// Names that need escaping in HTML, CSV, LaTeX or a terminal, or that need truncation.
pub const SPECIAL_NAMES: [&str; 9] = [
    "<script>alert(1)</script>.csv",
    "=1+1",
    "'quoted\", with a comma",
    "a_b%c#d&e$f{g}~^\\input.npy",
    "[Größe] ğ «x» -- λ",
    "東京 🙂",
    "two\nlines\u{1b}[31m\u{202e}",
    "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW1WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW",
    "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW2WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW",
];

/// A keys-only case on the GPU. `contender` may have the form `cdfsort/<model>`.
pub fn build_case(dataset: &str, key: &str, n: u64, contender: &str) -> Case {
    let default_model = if contender == "cdfsort" { "tree" } else { "" };
    let (contender, model) = contender.split_once('/').unwrap_or((contender, default_model));
    Case {
        dataset: dataset.into(),
        key: key.into(),
        n,
        payload: "none".into(),
        order: "ascending".into(),
        backend: "gpu".into(),
        memory: "device".into(),
        contender: contender.into(),
        model: model.into(),
        leaf_sort: if model.is_empty() { "" } else { "guided" }.into(),
        threads: 4,
        ..Case::default()
    }
}

/// Adds three seeds of three repetitions within 1% of `seconds`. The noise is the same for every contender.
pub fn add_timings(tables: &mut Tables, case: &Case, seconds: f64) {
    for (seed, rep) in (0..9).map(|round| (u64::from(round / 3), round % 3)) {
        let seconds = seconds * (0.994 + 0.003 * (seed as f64 + f64::from(rep)));
        tables
            .runs
            .push(Row { case: Case { seed, ..case.clone() }, data: Timing { rep, seconds, verified: true } });
    }
}

/// Adds timings and rows for every other table. `case` must be a cdfsort case.
pub fn add_all_rows(tables: &mut Tables, case: &Case, seconds: f64) {
    add_timings(tables, case, seconds);
    let Case { dataset, key, n, model, .. } = case.clone();
    // An arbitrary value that differs between datasets and between models.
    let fraction = 1.0 / (2 + dataset.len() + model.len()) as f64;
    let stages = Stages {
        train_seconds: seconds / 8.0,
        partition_seconds: seconds / 2.0,
        leaves_seconds: seconds / 4.0,
        transfer_seconds: seconds / 8.0,
        nodes: 1,
        ..Stages::default()
    };
    tables.stages.push(Row { case: case.clone(), data: stages });
    let (variant, sample_size) = model.split_once(":sample=").unwrap_or((&model, "32"));
    let quality = ModelQuality {
        variant: variant.into(),
        samples_per_bucket: sample_size.parse().unwrap(),
        train_seconds: fraction / 1e3,
        bytes: 1 << model.len(),
        predictions_per_second: 1e9 * fraction,
        mean_rank_error: fraction.powi(3),
        ..ModelQuality::default()
    };
    tables.models.push(Row { case: case.clone(), data: quality });
    let zipf_exponent = dataset.strip_prefix("zipf:s=").map(|exponent| exponent.parse().unwrap());
    tables.inputs.push(Input {
        dataset: dataset.clone(),
        key: key.clone(),
        n,
        hash: "0123".into(),
        family: if zipf_exponent.is_some() { "zipf" } else { "" }.into(),
        parameter: if zipf_exponent.is_some() { "s" } else { "" }.into(),
        value: zipf_exponent,
        distinct_share: 1.0 / dataset.len() as f64,
        skew: -(dataset.len() as f64),
        ..Input::default()
    });
    tables.curves.extend((0..5).map(|i| f64::from(i) / 4.0).map(|actual| CurvePoint {
        dataset: dataset.clone(),
        key: key.clone(),
        n,
        model: model.clone(),
        x: 1.8e19 * actual,
        actual,
        fitted: actual * (1.0 - fraction),
    }));
    let (backend, memory) = (case.backend.clone(), case.memory.clone());
    tables.bandwidths.push(Bandwidth { backend, memory, threads: case.threads, bytes_per_second: 1e12 });
}

/// Stores `tables` as a finished run in a temporary directory.
pub fn store_run(tables: Tables) -> TempDir {
    let directory = TempDir::new().unwrap();
    let mut store = Store::create(directory.path(), Setup::default()).unwrap();
    store.save_unit("all", tables).unwrap();
    store.finish_run().unwrap();
    directory
}
