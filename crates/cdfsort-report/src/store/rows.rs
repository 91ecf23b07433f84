//! The rows of a run's tables. Field names are the CSV columns.

use serde::{Deserialize, Serialize};

use super::cell::{escaped_text, serialize_as_f32};

/// cdfsort's value of [`Case::contender`]. Its variants differ in `model` and `leaf_sort`.
pub const CDFSORT_CONTENDER: &str = "cdfsort";

/// One contender on one input: the leading columns of `runs.csv`, `stages.csv` and `models.csv`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// The distribution as `--dist` takes it, or the file's name.
    #[serde(with = "escaped_text")]
    pub dataset: String,
    /// The key type, such as `u64`.
    pub key: String,
    /// The number of keys.
    pub n: u64,
    /// `none`, `index`, `u32` or `u64`.
    pub payload: String,
    /// `ascending` or `descending`.
    pub order: String,
    /// The back end that this contender actually ran on: `gpu` or `cpu`.
    pub backend: String,
    /// The location of the input and output keys: `device` or `host`.
    pub memory: String,
    /// The sort's name.
    #[serde(with = "escaped_text")]
    pub contender: String,
    /// The CDF variant as `--model` takes it; empty for other sorts.
    #[serde(with = "escaped_text")]
    pub model: String,
    /// `guided` or `network`; empty for other sorts.
    pub leaf_sort: String,
    /// The number of threads available, whether or not this contender uses them.
    pub threads: usize,
    /// The seed of the input.
    pub seed: u64,
    /// The title of the study's section; empty outside a study. Each section has its own figures.
    #[serde(with = "escaped_text")]
    pub section: String,
}

/// A measurement with the case that it belongs to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row<T> {
    /// The input, contender and setting.
    pub case: Case,
    /// The measurement.
    pub data: T,
}

/// One timed repetition, in `runs.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The repetition index. Contenders with equal `seed` and `rep` ran back to back on the same keys.
    pub rep: u32,
    /// The sort's elapsed time.
    #[serde(serialize_with = "serialize_as_f32")]
    pub seconds: f64,
    /// Whether the output was checked against the input. Reports exclude unverified rows.
    pub verified: bool,
}

/// One additional sort with stage timing enabled, in `stages.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stages {
    /// Time spent sampling and fitting.
    #[serde(serialize_with = "serialize_as_f32")]
    pub train_seconds: f64,
    /// Time spent in partition passes.
    #[serde(serialize_with = "serialize_as_f32")]
    pub partition_seconds: f64,
    /// Time spent sorting leaves.
    #[serde(serialize_with = "serialize_as_f32")]
    pub leaves_seconds: f64,
    /// Time spent copying between host and device.
    #[serde(serialize_with = "serialize_as_f32")]
    pub transfer_seconds: f64,
    /// The maximum number of partition passes that any key went through.
    pub passes: u32,
    /// The number of nodes, each with one fitted model.
    pub nodes: u64,
    /// The total number of inner knots in those models.
    pub knots: u64,
    /// The number of keys in nodes where a bucket exceeded its capacity.
    pub overflowed_keys: u64,
    /// The number of keys that the model failed to split, and that a fallback sorted.
    pub rescued_keys: u64,
    /// The number of keys in leaves that prediction did not sort. On the GPU, a guided leaf then takes the merge
    /// fallback; other leaves get the full network.
    pub full_network_keys: u64,
}

