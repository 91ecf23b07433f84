//! The formula of each distribution family.

use super::clusters::ClusterSampler;
use super::convert::{Domain, get_max_unsigned};
use super::mixture::Mixture;
use super::sorted::SortedUniformSampler;
use super::zipf::ZipfSampler;
use super::{Distribution, Family};
use crate::keys::BLOCK_LEN;
use crate::random::{PortableRng, StreamId, create_rng, hash_low_bits, hash_u64};
use crate::{KeyType, Keys, Result};
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};
use statrs::distribution::{ContinuousCDF, Normal};
use std::ops::Range;
use std::sync::LazyLock;

/// The parameter p of Helman, Bader and JáJá's inputs: the number of blocks, and of slices of the key range.
const SLICE_COUNT: u64 = 256;
/// The probability in each tail of a real distribution that integer keys clamp.
const TAIL_PROBABILITY: f64 = 1e-9;

pub(super) fn generate_keys(
    distribution: &Distribution,
    key_type: KeyType,
    key_count: usize,
    seed: u64,
) -> Result<Keys> {
    use Domain::{Fraction, Unsigned};
    if key_count == 0 {
        return Keys::zeroed(key_type, 0);
    }
    let generator = Generator { key_type, key_count, seed };
    // The formulas use the manual's notation: `n` keys, with indices `i` in `0..n`.
    let n = key_count as u64;
    let key_bits = key_type.bits();
    let parameter_value = distribution.parameter_value;
    let draw_uniform = |rng: &mut PortableRng| rng.next_u64() >> (64 - key_bits);
    let draw_from_slice =
        |slice: u64, rng: &mut PortableRng| (slice << (key_bits - 8)) | (draw_uniform(rng) >> 8);
    let draw_normal = |rng: &mut PortableRng| rng.sample::<f64, _>(StandardNormal);
    let draw_exponential = |rng: &mut PortableRng| rng.sample::<f64, _>(Exp1);
    let normal_bound = Normal::standard().inverse_cdf(1.0 - TAIL_PROBABILITY);
    let mut shared_rng = create_rng(seed, StreamId::Shared);

    match distribution.family {
        Family::Uniform => generator.map_indices(Fraction, |_, rng| rng.next_u64()),
        Family::Normal => generator.draw_reals(-normal_bound..normal_bound, draw_normal),
        Family::Lognormal => {
            let sigma = parameter_value;
            let range = (-sigma * normal_bound).exp()..(sigma * normal_bound).exp();
            generator.draw_reals(range, |rng| (sigma * draw_normal(rng)).exp())
        }
        Family::Exponential => {
            let range = TAIL_PROBABILITY / 2.0..-TAIL_PROBABILITY.ln() / 2.0;
            generator.draw_reals(range, |rng| draw_exponential(rng) / 2.0)
        }
        Family::ChiSquared => {
            let range = find_central_range(0.0..100.0, |x| 1.0 - (1.0 + x / 2.0) * (-x / 2.0).exp());
            generator.draw_reals(range, |rng| 2.0 * (draw_exponential(rng) + draw_exponential(rng)))
        }
        Family::Mixture => {
            let mixture = Mixture::new(parameter_value as usize, &mut shared_rng);
            let range = find_central_range(-Mixture::BOUND..Mixture::BOUND, |x| mixture.evaluate_cdf(x));
            generator.draw_reals(range, |rng| mixture.draw_value(rng))
        }
        Family::Zipf => {
            let sampler = ZipfSampler::new(n, parameter_value);
            generator.map_indices(Unsigned, |_, rng| {
                let rank = sampler.draw_rank(rng);
                if distribution.has_hashed_keys { hash_low_bits(rank, key_bits) } else { rank }
            })
        }
        Family::Entropy => {
            let operand_count = parameter_value as u32;
            generator.map_indices(Unsigned, |_, rng| {
                (0..operand_count).fold(u64::MAX, |key, _| key & draw_uniform(rng))
            })
        }
        Family::Outliers => {
            let mut keys =
                generator.map_indices(Unsigned, |_, rng| draw_uniform(rng) >> (3 * key_bits / 8))?;
            write_outliers(&mut keys, (parameter_value as usize).min(key_count), seed);
            Ok(keys)
        }
        Family::Clusters => {
            let sampler = ClusterSampler::new(parameter_value, key_bits, &mut shared_rng);
            generator.map_indices(Unsigned, |_, rng| sampler.draw_key(rng))
        }
        Family::Sorted => generator.draw_sorted(0),
        Family::Reversed => generator.draw_sorted(u64::MAX),
        Family::AlmostSorted => {
            let mut keys = generator.draw_sorted(0)?;
            swap_random_pairs(&mut keys, key_count.isqrt(), seed);
            Ok(keys)
        }
        Family::Constant => {
            let constant = shared_rng.next_u64();
            generator.map_indices(Fraction, |_, _| constant)
        }
        Family::FewUnique => {
            // Each value is in the middle half of its slice of the range, so no two round to the same narrow key.
            let value_count = parameter_value as u64;
            let slice_width = u64::MAX / value_count;
            let salt = shared_rng.next_u64();
            generator.map_indices(Fraction, |_, rng| {
                let slice = rng.random_range(0..value_count);
                slice * slice_width + slice_width / 4 + multiply_high(hash_u64(slice ^ salt), slice_width / 2)
            })
        }
        Family::RootDups => {
            let period = n.isqrt();
            generator.map_indices(Unsigned, |i, _| i % period)
        }
        Family::TwoDups => generator.map_indices(Unsigned, |i, _| (square_modulo(i, n) + n / 2) % n),
        Family::EightDups => generator.map_indices(Unsigned, |i, _| {
            let eighth_power = (0..3).fold(i, |power, _| square_modulo(power, n));
            (eighth_power + n / 2) % n
        }),
        Family::PipeOrgan => generator.map_indices(Unsigned, |i, _| i.min(n - 1 - i)),
        Family::Gaussian4 => generator.map_indices(Unsigned, |_, rng| {
            let sum: u128 = (0..4).map(|_| u128::from(draw_uniform(rng))).sum();
            (sum / 4) as u64
        }),
        Family::BucketSorted => generator.map_indices(Unsigned, |i, rng| {
            let run_index = i * SLICE_COUNT * SLICE_COUNT / n;
            draw_from_slice(run_index % SLICE_COUNT, rng)
        }),
        Family::Staggered => generator.map_indices(Unsigned, |i, rng| {
            // Blocks are numbered from 1, as in the definition.
            let block = i * SLICE_COUNT / n + 1;
            let slice = if block <= SLICE_COUNT / 2 { 2 * block - 1 } else { 2 * block - SLICE_COUNT - 2 };
            draw_from_slice(slice, rng)
        }),
    }
}

