//! Tests whether a tree balances a sample.

use crate::kernels::{Kernels, Word};
use crate::tree::Tree;
use crate::tuning::{BATCH_LEN, MAX_BUCKETS};

/// The test accepts this many times the bucket collisions that equal buckets would give.
const MAX_COLLISION_RATIO: f32 = 1.3;

/// A collision test of uniformity: counts the pairs of `sample` that `tree` puts in the same bucket, and accepts
/// [`MAX_COLLISION_RATIO`] times the expected count plus two standard deviations.
pub(super) fn is_uniform<W: Word>(kernels: &Kernels<W>, tree: &Tree, sample: &[W]) -> bool {
    let histogram = &mut [0u32; MAX_BUCKETS];
    let batch_buckets = &mut [0; BATCH_LEN];
    let mut collision_count = 0;
    for batch in sample.chunks(BATCH_LEN) {
        let buckets = &mut batch_buckets[..batch.len()];
        kernels.classify(tree, batch, buckets);
        for &bucket in &*buckets {
            let count = &mut histogram[usize::from(bucket)];
            collision_count += u64::from(*count);
            *count += 1;
        }
    }
    let expected_count = (sample.len() as f32).powi(2) / (2 * tree.bucket_count()) as f32;
    (collision_count as f32) < MAX_COLLISION_RATIO * expected_count + 2.0 * expected_count.sqrt()
}
