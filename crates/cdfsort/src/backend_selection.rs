//! Estimates which back end is faster for a host slice.
//!
//! The rates are round numbers for a server core and a PCIe 5 GPU. Where they mislead, the two back ends take
//! similar times anyway, and [`Options::gpu_from`] replaces the estimate.

use crate::{Backend, Options, Payload, Shape};
use cdfsort_cuda::{MAX_COPY_THREADS, is_gpu_open};

/// Below this length the CPU finishes within the GPU's fixed cost, so nothing is estimated.
const MIN_GPU_LEN: usize = 1 << 14;

/// Initialising the driver and a context, and loading cached kernels.
const STARTUP_SECONDS: f64 = 0.6;
/// The launches, waits and thread wake-ups of one call: 2^20 u64 keys take 2.1 ms with transfers on an H100.
const CALL_OVERHEAD_SECONDS: f64 = 1.5e-3;
/// One thread's copies between pageable memory and the device.
const THREAD_COPY_BYTES_PER_SECOND: f64 = 10e9;
/// The copies of all threads together.
const BUS_BYTES_PER_SECOND: f64 = 34e9;
/// The sort on the device, in bytes of keys and values.
const DEVICE_SORT_BYTES_PER_SECOND: f64 = 200e9;
/// Threads share the memory bandwidth: sixteen are about nine times as fast as one.
const THREAD_SCALING_EXPONENT: f64 = 0.8;

pub(crate) fn should_use_gpu(options: &Options, shape: Shape) -> bool {
    match (options.backend, options.gpu_from) {
        (Backend::Cpu, _) => false,
        (Backend::Gpu, _) => true,
        (Backend::Auto, Some(min_len)) => shape.len >= min_len,
        (Backend::Auto, None) => {
            shape.len >= MIN_GPU_LEN
                && is_gpu_faster(shape, rayon::current_num_threads(), is_gpu_open(options.device))
        }
    }
}

fn is_gpu_faster(shape: Shape, thread_count: usize, is_cuda_initialized: bool) -> bool {
    let key_bytes = shape.key.bytes();
    let (record_bytes, transferred_bytes) = match shape.payload {
        Payload::Index => (key_bytes + 4, key_bytes + 8),
        payload => (key_bytes + payload.value_bytes(), 2 * (key_bytes + payload.value_bytes())),
    };
    let copy_thread_count = thread_count.min(MAX_COPY_THREADS) as f64;
    let copy_bytes_per_second = BUS_BYTES_PER_SECOND.min(THREAD_COPY_BYTES_PER_SECOND * copy_thread_count);
    let gpu_seconds_per_key =
        transferred_bytes as f64 / copy_bytes_per_second + record_bytes as f64 / DEVICE_SORT_BYTES_PER_SECOND;
    let cpu_speedup = (thread_count as f64).powf(THREAD_SCALING_EXPONENT);
    let cpu_seconds_per_key = estimate_core_nanoseconds_per_key(shape) * 1e-9 / cpu_speedup;
    let gpu_fixed_seconds = CALL_OVERHEAD_SECONDS + if is_cuda_initialized { 0.0 } else { STARTUP_SECONDS };
    shape.len as f64 * (cpu_seconds_per_key - gpu_seconds_per_key) > gpu_fixed_seconds
}

fn estimate_core_nanoseconds_per_key(shape: Shape) -> f64 {
    match (shape.key.bytes(), shape.payload) {
        (1 | 2, Payload::None) => 0.6,
        (1 | 2, _) => 4.0,
        (4, Payload::None) => 3.5,
        (_, Payload::None) => 5.5,
        (4, _) => 8.0,
        _ => 12.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::KeyType;

    #[test]
    fn gpu_estimate_includes_startup_and_transfers() {
        let shape = |len| Shape { len, key: KeyType::U64, payload: Payload::None };
        assert!(is_gpu_faster(shape(1 << 30), 1, false));
        assert!(!is_gpu_faster(shape(1 << 22), 1, false));
        assert!(is_gpu_faster(shape(1 << 22), 1, true));
        assert!(!is_gpu_faster(shape(1 << 22), 128, true));
        assert!(!is_gpu_faster(shape(1 << 20), 16, true));
        assert!(is_gpu_faster(shape(1 << 27), 16, true));
        assert!(!is_gpu_faster(shape(1 << 12), 1, true));
    }
}