/// The cost and accuracy of one CDF variant on one input, in `models.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelQuality {
    /// `model` without its sample size: rows with equal `variant` form one curve in the sample-size figure.
    #[serde(with = "escaped_text")]
    pub variant: String,
    /// The number of sampled keys per bucket.
    pub samples_per_bucket: u64,
    /// Time to fit the root model.
    #[serde(serialize_with = "serialize_as_f32")]
    pub train_seconds: f64,
    /// The root model's size.
    pub bytes: u64,
    /// The root model's knot count.
    pub knots: u64,
    /// The throughput of the root model's search.
    #[serde(serialize_with = "serialize_as_f32")]
    pub predictions_per_second: f64,
    /// Mean distance between predicted and true rank on keys outside the sample, as a fraction of `n`.
    #[serde(serialize_with = "serialize_as_f32")]
    pub mean_rank_error: f64,
    /// The maximum of that distance, as a fraction of `n`.
    #[serde(serialize_with = "serialize_as_f32")]
    pub max_rank_error: f64,
    /// The Kolmogorov-Smirnov distance on those keys.
    #[serde(serialize_with = "serialize_as_f32")]
    pub ks_distance: f64,
    /// The size of the largest bucket divided by the mean bucket size.
    #[serde(serialize_with = "serialize_as_f32")]
    pub largest_bucket_ratio: f64,
    /// The fraction of keys in nodes that overflowed.
    #[serde(serialize_with = "serialize_as_f32")]
    pub overflow_share: f64,
    /// [`Stages::full_network_keys`] as a fraction of `n`.
    #[serde(serialize_with = "serialize_as_f32")]
    pub full_network_share: f64,
    /// End-to-end throughput: `n` divided by the median time of this case in `runs.csv`.
    #[serde(serialize_with = "serialize_as_f32")]
    pub keys_per_second: f64,
}

/// One input's identity and shape statistics, in `inputs.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// As in [`Case::dataset`].
    #[serde(with = "escaped_text")]
    pub dataset: String,
    /// The key type.
    pub key: String,
    /// The number of keys.
    pub n: u64,
    /// The seed.
    pub seed: u64,
    /// A hash of the keys in their input order.
    pub hash: String,
    /// The suite that lists this dataset, such as `standard`; empty if none does.
    pub suite: String,
    /// `dataset` without its shape parameter, such as `zipf:keys=hashed`; empty for a file.
    #[serde(with = "escaped_text")]
    pub family: String,
    /// The name of the family's shape parameter; empty if it has none.
    pub parameter: String,
    /// That parameter's value.
    pub value: Option<f64>,
    /// The number of distinct keys divided by `n`.
    #[serde(serialize_with = "serialize_as_f32")]
    pub distinct_share: f64,
    /// The skew of the keys' values.
    #[serde(serialize_with = "serialize_as_f32")]
    pub skew: f64,
    /// The Kolmogorov-Smirnov distance from uniform over the keys' range, 0 to 1.
    #[serde(serialize_with = "serialize_as_f32")]
    pub uniform_distance: f64,
    /// The fraction of unequal adjacent keys that ascend: 1 if sorted, 0.5 if shuffled, 0 if reversed.
    #[serde(serialize_with = "serialize_as_f32")]
    pub presortedness: f64,
}

impl Input {
    /// Whether the keys were read from a file or a built-in real column, rather than generated.
    pub fn is_file(&self) -> bool {
        self.family.is_empty()
    }
}

/// One point of a fitted CDF and of the true CDF, in `curves.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    /// As in [`Case::dataset`].
    #[serde(with = "escaped_text")]
    pub dataset: String,
    /// The key type.
    pub key: String,
    /// The number of keys.
    pub n: u64,
    /// The CDF variant.
    #[serde(with = "escaped_text")]
    pub model: String,
    /// The key's value.
    pub x: f64,
    /// The key's true rank, as a fraction of `n`.
    #[serde(serialize_with = "serialize_as_f32")]
    pub actual: f64,
    /// The key's predicted rank, as a fraction of `n`.
    #[serde(serialize_with = "serialize_as_f32")]
    pub fitted: f64,
}

/// The bandwidth of one large memory copy, in `bandwidth.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bandwidth {
    /// `gpu` or `cpu`.
    pub backend: String,
    /// `device` for a copy within the GPU; `host` for one within the host (`cpu`) or over the bus (`gpu`).
    pub memory: String,
    /// As in [`Case::threads`].
    pub threads: usize,
    /// The buffer's size divided by the time of one copy; over the bus, of one round trip.
    #[serde(serialize_with = "serialize_as_f32")]
    pub bytes_per_second: f64,
}

/// Rows for each table: those of one unit of work, or of a whole run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables {
    /// `runs.csv`.
    pub runs: Vec<Row<Timing>>,
    /// `stages.csv`.
    pub stages: Vec<Row<Stages>>,
    /// `models.csv`.
    pub models: Vec<Row<ModelQuality>>,
    /// `inputs.csv`.
    pub inputs: Vec<Input>,
    /// `curves.csv`.
    pub curves: Vec<CurvePoint>,
    /// `bandwidth.csv`.
    pub bandwidths: Vec<Bandwidth>,
}
