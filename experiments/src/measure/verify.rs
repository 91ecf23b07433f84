//! Verifies an output against its input. kernels/verify.cu computes the same totals on the device.
//!
//! A keys-only output must be in order and have the input's multiset hash. With a payload, every record must
//! identify an input index that holds its key, and (key, index) must be strictly increasing, which only the
//! stable sort satisfies.

use super::CHUNK_LEN;
use super::job::{Job, with_payload_type};
use super::summary::{get_float_sign_mask, hash_key};
use anyhow::{Result, ensure};
use bytemuck::cast_slice;
use cdfsort_data::with_key_width;
use cdfsort_model::{Key, KeyType, Payload};
use rayon::prelude::*;
use std::ops::Range;

/// How a contender's contract orders -0 and +0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZeroOrder {
    /// -0 is less than +0, as in `total_cmp`.
    Signed,
    /// -0 equals +0.
    Tied,
}

impl ZeroOrder {
    /// The bit pattern that verification replaces with +0: that of -0 if the zeros are tied, and otherwise 0.
    pub fn get_tied_zero_bits(self, key_type: KeyType) -> u64 {
        if self == Self::Tied { get_float_sign_mask(key_type) } else { 0 }
    }
}

/// The totals of one pass over an output.
#[derive(Clone, Copy, Debug, Default)]
pub struct OutputTotals {
    /// The adjacent pairs that are out of order.
    pub misordered_count: u64,
    /// The records that match no input record.
    pub mismatch_count: u64,
    /// The multiset hash of a keys-only output.
    pub multiset_hash: u64,
}

impl OutputTotals {
    /// Scans an output in host memory, on the current thread pool.
    pub fn from_host_output(job: &Job, zero_order: ZeroOrder, keys: &[u8], values: &[u8]) -> Self {
        let shape = job.shape;
        let tied_zero_bits = zero_order.get_tied_zero_bits(shape.key);
        let scan_chunk = |chunk_index: usize| {
            let range = chunk_index * CHUNK_LEN..shape.len.min((chunk_index + 1) * CHUNK_LEN);
            with_key_width!(shape.key, W => match shape.payload {
                Payload::None => scan_keys::<W>(job, tied_zero_bits, cast_slice(keys), range),
                _ => with_payload_type!(shape, V => {
                    scan_records::<W, V>(job, tied_zero_bits, cast_slice(keys), cast_slice(values), range)
                }),
            })
        };
        (0..shape.len.div_ceil(CHUNK_LEN)).into_par_iter().map(scan_chunk).reduce(Self::default, |a, b| {
            Self {
                misordered_count: a.misordered_count + b.misordered_count,
                mismatch_count: a.mismatch_count + b.mismatch_count,
                multiset_hash: a.multiset_hash.wrapping_add(b.multiset_hash),
            }
        })
    }

    /// Returns an error unless these are the totals of a correct output of `job`.
    pub fn ensure_correct(self, job: &Job, zero_order: ZeroOrder) -> Result<()> {
        let Self { misordered_count, mismatch_count, multiset_hash } = self;
        ensure!(mismatch_count == 0, "wrong output: {mismatch_count} records do not match the input");
        ensure!(misordered_count == 0, "wrong output: {misordered_count} adjacent pairs are out of order");
        // With tied zeros, the scan hashed each -0 as +0.
        let hash_change = hash_key(0).wrapping_sub(hash_key(zero_order.get_tied_zero_bits(job.shape.key)));
        let expected_hash =
            job.summary.multiset_hash.wrapping_add(job.summary.negative_zero_count.wrapping_mul(hash_change));
        ensure!(
            job.shape.payload != Payload::None || multiset_hash == expected_hash,
            "wrong output: the keys do not match the input"
        );
        Ok(())
    }
}

fn scan_keys<W: Key>(job: &Job, tied_zero_bits: u64, keys: &[W], range: Range<usize>) -> OutputTotals {
    let codec = job.get_codec();
    let mut totals = OutputTotals::default();
    let mut previous_word = codec.encode(normalize_zero(keys[range.start.saturating_sub(1)], tied_zero_bits));
    for &key in &keys[range] {
        let bits = normalize_zero(key, tied_zero_bits);
        let word = codec.encode(bits);
        totals.misordered_count += u64::from(word < previous_word);
        totals.multiset_hash = totals.multiset_hash.wrapping_add(hash_key(bits));
        previous_word = word;
    }
    totals
}

fn scan_records<W: Key, V: Key>(
    job: &Job,
    tied_zero_bits: u64,
    keys: &[W],
    values: &[V],
    range: Range<usize>,
) -> OutputTotals {
    let codec = job.get_codec();
    let input_keys = cast_slice::<u8, W>(job.keys);
    // (encoded key, input index), or `None` if the record matches no input record.
    let read_record = |output_index: usize| {
        let product = values[output_index].to_word().wrapping_mul(job.get_index_multiplier());
        let input_index = V::from_word(product).to_word();
        let key = *input_keys.get(input_index as usize)?;
        let is_match = !job.has_values() || key == keys[output_index];
        is_match.then(|| (codec.encode(normalize_zero(key, tied_zero_bits)), input_index))
    };
    let mut totals = OutputTotals::default();
    let mut previous = range.start.checked_sub(1).and_then(read_record);
    for current in range.map(read_record) {
        totals.mismatch_count += u64::from(current.is_none());
        totals.misordered_count += u64::from(current.is_some() && current <= previous);
        previous = current;
    }
    totals
}

fn normalize_zero(key: impl Key, tied_zero_bits: u64) -> u64 {
    if key.to_word() == tied_zero_bits { 0 } else { key.to_word() }
}
