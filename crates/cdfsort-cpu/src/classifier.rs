//! Classification: maps keys to bucket indices with a fitted model.

use crate::kernels::{Kernels, Word};
use crate::tree::Tree;
use crate::tuning::{BATCH_LEN, MAX_BUCKETS};
use cdfsort_model::{Cdf, Training};

/// A monotone map from keys to bucket indices.
///
/// The partition passes store without bounds checks. They rely on every variant being deterministic, and on its
/// indices being less than [`Self::bucket_count`]. No variant calls a user's `Fitter`: a [`Cdf`] is plain data.
#[derive(Clone, Copy)]
pub(crate) enum Classifier<'a> {
    /// A quantile model, searched with SIMD.
    Tree(&'a Tree),
    /// Any other model, searched by its own scalar code.
    Cdf(&'a CdfClassifier),
    /// The first encoded key of each bucket except the first bucket, ascending.
    Splitters(&'a [u64]),
}

impl Classifier<'_> {
    /// Returns the number of buckets, and panics if it exceeds [`MAX_BUCKETS`].
    pub fn bucket_count(&self) -> usize {
        let bucket_count = match self {
            Self::Tree(tree) => tree.bucket_count(),
            Self::Cdf(classifier) => classifier.bucket_count,
            Self::Splitters(splitters) => splitters.len() + 1,
        };
        assert!(bucket_count <= MAX_BUCKETS);
        bucket_count
    }

    /// Writes the bucket index of each of `keys` to `buckets`. Both have the same length, at most [`BATCH_LEN`].
    #[inline]
    pub fn classify<W: Word>(&self, kernels: &Kernels<W>, keys: &[W], buckets: &mut [u16]) {
        match self {
            Self::Tree(tree) => kernels.classify(tree, keys, buckets),
            Self::Cdf(classifier) => classifier.classify(kernels, keys, buckets),
            Self::Splitters(splitters) => {
                for (&key, bucket) in keys.iter().zip(buckets) {
                    *bucket = search_splitters(splitters, kernels.encode(key)) as u16;
                }
            }
        }
    }
}

/// Returns the number of `splitters` that are at most `word`, which is its bucket index.
#[inline]
pub(crate) fn search_splitters(splitters: &[u64], word: u64) -> usize {
    splitters.partition_point(|&splitter| splitter <= word)
}

/// A fitted CDF with equality buckets. A predicted bucket that contains a frequent key is divided in three: the
/// keys below it, equal to it, and above it.
pub(crate) struct CdfClassifier {
    cdf: Cdf,
    /// The number of buckets that `cdf` predicts.
    fanout: usize,
    /// The number of buckets after that division.
    bucket_count: usize,
    /// One entry for each predicted bucket, or none if the sample has no frequent key.
    bucket_map: Vec<PredictedBucket>,
}

#[derive(Clone, Copy, Default)]
struct PredictedBucket {
    /// The index of its first bucket after the division.
    first_bucket: u16,
    frequent_word: Option<u64>,
}

impl CdfClassifier {
    pub fn new(cdf: Cdf, training: &Training) -> Self {
        let fanout = training.buckets;
        let mut bucket_map = vec![PredictedBucket::default(); fanout];
        // A frequent key fills two buckets of the sample. There are at most `fanout / 2` such keys, so the
        // division at most doubles the bucket count.
        let min_frequency = (2 * training.sample.len()).div_ceil(fanout).max(2);
        for run in training.sample.chunk_by(u64::eq).filter(|run| run.len() >= min_frequency) {
            bucket_map[cdf.predict_bucket(run[0], fanout)].frequent_word = Some(run[0]);
        }
        let mut bucket_count = 0;
        for predicted in &mut bucket_map {
            predicted.first_bucket = bucket_count as u16;
            bucket_count += if predicted.frequent_word.is_some() { 3 } else { 1 };
        }
        if bucket_count == fanout {
            bucket_map.clear();
        }
        Self { cdf, fanout, bucket_count, bucket_map }
    }

    pub fn knot_count(&self) -> usize {
        self.cdf.knot_count()
    }

    fn classify<W: Word>(&self, kernels: &Kernels<W>, keys: &[W], buckets: &mut [u16]) {
        let words = &mut [0; BATCH_LEN][..keys.len()];
        words.iter_mut().zip(keys).for_each(|(word, &key)| *word = kernels.encode(key));
        self.cdf.buckets(words, self.fanout, buckets);
        if self.bucket_map.is_empty() {
            return;
        }
        for (bucket, &word) in buckets.iter_mut().zip(&*words) {
            let PredictedBucket { first_bucket, frequent_word } = self.bucket_map[usize::from(*bucket)];
            // Branch-free, because both the presence of a frequent key and the comparison are unpredictable.
            let pivot = frequent_word.unwrap_or_default();
            let offset = u16::from(word >= pivot) + u16::from(word > pivot);
            *bucket = first_bucket + u16::from(frequent_word.is_some()) * offset;
        }
    }
}
