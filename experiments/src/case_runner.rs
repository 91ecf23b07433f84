//! Runs one benchmark case: allocates every contender's buffers and scratch, and then times them in rounds.

use crate::contenders::gpu::{CubSorter, sort_bitonic};
use crate::contenders::nvcc::CubVariant;
use crate::contenders::plugin::SortKind;
use crate::contenders::{Contender, cpu, learned};
use crate::machine::Gpu;
use crate::measure::device::DeviceBuffers;
use crate::measure::host::HostBuffers;
use crate::measure::job::{Job, Memory};
use crate::measure::timing::run_rounds;
use crate::plan::{BenchmarkCase, ContenderConfig};
use anyhow::{Context, Result};
use cdfsort::{Backend, DeviceSorter, Options, Sorter};
use cdfsort_model::{Device, Report};

/// The results of one entry of a benchmark case.
pub struct Outcome<'a> {
    /// The contender and its configuration.
    pub entry: &'a ContenderConfig,
    /// The time of each repetition. Every output was verified.
    pub seconds: Vec<f64>,
    /// For cdfsort, the report of one additional sort with stage timing enabled.
    pub report: Option<Report>,
}

/// Runs `case` on the current thread pool. An unavailable contender is skipped, with the reason in `notes`.
pub fn run_case<'a>(
    case: &'a BenchmarkCase,
    job: &Job,
    mut gpu: Option<&mut Gpu>,
    notes: &mut Vec<String>,
) -> Result<Vec<Outcome<'a>>> {
    if let Some(gpu) = &gpu {
        // Frees are stream-ordered, so the previous case's buffers are released only after this wait.
        gpu.stream.synchronize()?;
    }
    let mut runner = CaseRunner::new(case);
    let mut entries = Vec::new();
    for entry in &case.entries {
        let skip_reason = match entry.contender.get_unsupported_reason(job) {
            None => runner.prepare_entry(job, entry, gpu.as_deref_mut())?,
            reason => reason,
        };
        match skip_reason {
            Some(reason) => notes.push(format!("{} is unavailable: {reason}.", entry.contender)),
            None => entries.push(entry),
        }
    }
    let fresh_inputs = case.generate_fresh_inputs()?;
    let fresh_jobs: Vec<_> =
        fresh_inputs.iter().map(|keys| Job::new(keys, job.shape.payload, job.order)).collect();
    let mut time_entry = |entry: &ContenderConfig, rep: Option<usize>, time_stages| {
        let fresh_job = rep.and_then(|rep| fresh_jobs.get(rep.checked_rem(fresh_jobs.len())?));
        runner.time_entry(fresh_job.unwrap_or(job), entry, time_stages).with_context(|| entry.to_string())
    };
    let seconds =
        run_rounds(
            entries.len(),
            case.rep_count,
            |index, rep| Ok(time_entry(entries[index], rep, false)?.0),
        )?;
    let build_outcome = |(entry, seconds): (&'a ContenderConfig, _)| {
        let report = if entry.variant.is_some() { time_entry(entry, None, true)?.1 } else { None };
        Ok(Outcome { entry, seconds, report })
    };
    entries.into_iter().zip(seconds).map(build_outcome).collect()
}

/// The resources that the entries of one case share. Each is allocated only if an entry needs it.
struct CaseRunner<'a> {
    case: &'a BenchmarkCase,
    host_buffers: Option<HostBuffers>,
    record_buffer: Option<cpu::RecordBuffer>,
    device_buffers: Option<DeviceBuffers>,
    cub_sorter: Option<CubSorter>,
    host_sorter: Option<Sorter>,
    device_sorter: Option<DeviceSorter>,
}

impl<'a> CaseRunner<'a> {
    fn new(case: &'a BenchmarkCase) -> Self {
        Self {
            case,
            host_buffers: None,
            record_buffer: None,
            device_buffers: None,
            cub_sorter: None,
            host_sorter: None,
            device_sorter: None,
        }
    }

    /// Allocates the resources of `entry`, or returns the reason why it is unavailable.
    fn prepare_entry(
        &mut self,
        job: &Job,
        entry: &ContenderConfig,
        gpu: Option<&mut Gpu>,
    ) -> Result<Option<String>> {
        let contender = entry.contender;
        let (_, memory) = self.case.get_device_and_memory(entry);
        if memory == Memory::Host {
            get_or_try_init(&mut self.host_buffers, || HostBuffers::new(job))?;
        }
        if memory == Memory::Host && !contender.is_gpu_only() {
            if contender == Contender::Cdfsort {
                self.host_sorter = Some(Sorter::new(Options::default()));
            } else {
                get_or_try_init(&mut self.record_buffer, || cpu::RecordBuffer::new(job.shape))?;
            }
            return Ok(None);
        }

        let gpu = gpu.context("no GPU is in use")?;
        let buffers = get_or_try_init(&mut self.device_buffers, || DeviceBuffers::new(&gpu.stream, job))?;
        if contender == Contender::Cdfsort {
            let create_sorter = || Ok(DeviceSorter::new(gpu.stream.clone(), Options::default())?);
            get_or_try_init(&mut self.device_sorter, create_sorter)?;
        } else if contender.is_cub() {
            let library = match gpu.cub_libraries.get_library(CubVariant::new(job.shape, job.order)) {
                Ok(library) => library,
                Err(reason) => return Ok(Some(reason.to_string())),
            };
            get_or_try_init(&mut self.cub_sorter, || CubSorter::new(library, job, buffers))?;
        }
        Ok(None)
    }

