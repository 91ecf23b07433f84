//! The peers that run on the GPU.

use super::Contender;
use super::cub::{Algorithm, CubLibrary, SortParams};
use crate::measure::device::{DeviceAddresses, DeviceAllocation, DeviceBuffers};
use crate::measure::job::{Job, get_payload_bytes};
use crate::measure::summary::get_float_sign_mask;
use anyhow::Result;
use cdfsort_model::Payload;

/// Each buffer within CUB's scratch is aligned like an allocation of its own.
const BUFFER_ALIGNMENT: usize = 256;

/// The bytes that a thread of `find_used_bits` loads at once: `sizeof(KeyVector)` in kernels/used_bits.cu.
const VECTOR_BYTES: usize = 16;

/// Sorts the working keys with the bitonic network, with one launch for each step.
pub fn sort_bitonic(job: &Job, buffers: &DeviceBuffers) -> Result<DeviceAddresses> {
    let codec = job.get_codec();
    let len = job.shape.len as u64;
    let working_copy = buffers.get_working_copy();
    for stage in 0..len.next_power_of_two().ilog2() {
        for distance in (0..=stage).rev().map(|step| 1 << step) {
            // A stage's first step compares mirrored indices, instead of reversing every other run.
            let partner_mask = if distance == 1 << stage { 2 * distance - 1 } else { distance };
            let comparator_count = len.div_ceil(2 * distance) * distance;
            let arguments = [
                working_copy.keys,
                len,
                comparator_count,
                distance,
                partner_mask,
                codec.negative_flip(),
                codec.flip(),
            ];
            // SAFETY: the arguments match the parameters in bitonic.cu, which accesses only indices below `len`.
            unsafe { buffers.kernels.bitonic_step.launch(comparator_count as usize, &arguments) }?;
        }
    }
    Ok(working_copy)
}

/// CUB's sorts, prepared for one job. They never run at the same time, so they share one scratch allocation.
pub struct CubSorter {
    library: CubLibrary,
    radix_params: SortParams,
    merge_params: SortParams,
    _scratch: DeviceAllocation,
}

impl CubSorter {
    /// Allocates the scratch. `library` must be the variant for `job`, and `buffers` must hold `job`.
    pub fn new(library: CubLibrary, job: &Job, buffers: &DeviceBuffers) -> Result<Self> {
        let working_copy = buffers.get_working_copy();
        let mut radix_params = SortParams {
            keys: [working_copy.keys, 0],
            values: [working_copy.values, 0],
            len: job.shape.len,
            stream: buffers.stream.cu_stream() as usize,
            end_bit: job.shape.key.bits() as i32,
            ..SortParams::default()
        };
        let mut merge_params = radix_params;
        buffers.stream.context().bind_to_thread()?;
        // SAFETY: `temp_storage` is null, so the calls only compute `temp_storage_bytes`.
        unsafe {
            library.launch_sort(Algorithm::Radix, &mut radix_params)?;
            library.launch_sort(Algorithm::Merge, &mut merge_params)?;
        }

        let key_bytes = job.keys.len().next_multiple_of(BUFFER_ALIGNMENT);
        let value_bytes = (job.shape.len * get_payload_bytes(job.shape)).next_multiple_of(BUFFER_ALIGNMENT);
        let scratch_bytes =
            (key_bytes + value_bytes + radix_params.temp_storage_bytes).max(merge_params.temp_storage_bytes);
        let scratch = DeviceAllocation::new(&buffers.stream, scratch_bytes)?;
        radix_params.keys[1] = scratch.address;
        radix_params.values[1] = radix_params.keys[1] + key_bytes as u64;
        radix_params.temp_storage = radix_params.values[1] + value_bytes as u64;
        merge_params.temp_storage = scratch.address;
        Ok(Self { library, radix_params, merge_params, _scratch: scratch })
    }

    /// Sorts the working copy with `contender`, and returns the addresses of the output. `job` and `buffers`
    /// must be those given to [`Self::new`].
    pub fn sort(&self, contender: Contender, job: &Job, buffers: &DeviceBuffers) -> Result<DeviceAddresses> {
        if job.shape.payload == Payload::Index {
            // CUB has no argsort, so it sorts (key, index) pairs, and writing the indices is part of its time.
            buffers.fill_values(job, 1)?;
        }
        let (algorithm, mut params) = match contender {
            Contender::CubMerge => (Algorithm::Merge, self.merge_params),
            _ => (Algorithm::Radix, self.radix_params),
        };
        if contender == Contender::CubUsedBits {
            let used_bits = find_used_bits(job, buffers)?;
            if used_bits == 0 {
                return Ok(buffers.get_working_copy());
            }
            params.begin_bit = used_bits.trailing_zeros() as i32;
            params.end_bit = used_bits.ilog2() as i32 + 1;
        }
        // SAFETY: `new` sized every buffer for this job, and a narrower bit range needs no more temporary storage.
        unsafe { self.library.launch_sort(algorithm, &mut params) }?;
        Ok(DeviceAddresses {
            keys: params.keys[params.key_selector as usize],
            values: params.values[params.value_selector as usize],
        })
    }
}

/// The mask of the bits that a radix sort of the working keys must compare.
pub(crate) fn find_used_bits(job: &Job, buffers: &DeviceBuffers) -> Result<u64> {
    let [used_bits, ..] = buffers.run_reduction(|result_address| {
        let keys = buffers.get_working_copy().keys;
        let arguments = [keys, job.shape.len as u64, get_float_sign_mask(job.shape.key), result_address];
        // SAFETY: the arguments match the parameters in used_bits.cu. The keys are aligned to `VECTOR_BYTES`, and
        // there is at least one.
        unsafe { buffers.kernels.find_used_bits.launch(job.keys.len() / VECTOR_BYTES, &arguments) }
    })?;
    Ok(used_bits)
}
