//! The learned sort on the GPU, for 32- and 64-bit keys: train, partition, sort the leaves.

mod arguments;
mod descriptors;
mod fit;
mod kernels;
mod policy;
mod record;
mod report;
mod route;
mod schedule;
mod scratch;
mod tuning;

pub(crate) use report::DeviceCounters;

use crate::{
    DeviceProperties, Error, Job, Program, Result,
    queue::{Queue, as_argument},
};
use bytemuck::cast_slice;
use cdfsort_model::{Codec, FloatOrder, KeyType, LeafSort, Order, Payload, Settings, Shape, Stage};
use cudarc::driver::{CudaContext, sys::CUdeviceptr};
use kernels::{KernelId, KernelTable};
use route::Route;
use schedule::{Schedule, schedule_sampling};
use scratch::{ScratchLayout, compute_sampling_bytes};
use std::{collections::BTreeSet, sync::Arc};
use tuning::Tuning;

/// The device scratch that a sort of `shape` needs. It is non-decreasing in `shape.len`.
pub fn compute_scratch_bytes(device: DeviceProperties, settings: &Settings, shape: Shape) -> usize {
    list_tuning_shapes(device, settings, shape)
        .map(|shape| ScratchLayout::new(&Tuning::new(device, settings, shape), shape.len).total_bytes)
        .fold(0, usize::max)
}

/// Every variant of the pipeline's kernels for `device`.
pub fn list_programs(device: DeviceProperties) -> Vec<Program> {
    let host_fitted_model = "linear".parse().unwrap_or_default();
    let all_settings = [
        Settings::default(),
        Settings { model: host_fitted_model, leaf_sort: LeafSort::Network, ..Settings::default() },
    ];
    let mut programs = BTreeSet::new();
    for key in [KeyType::U32, KeyType::U64] {
        for payload in Payload::ALL {
            for settings in &all_settings {
                for (tuning, route) in
                    list_routes_up_to(device, settings, Shape { len: usize::MAX, key, payload })
                {
                    programs.extend(
                        KernelId::list_for_route(&tuning, route)
                            .map(|id| id.get_program_and_index(&tuning).0),
                    );
                }
            }
        }
    }
    programs.into_iter().collect()
}

/// The longest shape of each tuning that sorts of up to `shape.len` keys use. The last is `shape` itself.
fn list_tuning_shapes(
    device: DeviceProperties,
    settings: &Settings,
    shape: Shape,
) -> impl Iterator<Item = Shape> + use<> {
    Tuning::list_kernel_thresholds(device, settings, shape)
        .chain([shape.len])
        .map(move |len| Shape { len, ..shape })
}

/// Each tuning and route that sorts of up to `shape.len` keys use, or sort their samples with.
fn list_routes_up_to(device: DeviceProperties, settings: &Settings, shape: Shape) -> Vec<(Tuning, Route)> {
    let mut routes = Vec::new();
    let mut add_routes = |tuning: Tuning, min_len: usize, max_len: usize| {
        let thresholds =
            Route::list_thresholds(&tuning).into_iter().filter(|len| (min_len..max_len).contains(len));
        routes.extend(thresholds.chain([max_len]).map(|len| (tuning, Route::select(&tuning, len))));
    };
    let mut min_len = 1;
    for shape in list_tuning_shapes(device, settings, shape) {
        let tuning = Tuning::new(device, settings, shape);
        add_routes(tuning, min_len, shape.len);
        if needs_host_fit(&tuning, shape.len) {
            add_routes(tuning.for_sample().0, 1, fit::count_fit_samples(&tuning, shape.len));
        }
        min_len = shape.len.saturating_add(1);
    }
    routes
}

fn needs_host_fit(tuning: &Tuning, len: usize) -> bool {
    tuning.is_host_fitted && Route::select(tuning, len) == Route::Partition
}

/// The loaded kernels, which sorts share. Its context must be current on the calling thread.
pub struct Pipeline {
    context: Arc<CudaContext>,
    kernel_tables: Vec<(Tuning, KernelTable)>,
}

impl Pipeline {
    pub fn new(context: Arc<CudaContext>) -> Self {
        Self { context, kernel_tables: Vec::new() }
    }

    /// Compiles and loads the kernels for `shape`.
    pub fn prepare(&mut self, device: DeviceProperties, settings: &Settings, shape: Shape) -> Result<()> {
        let tuning = Tuning::new(device, settings, shape);
        ScratchLayout::new(&tuning, shape.len).check_addressable(&tuning)?;
        if needs_host_fit(&tuning, shape.len) {
            let sample_tuning = tuning.for_sample().0;
            self.load_kernels(
                &sample_tuning,
                Route::select(&sample_tuning, fit::count_fit_samples(&tuning, shape.len)),
            )?;
        }
        self.load_kernels(&tuning, Route::select(&tuning, shape.len)).map(drop)
    }

    /// Compiles and loads the kernels for `shape` and for every shorter one.
    pub fn prepare_up_to(
        &mut self,
        device: DeviceProperties,
        settings: &Settings,
        shape: Shape,
    ) -> Result<()> {
        self.prepare(device, settings, shape)?;
        list_routes_up_to(device, settings, shape)
            .into_iter()
            .try_for_each(|(tuning, route)| self.load_kernels(&tuning, route).map(drop))
    }

