//! One timed, verified sort of keys in device memory.

use super::job::{Job, get_payload_bytes};
use super::launch::Kernels;
use super::verify::{OutputTotals, ZeroOrder};
use anyhow::{Context, Result};
use cdfsort::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cdfsort::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, result};
use cdfsort_model::Payload;
use std::sync::Arc;

/// The device addresses of a job's keys and payload.
#[derive(Clone, Copy, Debug)]
pub struct DeviceAddresses {
    /// The keys.
    pub keys: u64,
    /// The values or indices. A keys-only sort must not access this address.
    pub values: u64,
}

/// Zeroed device memory, and its address.
pub struct DeviceAllocation {
    /// Owns the memory.
    pub memory: CudaSlice<u8>,
    /// Aligned to 256 bytes, like every allocation by the CUDA driver.
    pub address: u64,
}

impl DeviceAllocation {
    /// At least `byte_count` bytes, or an error that gives the size.
    pub fn new(stream: &Arc<CudaStream>, byte_count: usize) -> Result<Self> {
        let memory = stream
            .alloc_zeros(byte_count.max(1))
            .with_context(|| format!("cannot allocate {byte_count} bytes of GPU memory"))?;
        let address = memory.device_ptr(stream).0;
        Ok(Self { memory, address })
    }
}

/// The seconds between an event before `work` and one after the last operation that it queued on `stream`, and
/// the result of `work`.
pub fn time_on_stream<T>(stream: &CudaStream, work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let create_event = || stream.context().new_event(Some(CU_EVENT_DEFAULT));
    let start = create_event()?;
    let stop = create_event()?;
    // On a busy stream, earlier work would hide the launch overhead of `work`.
    stream.synchronize()?;
    start.record(stream)?;
    let result = work()?;
    stop.record(stream)?;
    Ok((f64::from(start.elapsed_ms(&stop)?) / 1e3, result))
}

/// An unmodified copy of one job's input on the device, and the working copy that contenders sort.
pub struct DeviceBuffers {
    /// The stream on which all work runs.
    pub stream: Arc<CudaStream>,
    /// The kernels for this job's types.
    pub kernels: Kernels,
    input_keys: DeviceAllocation,
    keys: DeviceAllocation,
    values: DeviceAllocation,
    totals: DeviceAllocation,
}

impl DeviceBuffers {
    /// Uploads the keys of `job`. Every other method must be given the same job.
    pub fn new(stream: &Arc<CudaStream>, job: &Job) -> Result<Self> {
        let mut input_keys = DeviceAllocation::new(stream, job.keys.len())?;
        stream.memcpy_htod(job.keys, &mut input_keys.memory)?;
        Ok(Self {
            stream: stream.clone(),
            kernels: Kernels::load(stream, job.shape)?,
            input_keys,
            keys: DeviceAllocation::new(stream, job.keys.len())?,
            values: DeviceAllocation::new(stream, job.shape.len * get_payload_bytes(job.shape))?,
            totals: DeviceAllocation::new(stream, size_of::<[u64; 3]>())?,
        })
    }

    /// The addresses of the working copy.
    pub fn get_working_copy(&self) -> DeviceAddresses {
        DeviceAddresses { keys: self.keys.address, values: self.values.address }
    }

    /// Restores the input, times `sort` between two events, and verifies the output at the addresses that it
    /// returns. Returns the seconds and the rest of its result.
    pub fn time_sort<T>(
        &mut self,
        job: &Job,
        zero_order: ZeroOrder,
        sort: impl FnOnce(&Self) -> Result<(DeviceAddresses, T)>,
    ) -> Result<(f64, T)> {
        self.stream.memcpy_dtod(&self.input_keys.memory, &mut self.keys.memory)?;
        if job.shape.payload != Payload::None {
            self.fill_values(job, job.get_fill_multiplier())?;
        }
        let (seconds, (output, result)) = time_on_stream(&self.stream, || sort(self))?;
        self.scan_output(job, zero_order, output)?.ensure_correct(job, zero_order)?;
        Ok((seconds, result))
    }

