//! Generates sorted uniform keys directly, without sorting.
//!
//! The gaps between n sorted uniform values are distributed as n + 1 exponential variates divided by their sum.
//! The sum of a block's gaps is a gamma variate, so the block boundaries are drawn first, and the blocks are then
//! filled independently.

use crate::keys::BLOCK_LEN;
use crate::random::{PortableRng, StreamId, create_rng};
use rand::RngExt;
use rand_distr::{Exp1, Gamma};

/// The fixed-point scale of a gap. The sum of a block's gaps is about 2^56, far below 2^64.
const GAP_SCALE: f64 = (1u64 << 44) as f64;

pub(super) struct SortedUniformSampler {
    /// Block `b` lies between `boundaries[b]` and `boundaries[b + 1]`, as 64-bit fixed-point fractions.
    boundaries: Vec<u64>,
}

impl SortedUniformSampler {
    pub(super) fn new(key_count: usize, seed: u64) -> Self {
        let mut rng = create_rng(seed, StreamId::Shared);
        let mut prefix_sums = vec![0.0];
        let mut gap_sum = 0.0;
        for block_start in (0..key_count).step_by(BLOCK_LEN) {
            let gap_count = (key_count - block_start).min(BLOCK_LEN) as f64;
            gap_sum += rng.sample(Gamma::new(gap_count, 1.0).expect("`gap_count` is at least 1"));
            prefix_sums.push(gap_sum);
        }
        // One more gap follows the last key.
        let total = gap_sum + rng.sample::<f64, _>(Exp1);
        Self {
            boundaries: prefix_sums.into_iter().map(|sum| (sum / total * u64::MAX as f64) as u64).collect(),
        }
    }

    /// Fills `values` with the keys of block `block_index`, as ascending 64-bit fixed-point fractions.
    pub(super) fn fill_block(&self, block_index: usize, rng: &mut PortableRng, values: &mut [u64]) {
        let mut gap_sum = 0;
        values.fill_with(|| {
            gap_sum += (rng.sample::<f64, _>(Exp1) * GAP_SCALE) as i64 as u64;
            gap_sum
        });
        // Scaling in integers keeps all 64 bits random. An f64 would zero the low bits.
        let lo = self.boundaries[block_index];
        let hi = self.boundaries[block_index + 1];
        let scale = (u128::from(hi - lo) << 64) / u128::from(gap_sum.max(1));
        for value in values {
            *value = lo + ((u128::from(*value) * scale) >> 64) as u64;
        }
    }
}