    /// Enqueues the sort of `job`, whose shape has been [prepared](Self::prepare). It waits only to fit a model on the
    /// host. `device` may have less shared memory and fewer multiprocessors than the physical device.
    ///
    /// # Safety
    /// `queue` runs in this pipeline's context. The job's buffers hold `job.shape.len` elements, which is at least
    /// one. `scratch` is aligned to 256 bytes and holds [`compute_scratch_bytes`]. Nothing else accesses them until
    /// the enqueued work has ended.
    pub unsafe fn enqueue(
        &mut self,
        device: DeviceProperties,
        settings: &Settings,
        job: &Job,
        scratch: CUdeviceptr,
        queue: &mut Queue,
    ) -> Result<DeviceCounters> {
        let tuning = Tuning::new(device, settings, job.shape);
        let schedule = Schedule::new(&tuning, job, scratch);
        // SAFETY: the caller guarantees the buffers from which the schedule is made.
        unsafe {
            if needs_host_fit(&tuning, job.shape.len) {
                self.fit_on_host(&schedule, settings, job, queue)?;
            }
            self.enqueue_schedule(&schedule, queue)?;
        }
        Ok(DeviceCounters { address: scratch, count: schedule.counter_count })
    }

    fn load_kernels(&mut self, tuning: &Tuning, route: Route) -> Result<&KernelTable> {
        let tables = &mut self.kernel_tables;
        let table = match tables.iter().position(|(loaded, _)| loaded.has_same_kernels(tuning)) {
            Some(index) => &mut tables[index].1,
            None => &mut tables.push_mut((*tuning, KernelTable::EMPTY)).1,
        };
        table.load_route(&self.context, tuning, route)?;
        Ok(table)
    }

    /// # Safety
    /// The job and the scratch of `schedule` satisfy the conditions of [`enqueue`](Self::enqueue). If the host fits the
    /// schedule's models, earlier work on the queue has uploaded them.
    unsafe fn enqueue_schedule(&mut self, schedule: &Schedule, queue: &mut Queue) -> Result<()> {
        let kernels = self.load_kernels(schedule.tuning, Route::select(schedule.tuning, schedule.len))?;
        for (index, launch) in schedule.launches.iter().enumerate() {
            if let Some(awaited_stream) = launch.awaited_stream {
                queue.order_after(launch.stream_index, awaited_stream)?;
            }
            let arguments = &mut [as_argument(&launch.params), launch.argument.as_ptr()];
            // SAFETY: a schedule gives each kernel its own argument type, and keeps it within the job and the scratch.
            unsafe {
                queue.launch(launch.stream_index, kernels.get_kernel(launch.kernel), launch.config, arguments)
            }?;
            if schedule.launches.get(index + 1).is_none_or(|next| next.stage != launch.stage) {
                queue.end_stage(launch.stage)?;
            }
        }
        Ok(())
    }

    /// Draws and sorts a sample on the device, waits for it, and uploads the models that `schedule` reads.
    ///
    /// # Safety
    /// `schedule` is that of `job` and `settings`, under the conditions of [`enqueue`](Self::enqueue).
    unsafe fn fit_on_host(
        &mut self,
        schedule: &Schedule,
        settings: &Settings,
        job: &Job,
        queue: &mut Queue,
    ) -> Result<()> {
        if queue.is_capturing() {
            return Err(Error::HostFitInCapture { model: settings.model.to_string() });
        }
        let Schedule { tuning, len, params, .. } = *schedule;
        let sample_count = fit::count_fit_samples(tuning, len);
        let (sample_tuning, key) = tuning.for_sample();
        let sample_job = Job {
            shape: Shape { len: sample_count, key, payload: Payload::None },
            codec: Codec::new(key, Order::Ascending, FloatOrder::Total),
            input_keys: params.scratch,
            output_keys: params.scratch,
            values: 0,
            index_bytes: 0,
        };
        let sample_scratch = params.scratch + compute_sampling_bytes(tuning, len)[0] as u64;
        let mut sample_sort = Schedule::new(&sample_tuning, &sample_job, sample_scratch);
        sample_sort.launches.iter_mut().for_each(|launch| launch.stage = Stage::Train);
        let word_limbs = key.bytes() / size_of::<u32>();
        let mut limbs = vec![0u32; sample_count * word_limbs];
        // SAFETY: the record area is unused until the root pass, and holds the sample and the scratch of its sort.
        unsafe {
            self.enqueue_schedule(&schedule_sampling(tuning, job, params.control, sample_count), queue)?;
            self.enqueue_schedule(&sample_sort, queue)?;
            queue.download(params.scratch, &mut limbs)?;
        }

        let join_limbs = |limbs: &[u32]| limbs.iter().rfold(0, |word, &limb| word << 32 | u64::from(limb));
        let sample: Vec<u64> = limbs.chunks_exact(word_limbs).map(join_limbs).collect();
        let fitted = fit::fit_models(&settings.model, tuning, len, &sample, schedule.layout.max_fitted_nodes);
        // The fit ran the user's code on this thread, and possibly other tasks of the thread pool.
        queue.rebind_context()?;
        let copies = [
            (cast_slice(&fitted.nodes), params.fitted_nodes),
            (cast_slice(&fitted.bucket_starts), params.fitted_bucket_starts),
            (cast_slice(&fitted.packed_models), params.packed_models),
        ];
        // SAFETY: the arrays allow each of `max_fitted_nodes` nodes a model of the maximum size and fan-out.
        unsafe { queue.upload(&copies) }
    }
}