    /// Sets element `i` of the working payload to `i * multiplier`, wrapping.
    pub fn fill_values(&self, job: &Job, multiplier: u64) -> Result<()> {
        let len = job.shape.len;
        // SAFETY: with a payload, `values` holds `len` elements of the type that the kernel was compiled for.
        unsafe { self.kernels.fill_values.launch(len, &[self.values.address, len as u64, multiplier]) }
    }

    /// Calls `launch` with the device address of three zeroed `u64` accumulators, and reads them back.
    pub fn run_reduction(&self, launch: impl FnOnce(u64) -> Result<()>) -> Result<[u64; 3]> {
        let mut totals = [0u64; 3];
        // SAFETY: `self.totals` was allocated with the size of `totals`, and only this stream uses it.
        unsafe {
            result::memset_d8_async(self.totals.address, 0, size_of_val(&totals), self.stream.cu_stream())
        }?;
        launch(self.totals.address)?;
        self.stream.memcpy_dtoh(&self.totals.memory, bytemuck::cast_slice_mut::<u64, u8>(&mut totals))?;
        self.stream.synchronize()?;
        Ok(totals)
    }

    /// Copies `keys`, and `values` for a sort of pairs, to the working copy. It copies straight from pageable
    /// memory, as most programs do.
    pub fn upload_input(&mut self, job: &Job, keys: &[u8], values: &[u8]) -> Result<()> {
        self.stream.memcpy_htod(keys, &mut self.keys.memory)?;
        if job.has_values() {
            self.stream.memcpy_htod(values, &mut self.values.memory)?;
        }
        Ok(())
    }

    /// Copies the sorted keys and payload at `output` to the host, and synchronises the stream. An argsort's keys
    /// are not copied.
    ///
    /// # Safety
    /// `output.keys` must point to `keys.len()` bytes, and `output.values` to `values.len()` bytes.
    pub unsafe fn download_output(
        &self,
        job: &Job,
        output: DeviceAddresses,
        keys: &mut [u8],
        values: &mut [u8],
    ) -> Result<()> {
        let keys = if job.shape.payload == Payload::Index { &mut [] } else { keys };
        for (destination, source) in [(keys, output.keys), (values, output.values)] {
            if !destination.is_empty() {
                // SAFETY: the caller guarantees the size of `source`. A copy to pageable memory is complete when
                // the call returns.
                unsafe { result::memcpy_dtoh_async(destination, source, self.stream.cu_stream()) }?;
            }
        }
        Ok(self.stream.synchronize()?)
    }

    fn scan_output(&self, job: &Job, zero_order: ZeroOrder, output: DeviceAddresses) -> Result<OutputTotals> {
        let codec = job.get_codec();
        let len = job.shape.len;
        let tied_zero_bits = zero_order.get_tied_zero_bits(job.shape.key);
        let common_arguments = [len as u64, codec.negative_flip(), codec.flip(), tied_zero_bits];
        let [misordered_count, mismatch_count, multiset_hash] = self.run_reduction(|totals| {
            let (kernel, arguments) = if job.shape.payload == Payload::None {
                (&self.kernels.verify_keys, [&[output.keys][..], &common_arguments, &[totals]].concat())
            } else {
                let keys = if job.has_values() { output.keys } else { 0 };
                let buffers = [self.input_keys.address, keys, output.values];
                (
                    &self.kernels.verify_records,
                    [&buffers[..], &common_arguments, &[job.get_index_multiplier(), totals]].concat(),
                )
            };
            // SAFETY: the arguments match the kernel's parameters in verify.cu, and every output holds `len` records.
            unsafe { kernel.launch(len, &arguments) }
        })?;
        Ok(OutputTotals { misordered_count, mismatch_count, multiset_hash })
    }
}