/// Generates `key_count` keys of `key_type`, in parallel blocks.
struct Generator {
    key_type: KeyType,
    key_count: usize,
    seed: u64,
}

impl Generator {
    /// Generates the key at each index `i` from `draw_value(i, rng)`, interpreted in `domain`.
    fn map_indices(
        &self,
        domain: Domain,
        draw_value: impl Fn(u64, &mut PortableRng) -> u64 + Sync,
    ) -> Result<Keys> {
        Keys::from_blocks(self.key_type, self.key_count, self.seed, &|block_index, rng, values| {
            let first_index = (block_index * BLOCK_LEN) as u64;
            for (value, i) in values.iter_mut().zip(first_index..) {
                *value = draw_value(i, rng);
            }
            domain.convert_to_keys(self.key_type, values);
        })
    }

    /// Generates keys from the real values of `draw_real`. For integer keys, `range` is scaled to the whole type.
    fn draw_reals(
        &self,
        range: Range<f64>,
        draw_real: impl Fn(&mut PortableRng) -> f64 + Sync,
    ) -> Result<Keys> {
        self.map_indices(Domain::Real { lo: range.start, hi: range.end }, |_, rng| draw_real(rng).to_bits())
    }

    /// Generates uniform keys: ascending if `xor_mask` is 0, and descending if it is `u64::MAX`.
    fn draw_sorted(&self, xor_mask: u64) -> Result<Keys> {
        // The sampler's time and memory grow with `key_count`, so it is built after `from_blocks` has checked
        // that the keys fit in memory.
        let sampler = LazyLock::new(|| SortedUniformSampler::new(self.key_count, self.seed));
        Keys::from_blocks(self.key_type, self.key_count, self.seed, &|block_index, rng, values| {
            sampler.fill_block(block_index, rng, values);
            values.iter_mut().for_each(|value| *value ^= xor_mask);
            Domain::Fraction.convert_to_keys(self.key_type, values);
        })
    }
}

/// Returns the range from the `TAIL_PROBABILITY` quantile of `cdf` to the `1 - TAIL_PROBABILITY` quantile. It finds
/// them by bisection of `search_range`, which must contain both.
fn find_central_range(search_range: Range<f64>, cdf: impl Fn(f64) -> f64) -> Range<f64> {
    let find_quantile = |probability| {
        let Range { mut start, mut end } = search_range;
        for _ in 0..64 {
            let midpoint = start.midpoint(end);
            if cdf(midpoint) < probability {
                start = midpoint;
            } else {
                end = midpoint;
            }
        }
        end
    };
    find_quantile(TAIL_PROBABILITY)..find_quantile(1.0 - TAIL_PROBABILITY)
}

/// Returns the high 64 bits of `a * b`.
fn multiply_high(a: u64, b: u64) -> u64 {
    ((u128::from(a) * u128::from(b)) >> 64) as u64
}

fn square_modulo(value: u64, modulus: u64) -> u64 {
    // 128-bit division is several times slower, so it is used only when the square overflows.
    match value.checked_mul(value) {
        Some(square) => square % modulus,
        None => (u128::from(value).pow(2) % u128::from(modulus)) as u64,
    }
}

/// Overwrites `outlier_count` keys with keys from the top 1% of the range. Each goes to a random index in its own
/// stratum, so no index is chosen twice.
fn write_outliers(keys: &mut Keys, outlier_count: usize, seed: u64) {
    let key_type = keys.key_type();
    let key_count = keys.len();
    let max_unsigned = get_max_unsigned(key_type);
    let compute_stratum_start =
        |stratum: usize| (stratum as u128 * key_count as u128 / outlier_count as u128) as usize;
    let mut rng = create_rng(seed, StreamId::Indices);
    for stratum in 0..outlier_count {
        let mut outlier = [rng.random_range(max_unsigned - max_unsigned / 100..=max_unsigned)];
        Domain::Unsigned.convert_to_keys(key_type, &mut outlier);
        let index = rng.random_range(compute_stratum_start(stratum)..compute_stratum_start(stratum + 1));
        keys.set_word(index, outlier[0]);
    }
}

fn swap_random_pairs(keys: &mut Keys, swap_count: usize, seed: u64) {
    let mut rng = create_rng(seed, StreamId::Indices);
    for _ in 0..swap_count {
        let first_index = rng.random_range(0..keys.len());
        let second_index = rng.random_range(0..keys.len());
        let first_key = keys.get_word(first_index);
        keys.set_word(first_index, keys.get_word(second_index));
        keys.set_word(second_index, first_key);
    }
}
