//! The bandwidth of a plain copy, which is an upper bound for the throughput of a sort.

use super::device::{DeviceAllocation, time_on_stream};
use super::host::copy_in_parallel;
use super::job::Memory;
use super::timing::{measure_median, time_on_host};
use anyhow::Result;
use cdfsort::cudarc::driver::CudaStream;
use cdfsort_model::Device;
use std::hint::black_box;
use std::sync::Arc;

/// Much larger than the caches of CPUs and GPUs.
const COPY_BYTES: usize = 256 << 20;

/// The host memory that measuring the bandwidth of `memory` for `device` allocates.
pub fn get_host_buffer_bytes(device: Device, memory: Memory) -> usize {
    match (device, memory) {
        (Device::Cpu, _) => 2 * COPY_BYTES,
        (Device::Gpu, Memory::Host) => COPY_BYTES,
        (Device::Gpu, Memory::Device) => 0,
    }
}

/// Bytes per second within host memory, on the current thread pool.
pub fn measure_on_cpu() -> Result<f64> {
    let source = vec![1; COPY_BYTES];
    let mut destination = vec![0; COPY_BYTES];
    let seconds =
        measure_median(|| Ok(time_on_host(|| copy_in_parallel(&source, black_box(&mut destination))).0))?;
    Ok(COPY_BYTES as f64 / seconds)
}

/// Bytes per second within the device, or for a round trip between the device and pinned host memory.
pub fn measure_on_gpu(stream: &Arc<CudaStream>, memory: Memory) -> Result<f64> {
    let mut device_buffer = DeviceAllocation::new(stream, COPY_BYTES)?.memory;
    let seconds = if memory == Memory::Device {
        let source = DeviceAllocation::new(stream, COPY_BYTES)?.memory;
        measure_median(|| {
            Ok(time_on_stream(stream, || Ok(stream.memcpy_dtod(&source, &mut device_buffer)?))?.0)
        })?
    } else {
        // SAFETY: the buffer is uninitialised, and the first copy fills it before the second reads it.
        let mut pinned_buffer = unsafe { stream.context().alloc_pinned_with_flags::<u8>(COPY_BYTES, 0) }?;
        let mut copy_round_trip = || {
            stream.memcpy_dtoh(&device_buffer, &mut pinned_buffer)?;
            Ok(stream.memcpy_htod(&pinned_buffer, &mut device_buffer)?)
        };
        measure_median(|| Ok(time_on_stream(stream, &mut copy_round_trip)?.0))?
    };
    Ok(COPY_BYTES as f64 / seconds)
}
