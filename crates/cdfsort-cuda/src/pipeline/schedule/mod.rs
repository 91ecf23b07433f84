//! The schedule of a sort: its launches, each with a fixed grid and fixed arguments.
//!
//! It is a pure function of the tuning, the job and the scratch's address. Nothing in it depends on the keys, so a
//! sort is enqueued with no wait and can be captured in a graph. Work that does depend on them is kept in lists in the
//! scratch. The schedule has enough launches for the lists of a typical input, and `finish_sort` takes the rest.

mod batch;
mod gather;
mod recovery;
mod root;
mod short_input;
#[cfg(test)]
mod tests;
mod wave;

pub(super) use root::{choose_root_fanout, create_root_span, schedule_sampling};

use super::{
    arguments::Argument,
    descriptors::{KernelParams, UserBuffers},
    kernels::KernelId,
    route::Route,
    scratch::ScratchLayout,
    tuning::Tuning,
};
use crate::{
    Job,
    queue::{LaunchConfig, MAIN_STREAM},
};
use cdfsort_model::{Stage, plan::MAX_EXTRA_PASSES};
use cudarc::driver::sys::CUdeviceptr;

#[derive(Clone, Debug)]
pub(super) struct Launch {
    pub kernel: KernelId,
    pub config: LaunchConfig,
    pub stream_index: usize,
    /// A stream whose work so far must end before this kernel starts.
    pub awaited_stream: Option<usize>,
    pub stage: Stage,
    pub params: KernelParams,
    pub argument: Argument,
}

#[derive(Debug)]
pub(super) struct Schedule<'a> {
    pub launches: Vec<Launch>,
    /// The `Counters` that the sort leaves at the start of the scratch.
    pub counter_count: usize,
    /// The parameters from which those of each launch are derived.
    pub params: KernelParams,
    pub tuning: &'a Tuning,
    pub layout: ScratchLayout,
    pub len: usize,
    /// For the next launch.
    awaited_stream: Option<usize>,
}

impl<'a> Schedule<'a> {
    /// `tuning` is that of `job`, which has at least one key.
    pub fn new(tuning: &'a Tuning, job: &Job, scratch: CUdeviceptr) -> Self {
        let mut schedule = Self::without_launches(tuning, job, scratch);
        match Route::select(tuning, schedule.len) {
            Route::ShortInput => schedule.add_short_input_sort(),
            Route::Gather => {
                schedule.add_gather_pass();
                schedule.add_recovery(schedule.layout.min_root_granules);
            }
            Route::Partition => {
                let root = schedule.add_root_pass();
                let root_granules = schedule.layout.min_root_granules.max(root.region_granules as usize);
                schedule.add_batches(root.bucket_count as usize, root_granules);
                schedule.add_recovery(root_granules);
            }
        }
        schedule
    }

    fn without_launches(tuning: &'a Tuning, job: &Job, scratch: CUdeviceptr) -> Self {
        let (len, options) = (job.shape.len, tuning.options);
        let layout = ScratchLayout::new(tuning, len);
        let index_bits = (len as u64 - 1).max(1).ilog2() + 1;
        let mut params = KernelParams {
            user: UserBuffers {
                codec: job.codec.into(),
                input_keys: job.input_keys,
                output_keys: job.output_keys,
                values: job.values,
                index_shift: (8 * tuning.record.index_bytes as u32).saturating_sub(index_bits),
                output_index_bytes: job.index_bytes as u32,
                is_written_back: 0,
            },
            fitted_node_count: layout.max_fitted_nodes as u32,
            max_model_depth: tuning.limits.count_passes(len) + MAX_EXTRA_PASSES,
            model_kind: options.device_model.kind as u32,
            tries_line: options.device_model.tries_line.into(),
            is_guided: options.is_guided.into(),
            is_shrunk: options.is_shrunk.into(),
            max_leaf_capacity: tuning.limits.leaf_capacity as u32,
            capacity_scale: tuning.limits.capacity_percent as f32 / 100.0,
            ..KernelParams::default()
        };
        layout.set_pointers(tuning, scratch, &mut params);
        Self { launches: Vec::new(), counter_count: 1, params, tuning, layout, len, awaited_stream: None }
    }

    /// Appends a launch on the main stream, and returns it for any changes. It may start before its
    /// predecessor has ended, unless it is the first or waits for another stream.
    fn add_launch(
        &mut self,
        kernel: KernelId,
        config: LaunchConfig,
        stage: Stage,
        argument: Argument,
    ) -> &mut Launch {
        let is_dependent = !self.launches.is_empty()
            && self.awaited_stream.is_none()
            && self.tuning.device.has_dependent_launch();
        self.launches.push_mut(Launch {
            kernel,
            config: LaunchConfig { is_dependent, ..config },
            stream_index: MAIN_STREAM,
            awaited_stream: self.awaited_stream.take(),
            stage,
            params: self.params,
            argument,
        })
    }
}

fn create_leaf_config(tuning: &Tuning, block_count: usize, block_threads: usize) -> LaunchConfig {
    LaunchConfig::new(block_count, block_threads, tuning.compute_leaf_shared_bytes(block_threads))
}
