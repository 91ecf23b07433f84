//! The cost and the accuracy of a CDF variant, as the root model of an input.

use super::timing::{measure_median, time_on_host};
use anyhow::Result;
use cdfsort::half::{bf16, f16};
use cdfsort_data::Keys;
use cdfsort_model::{Cdf, Codec, FloatOrder, Key, KeyType, Model, Order, Training, sample};
use cdfsort_report::store::ModelQuality;
use itertools::Itertools;
use std::hint::black_box;

/// The largest fan-out of a partition pass.
const BUCKET_COUNT: usize = 256;
/// For models that do not set `sample`.
const DEFAULT_SAMPLES_PER_BUCKET: usize = 32;
/// Ranks among this many keys are within about 0.001 of those in the whole input.
const TEST_KEY_COUNT: usize = 1 << 19;
/// Few enough to stay in cache, so that the search is timed and not the memory.
const PREDICTION_KEY_COUNT: usize = 1 << 15;
const CURVE_POINT_COUNT: usize = 100;
/// The fixed-point scale of `Cdf::position`: this value represents 1.
const POSITION_SCALE: f64 = (1u64 << 32) as f64;

/// The keys on which models are evaluated.
pub struct TestSet<'a> {
    keys: &'a Keys,
    codec: Codec,
    seed: u64,
    /// Encoded keys with their input indices, sorted.
    sorted_records: Vec<(u64, u64)>,
    /// Encoded keys in input order, on which prediction is timed.
    prediction_words: Vec<u64>,
}

/// A model fitted to its sample.
pub struct FittedModel {
    /// The model's CDF.
    pub cdf: Cdf,
    /// Its accuracy and size.
    pub quality: ModelQuality,
    sample: Vec<u64>,
}

impl<'a> TestSet<'a> {
    /// Draws the test keys from `keys`, which must hold at least two keys.
    pub fn new(keys: &'a Keys, seed: u64) -> Self {
        let codec = Codec::new(keys.key_type(), Order::Ascending, FloatOrder::Total);
        let mut test_set =
            Self { keys, codec, seed, sorted_records: Vec::new(), prediction_words: Vec::new() };
        test_set.sorted_records = test_set
            .sample_indices(TEST_KEY_COUNT, 1)
            .map(|index| (test_set.get_word(index), index))
            .collect();
        test_set.sorted_records.sort_unstable();
        test_set.prediction_words =
            test_set.sample_indices(PREDICTION_KEY_COUNT, 2).map(|index| test_set.get_word(index)).collect();
        test_set
    }

    /// At most `count` increasing indices, drawn as the sort draws its samples. Each `stream_id` gives its own set.
    fn sample_indices(&self, count: usize, stream_id: u32) -> impl Iterator<Item = u64> + use<> {
        let len = self.keys.len();
        let seed = sample::derive_node_seed(self.seed, stream_id, 0);
        let count = count.min(len) as u32;
        (0..count).map(move |i| sample::select_key_index(i, count, len as u64, seed))
    }

    fn get_word(&self, index: u64) -> u64 {
        self.codec.encode(self.keys.get_word(index as usize))
    }

    fn get_training_input<'s>(&self, sample: &'s [u64]) -> Training<'s> {
        Training { sample, lo: 0, hi: self.codec.max_word(), buckets: BUCKET_COUNT }
    }

    /// Fits `model` and evaluates it on the test keys outside its sample. Nothing here is timed.
    pub fn evaluate_model(&self, model: &Model) -> FittedModel {
        let sample_indices: Vec<_> =
            self.sample_indices(get_sample_count(model, self.keys.len()), 0).collect();
        let sample: Vec<_> =
            sample_indices.iter().map(|&index| self.get_word(index)).sorted_unstable().collect();
        let cdf = model.fit(&self.get_training_input(&sample));
        let held_out =
            self.sorted_records.iter().filter(|(_, index)| sample_indices.binary_search(index).is_err());
        let held_out: Vec<_> = held_out.map(|&(word, _)| word).collect();
        let quality = ModelQuality {
            variant: get_variant_name(model),
            samples_per_bucket: get_samples_per_bucket(model) as u64,
            bytes: cdf.compute_packed_bytes() as u64,
            knots: cdf.knot_count() as u64,
            ..compute_accuracy(&cdf, &held_out, self.codec.max_word())
        };
        FittedModel { cdf, quality, sample }
    }

    /// The seconds to fit `model`, and its predictions per second, on one thread.
    pub fn measure_cost(&self, model: &Model, fitted: &FittedModel) -> Result<(f64, f64)> {
        let training = self.get_training_input(&fitted.sample);
        let train_seconds = measure_median(|| Ok(time_on_host(|| model.fit(black_box(&training))).0))?;
        let mut buckets = vec![0; self.prediction_words.len()];
        let mut predict =
            || fitted.cdf.buckets(black_box(&self.prediction_words), BUCKET_COUNT, black_box(&mut buckets));
        Ok((
            train_seconds,
            self.prediction_words.len() as f64 / measure_median(|| Ok(time_on_host(&mut predict).0))?,
        ))
    }

    /// (key, true rank, predicted rank) at evenly spaced ranks, for the finite keys among them.
    ///
    /// The minimum and maximum are omitted: an outlier would compress the plot's axis, and the line drawn to it
    /// would not be any model's prediction.
    pub fn sample_curve(&self, cdf: &Cdf) -> Vec<(f64, f64, f64)> {
        let words = (0..CURVE_POINT_COUNT).map(|i| {
            self.sorted_records[(2 * i + 1) * self.sorted_records.len() / (2 * CURVE_POINT_COUNT)].0
        });
        let get_point = |word| {
            let smaller_count = self.sorted_records.partition_point(|&(other, _)| other < word);
            let x = convert_to_f64(self.keys.key_type(), self.codec.decode(word));
            (
                x,
                smaller_count as f64 / self.sorted_records.len() as f64,
                f64::from(cdf.predict_position(word)) / POSITION_SCALE,
            )
        };
        words.dedup().map(get_point).filter(|(x, ..)| x.is_finite()).collect()
    }
}

