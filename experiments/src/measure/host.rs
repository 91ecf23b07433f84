//! One timed, verified sort of keys in host memory.

use super::CHUNK_LEN;
use super::job::{Job, get_payload_bytes, with_payload_type};
use super::timing::time_on_host;
use super::verify::{OutputTotals, ZeroOrder};
use anyhow::{Context, Result};
use bytemuck::{Pod, cast_slice_mut};
use cdfsort_data::with_key_width;
use cdfsort_model::{Key, KeyType};
use rayon::prelude::*;

/// The working copy of an input, in pageable memory. `u64` aligns it for every key and payload type.
pub struct HostBuffers {
    keys: Vec<u64>,
    values: Vec<u64>,
}

impl HostBuffers {
    /// Allocates buffers for the keys and the payload of `job`.
    pub fn new(job: &Job) -> Result<Self> {
        Ok(Self {
            keys: allocate_zeroed(job.keys.len())?,
            values: allocate_zeroed(job.shape.len * get_payload_bytes(job.shape))?,
        })
    }

    /// Restores the input, times `sort` on its keys and values, and verifies the output. Returns the seconds and
    /// the result of `sort`.
    pub fn time_sort<T>(
        &mut self,
        job: &Job,
        zero_order: ZeroOrder,
        sort: impl FnOnce(&mut [u8], &mut [u8]) -> Result<T>,
    ) -> Result<(f64, T)> {
        self.time_masked_sort(job, zero_order, 0, sort)
    }

    /// Like [`Self::time_sort`], with the bits of `key_mask` flipped in every key while `sort` runs. The flips
    /// are not timed.
    pub fn time_masked_sort<T>(
        &mut self,
        job: &Job,
        zero_order: ZeroOrder,
        key_mask: u64,
        sort: impl FnOnce(&mut [u8], &mut [u8]) -> Result<T>,
    ) -> Result<(f64, T)> {
        let keys = &mut cast_slice_mut(&mut self.keys)[..job.keys.len()];
        let values = &mut cast_slice_mut(&mut self.values)[..job.shape.len * get_payload_bytes(job.shape)];
        copy_in_parallel(job.keys, keys);
        flip_key_bits(keys, job.shape.key, key_mask);
        with_payload_type!(job.shape, V => fill_values::<V>(cast_slice_mut(values), job.get_fill_multiplier()));
        let (seconds, result) = time_on_host(|| sort(keys, values));
        let result = result?;
        flip_key_bits(keys, job.shape.key, key_mask);
        OutputTotals::from_host_output(job, zero_order, keys, values).ensure_correct(job, zero_order)?;
        Ok((seconds, result))
    }
}

/// A zeroed vector of at least `byte_count` bytes, or an error that gives the size.
pub fn allocate_zeroed<T: Pod>(byte_count: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(byte_count.div_ceil(size_of::<T>()))
        .ok()
        .with_context(|| format!("cannot allocate {byte_count} bytes of host memory"))
}

/// Copies `source` to `destination` on the current thread pool.
pub fn copy_in_parallel(source: &[u8], destination: &mut [u8]) {
    let chunk_bytes = get_chunk_bytes(source.len());
    let chunks = destination.par_chunks_mut(chunk_bytes).zip(source.par_chunks(chunk_bytes));
    chunks.for_each(|(destination, source)| destination.copy_from_slice(source));
}

fn flip_key_bits(keys: &mut [u8], key_type: KeyType, key_mask: u64) {
    if key_mask == 0 {
        return;
    }
    keys.par_chunks_mut(get_chunk_bytes(keys.len())).for_each(|chunk| {
        with_key_width!(key_type, W => {
            let mask = W::from_word(key_mask);
            cast_slice_mut::<u8, W>(chunk).iter_mut().for_each(|key| *key ^= mask);
        });
    });
}

/// One chunk of whole keys for each thread, because memcpy is fastest on long ranges.
fn get_chunk_bytes(total_bytes: usize) -> usize {
    total_bytes.div_ceil(rayon::current_num_threads()).max(8 * CHUNK_LEN).next_multiple_of(size_of::<u64>())
}

/// Sets `values[i]` to `i * multiplier`, wrapping.
fn fill_values<V: Key>(values: &mut [V], multiplier: u64) {
    values
        .par_iter_mut()
        .with_min_len(CHUNK_LEN)
        .enumerate()
        .for_each(|(index, value)| *value = V::from_word((index as u64).wrapping_mul(multiplier)));
}
