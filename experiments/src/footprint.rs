//! The memory that a benchmark case allocates, and the check that it fits.

use crate::contenders::{Contender, cpu};
use crate::measure::job::{Memory, get_payload_bytes};
use crate::measure::{bandwidth, quality};
use crate::plan::{BenchmarkCase, ContenderConfig};
use anyhow::{Context, Result, ensure};
use cdfsort::cudarc::driver::CudaContext;
use cdfsort_cpu::CpuSorter;
use cdfsort_model::{Device, Payload, Shape};
use rayon::ThreadPoolBuilder;

/// An allowance for what does not grow with the key count: samples, histograms, rows, and freed blocks that
/// the allocator retains.
const OVERHEAD_BYTES: u128 = 96 << 20;

/// The thread pools that can exist at once besides the global one: the case's, the one that `voracious`
/// creates for each sort, and a dropped one whose threads have not exited yet.
const MAX_POOL_COUNT: usize = 3;

/// Checks that the peak host memory of `case` is available.
pub fn check_host_memory(case: &BenchmarkCase) -> Result<()> {
    // Thread stacks and malloc arenas count towards `ulimit -v`, so the threads run during the check.
    let start_pool = |_| ThreadPoolBuilder::new().num_threads(case.thread_count).build();
    let pools = (0..MAX_POOL_COUNT).map(start_pool).collect::<Result<Vec<_>, _>>().with_context(|| {
        format!("cannot start {} threads; give fewer --threads, or raise `ulimit -v`", case.thread_count)
    })?;
    for pool in &pools {
        pool.broadcast(|_| ());
    }
    let peak_bytes = pools[0].install(|| estimate_host_peak_bytes(case));
    Ok(cdfsort_data::check_memory(describe_case(case), peak_bytes)?)
}

/// Checks a lower bound of the device memory of `case`. A later allocation that fails is an ordinary error.
pub fn check_device_memory(case: &BenchmarkCase, context: &CudaContext) -> Result<()> {
    let shape = case.get_shape();
    // The input, the working copy, and scratch of the working copy's size.
    let required_bytes = get_key_bytes(shape) + 2 * get_working_copy_bytes(shape);
    let free_bytes = context.mem_get_info()?.0 as u128;
    ensure!(
        required_bytes <= free_bytes,
        "{} needs at least {} MiB of GPU memory, and {} MiB are free; give a smaller n, or keep the keys on \
         the host with --memory host --contenders cdfsort",
        describe_case(case),
        required_bytes >> 20,
        free_bytes >> 20
    );
    Ok(())
}

fn describe_case(case: &BenchmarkCase) -> String {
    let keys = format!("timing {} {} keys", case.input.len, case.input.key);
    if case.get_shape().payload == Payload::None {
        keys
    } else {
        format!("{keys} with payload {}", case.payload)
    }
}

/// The input stays allocated through three phases, each of which frees its buffers before the next.
fn estimate_host_peak_bytes(case: &BenchmarkCase) -> u128 {
    let bandwidth_bytes = bandwidth::get_host_buffer_bytes(case.device, case.memory) as u128;
    let models = case.entries.iter().filter_map(ContenderConfig::get_model);
    let quality_bytes =
        if case.model_quality { quality::estimate_peak_bytes(models, case.input.len) as u128 } else { 0 };
    let phase_bytes = bandwidth_bytes.max(estimate_sort_bytes(case)).max(quality_bytes);
    OVERHEAD_BYTES + get_key_bytes(case.get_shape()) + phase_bytes
}