/// An upper bound of the memory for evaluating all `models` at once on `key_count` keys.
pub fn estimate_peak_bytes<'a>(models: impl Iterator<Item = &'a Model>, key_count: usize) -> usize {
    // Each model holds its sample, the sample's indices, a fitter's working arrays, and the held-out keys.
    const WORDS_PER_SAMPLE: usize = 4;
    let test_key_count = TEST_KEY_COUNT.min(key_count);
    let model_words =
        models.map(|model| WORDS_PER_SAMPLE * get_sample_count(model, key_count) + test_key_count);
    (2 * test_key_count + model_words.sum::<usize>()) * size_of::<u64>()
}

fn get_samples_per_bucket(model: &Model) -> usize {
    model.samples_per_bucket().unwrap_or(DEFAULT_SAMPLES_PER_BUCKET)
}

/// At most half of `key_count`, so that keys outside the sample remain for the evaluation.
fn get_sample_count(model: &Model, key_count: usize) -> usize {
    (get_samples_per_bucket(model) * BUCKET_COUNT).min(key_count / 2)
}

/// The errors of `cdf` on the `sorted` keys.
///
/// A repeated key has no rank error anywhere within its run. The Kolmogorov-Smirnov distance is stricter: it
/// compares the CDFs on both sides of the jump at the run.
fn compute_accuracy(cdf: &Cdf, sorted: &[u64], max_word: u64) -> ModelQuality {
    let to_fraction = |count: usize| count as f64 / sorted.len() as f64;
    let mut quality = ModelQuality::default();
    let mut smaller_count = 0;
    let mut bucket_sizes = [0; BUCKET_COUNT];
    for run in sorted.chunk_by(u64::eq) {
        let word = run[0];
        let start_rank = to_fraction(smaller_count);
        let end_rank = to_fraction(smaller_count + run.len());
        let predicted = f64::from(cdf.predict_position(word)) / POSITION_SCALE;
        let predicted_after =
            if word == max_word { 1.0 } else { f64::from(cdf.predict_position(word + 1)) / POSITION_SCALE };
        let error = (start_rank - predicted).max(predicted - end_rank).max(0.0);
        quality.mean_rank_error += error * to_fraction(run.len());
        quality.max_rank_error = quality.max_rank_error.max(error);
        quality.ks_distance =
            quality.ks_distance.max((predicted - start_rank).abs()).max((predicted_after - end_rank).abs());
        bucket_sizes[cdf.predict_bucket(word, BUCKET_COUNT)] += run.len();
        smaller_count += run.len();
    }
    quality.largest_bucket_ratio =
        to_fraction(bucket_sizes.into_iter().fold(0, usize::max)) * BUCKET_COUNT as f64;
    quality
}

/// The model's name without its `sample` parameter, which is always the last.
fn get_variant_name(model: &Model) -> String {
    let name = model.to_string();
    match name.rfind("sample=").filter(|_| model.samples_per_bucket().is_some()) {
        Some(start) => name[..start - 1].to_owned(),
        None => name,
    }
}

fn convert_to_f64(key: KeyType, bits: u64) -> f64 {
    let unused_bits = 64 - key.bits();
    match key {
        KeyType::F16 => f16::from_word(bits).into(),
        KeyType::Bf16 => bf16::from_word(bits).into(),
        KeyType::F32 => f32::from_word(bits).into(),
        KeyType::F64 => f64::from_word(bits),
        _ if key.is_signed_integer() => ((bits << unused_bits) as i64 >> unused_bits) as f64,
        _ => bits as f64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate_on_keys(keys: impl Iterator<Item = u64>, model: &str) -> ModelQuality {
        TestSet::new(&Keys::from_slice(&keys.collect_vec()), 1)
            .evaluate_model(&model.parse().unwrap())
            .quality
    }

    #[test]
    fn linear_model_on_squares_has_the_analytic_errors() {
        // The line predicts x^2 for the key of rank x: its error is at most 1/4 and on average 1/6, and its first
        // bucket ends at x = 1/16.
        let quality = evaluate_on_keys((0..100_000).map(|i| i * i), "linear");
        assert!((quality.max_rank_error - 0.25).abs() < 0.005, "{quality:?}");
        assert!((quality.ks_distance - 0.25).abs() < 0.005, "{quality:?}");
        assert!((quality.mean_rank_error - 1.0 / 6.0).abs() < 0.005, "{quality:?}");
        assert!((quality.largest_bucket_ratio - 16.0).abs() < 0.5, "{quality:?}");
    }

    #[test]
    fn tree_model_fits_squares_and_repeated_keys() {
        assert!(evaluate_on_keys((0..100_000).map(|i| i * i), "tree").max_rank_error < 0.005);
        assert!(evaluate_on_keys((0..100_000).map(|i| i / 25_000), "tree").max_rank_error < 0.005);
    }

    #[test]
    fn variant_name_omits_the_sample_size() {
        let names = ["tree", "tree:sample=4", "pgm:epsilon=8,sample=4"]
            .map(|name| get_variant_name(&name.parse().unwrap()));
        assert_eq!(names, ["tree", "tree", "pgm:epsilon=8"]);
    }
}