    /// Times and verifies one sort by a prepared entry. Returns the seconds and, for cdfsort, its report.
    fn time_entry(
        &mut self,
        job: &Job,
        entry: &ContenderConfig,
        time_stages: bool,
    ) -> Result<(f64, Option<Report>)> {
        let Some((model, leaf_sort)) = &entry.variant else {
            return Ok((self.time_peer(job, entry)?, None));
        };
        let backend = if self.case.device == Device::Gpu { Backend::Gpu } else { Backend::Cpu };
        let options = Options::default()
            .backend(backend)
            .order(job.order)
            .model(model.clone())
            .leaf_sort(*leaf_sort)
            .always_partition(self.case.is_variant_comparison())
            .seed(self.case.input.seed)
            .time_stages(time_stages);
        let (seconds, report) = self.time_cdfsort(job, options)?;
        Ok((seconds, Some(report)))
    }

    fn time_peer(&mut self, job: &Job, entry: &ContenderConfig) -> Result<f64> {
        let contender = entry.contender;
        if let Some(Ok(plugin)) = contender.get_plugin(SortKind::new(job.shape, job.order)) {
            let record_buffer = expect_prepared(self.record_buffer.as_mut());
            let sort = |keys: &mut [u8], values: &mut [u8]| plugin.sort_job(job, keys, values, record_buffer);
            let host_buffers = expect_prepared(self.host_buffers.as_mut());
            return Ok(host_buffers.time_sort(job, plugin.get_zero_order(job), sort)?.0);
        }
        let zero_order = contender.get_zero_order(job);
        let cub_sorter = self.cub_sorter.as_ref();
        let sort_on_gpu = |buffers: &DeviceBuffers| match contender {
            Contender::BitonicGlobal => sort_bitonic(job, buffers),
            _ => expect_prepared(cub_sorter).sort(contender, job, buffers),
        };
        let host_buffers = self.host_buffers.as_mut();
        let device_buffers = self.device_buffers.as_mut();
        let (seconds, ()) = match self.case.get_device_and_memory(entry) {
            (Device::Cpu, _) => {
                let peer = contender.to_cpu_peer().expect("a contender that this build lacks is skipped");
                let key_mask = cpu::get_key_mask(peer, job);
                let record_buffer = expect_prepared(self.record_buffer.as_mut());
                expect_prepared(host_buffers).time_masked_sort(job, zero_order, key_mask, |keys, values| {
                    cpu::sort_with_peer(peer, job, keys, values, record_buffer);
                    Ok(())
                })
            }
            (Device::Gpu, Memory::Device) => {
                expect_prepared(device_buffers)
                    .time_sort(job, zero_order, |buffers| Ok((sort_on_gpu(buffers)?, ())))
            }
            (Device::Gpu, Memory::Host) => {
                expect_prepared(host_buffers).time_sort(job, zero_order, |keys, values| {
                    let buffers = expect_prepared(device_buffers);
                    buffers.upload_input(job, keys, values)?;
                    let output = sort_on_gpu(buffers)?;
                    // SAFETY: a GPU peer's output and the host buffers both have the size of `job`.
                    unsafe { buffers.download_output(job, output, keys, values) }
                })
            }
        }?;
        Ok(seconds)
    }

    /// Compilation and allocation for `options` precede the timed region.
    fn time_cdfsort(&mut self, job: &Job, options: Options) -> Result<(f64, Report)> {
        let zero_order = Contender::Cdfsort.get_zero_order(job);
        if let Some(sorter) = &mut self.device_sorter {
            sorter.set_options(options)?;
            sorter.reserve(job.shape)?;
            let (seconds, ()) =
                expect_prepared(self.device_buffers.as_mut()).time_sort(job, zero_order, |buffers| {
                    Ok((buffers.get_working_copy(), learned::enqueue_device_sort(sorter, job, buffers)?))
                })?;
            return Ok((seconds, sorter.wait()?));
        }
        let sorter = expect_prepared(self.host_sorter.as_mut());
        sorter.set_options(options);
        sorter.reserve(job.shape)?;
        expect_prepared(self.host_buffers.as_mut()).time_sort(job, zero_order, |keys, values| {
            learned::sort_host_memory(sorter, job.shape, keys, values)
        })
    }
}

fn get_or_try_init<T>(slot: &mut Option<T>, initialize: impl FnOnce() -> Result<T>) -> Result<&T> {
    match slot {
        Some(value) => Ok(value),
        None => Ok(slot.insert(initialize()?)),
    }
}

fn expect_prepared<T>(resource: Option<T>) -> T {
    resource.expect("`prepare_entry` allocated every resource of the entry")
}