/// The peak host memory of timing `case` on the current thread pool, without its input.
///
/// Contenders run in rounds, so every buffer that is reserved in advance is allocated for the whole case.
/// Verification reads the buffers in place and allocates nothing.
fn estimate_sort_bytes(case: &BenchmarkCase) -> u128 {
    let shape = case.get_shape();
    let (mut working_copy_bytes, mut cdfsort_bytes, mut record_bytes, mut radix_bytes) = (0, 0, 0, 0);
    for entry in &case.entries {
        let (device, Memory::Host) = case.get_device_and_memory(entry) else { continue };
        working_copy_bytes = get_working_copy_bytes(shape);
        match (entry.contender, device) {
            (Contender::Cdfsort, Device::Cpu) => {
                cdfsort_bytes = CpuSorter::default().scratch_bytes(shape) as u128;
            }
            (Contender::Cdfsort, Device::Gpu) => cdfsort_bytes = estimate_chunking_bytes(shape),
            (_, Device::Gpu) => {}
            (peer, Device::Cpu) => {
                record_bytes = shape.len as u128 * cpu::get_record_bytes(shape) as u128;
                // A radix sort allocates a copy of the array that it sorts, and frees it before it returns.
                if matches!(peer, Contender::Voracious | Contender::Rdst) {
                    radix_bytes = record_bytes.max(get_key_bytes(shape));
                }
            }
        }
    }
    let fresh_input_bytes = case.get_fresh_input_count() as u128 * get_key_bytes(shape);
    fresh_input_bytes + working_copy_bytes + cdfsort_bytes + record_bytes + radix_bytes
}

/// The host scratch with which cdfsort splits a slice that does not fit on the GPU into chunks: a copy of the
/// keys for an argsort, and a buffer for the wider of the keys and the payload.
fn estimate_chunking_bytes(shape: Shape) -> u128 {
    let copy_bytes = if shape.payload == Payload::Index { get_key_bytes(shape) } else { 0 };
    copy_bytes + shape.len as u128 * shape.key.bytes().max(get_payload_bytes(shape)) as u128
}

fn get_key_bytes(shape: Shape) -> u128 {
    shape.len as u128 * shape.key.bytes() as u128
}

fn get_working_copy_bytes(shape: Shape) -> u128 {
    get_key_bytes(shape) + shape.len as u128 * get_payload_bytes(shape) as u128
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case_runner;
    use crate::measure::job::Job;
    use crate::plan::Plan;
    use cdfsort_model::KeyType;

    const KEY_COUNT: u128 = 1 << 15;
    /// The peers' histograms and the reports, which `OVERHEAD_BYTES` covers in a run.
    const TABLE_BYTES: u128 = 2 * KEY_COUNT;

    /// Checks the estimate against the allocator's peak for each case that `options`, in TOML, describes.
    fn assert_estimate_bounds_peak(options: &str) {
        let section = format!("dist = 'uniform'\nn = {KEY_COUNT}\nreps = 1\n{options}");
        let mut plan = Plan::new(Device::Cpu);
        plan.add_workload(&toml::from_str(&section).unwrap()).unwrap();
        // The allocator counts by thread. On one thread, the radix sorts also use their largest buffers.
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        for case in plan.iter_cases() {
            let keys = case.input.load_keys().unwrap();
            let job = Job::new(&keys, case.payload.into(), case.order);
            let (estimated_bytes, allocations) = pool.install(|| {
                let run_case = || drop(case_runner::run_case(case, &job, None, &mut Vec::new()).unwrap());
                (estimate_sort_bytes(case), allocation_counter::measure(run_case))
            });
            let peak_bytes = u128::from(allocations.bytes_max);
            let message =
                format!("{}: peak {peak_bytes}, estimate {estimated_bytes}", case.format_identity());
            assert!(peak_bytes <= estimated_bytes + TABLE_BYTES, "{message}");
            assert!(estimated_bytes <= peak_bytes + peak_bytes / 4, "{message}");
        }
    }

    #[test]
    fn estimate_matches_peak_for_every_key_type_and_payload() {
        let key_names = KeyType::ALL.map(|key| key.to_string());
        let payloads = "payload = ['none', 'index', 'u32', 'u64']";
        // `std` and `rayon` allocate nothing that the radix sorts do not.
        let contenders = "contenders = ['cdfsort', 'voracious', 'rdst']";
        assert_estimate_bounds_peak(&format!("key = {key_names:?}\n{payloads}\n{contenders}"));
    }

    #[test]
    fn estimate_matches_peak_for_each_contender_alone() {
        for contender in ["cdfsort", "std", "rayon", "voracious", "rdst"] {
            assert_estimate_bounds_peak(&format!("contenders = '{contender}'\npayload = ['none', 'u64']"));
        }
    }
}
