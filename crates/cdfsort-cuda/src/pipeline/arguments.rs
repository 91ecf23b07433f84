//! The second argument of each kernel that has one. The first is always a `KernelParams`.

use super::descriptors::{Node, Span};
use crate::{program::kernel_struct, queue::as_argument};
use cudarc::driver::sys::CUdeviceptr;
use std::ffi::c_void;

kernel_struct! {
    /// See `short_input/rank_sort.cu`.
    pub(super) struct RankLayout {
        pub len: u32,
        pub ranks_per_block: u32,
        pub is_in_place: u32,
    }
}

kernel_struct! {
    /// See `short_input/merge_sort.cu`.
    pub(super) struct RunLayout {
        pub len: u32,
        pub run_len: u32,
    }
}

kernel_struct! {
    /// See `gather/gather_plan.cuh`.
    pub(super) struct GatherPlan {
        pub root: Span,
        pub knot_keys: CUdeviceptr,
        pub knot_indices: CUdeviceptr,
        pub bucket_lens: CUdeviceptr,
        pub run_starts: CUdeviceptr,
        pub bucket_count: u32,
        pub samples_per_bucket: u32,
        pub ranks_per_block: u32,
        pub seed: u32,
        pub tile_len: u32,
        pub tile_count: u32,
    }
}

kernel_struct! {
    /// See `train/train.cu`.
    pub(super) struct TrainPlan {
        pub root: Node,
        pub root_tile_state_count: u64,
        pub is_root: u32,
        pub max_node_count: u32,
    }
}

kernel_struct! {
    /// See `plan/dense_slices.cuh`.
    pub(super) struct DenseLimits {
        pub pack_count: u32,
        pub max_bucket_len: u32,
    }
}

kernel_struct! {
    /// See `plan/plan_node.cuh`.
    pub(super) struct BatchLimits {
        pub expected_wave_len: u64,
        pub max_tile_states: u64,
        pub max_nodes: u32,
        pub max_buckets: u32,
        pub wave_count: u32,
        pub stream_count: u32,
        pub area_offset: u32,
        pub wave_granules: u32,
        pub wave_blocks: u32,
        pub wave_buckets: u32,
        pub tile_records: u32,
        pub max_node_blocks: u32,
        pub max_fanout: u32,
        pub target_leaf_len: u32,
        pub max_mean_leaf_len: u32,
        pub samples_per_bucket: u32,
        pub max_sample_count: u32,
        pub top_bits_depth: u32,
        pub seed: u32,
        pub has_oversampling_pass: u32,
        pub is_recovery: u32,
        pub padding: u32,
    }
}

kernel_struct! {
    /// See `recovery/finish_sort.cu`.
    pub(super) struct RecoveryLimits {
        pub batch: BatchLimits,
        pub max_wave_len: u64,
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Argument {
    None,
    Rank(RankLayout),
    Runs(RunLayout),
    Gather(GatherPlan),
    Root(Node),
    Train(TrainPlan),
    Dense(DenseLimits),
    Batch(BatchLimits),
    Recovery(RecoveryLimits),
}

impl Argument {
    /// The address of the value. The driver reads only as many arguments as the kernel has, so `None` may be null.
    pub fn as_ptr(&self) -> *mut c_void {
        match self {
            Self::None => std::ptr::null_mut(),
            Self::Rank(value) => as_argument(value),
            Self::Runs(value) => as_argument(value),
            Self::Gather(value) => as_argument(value),
            Self::Root(value) => as_argument(value),
            Self::Train(value) => as_argument(value),
            Self::Dense(value) => as_argument(value),
            Self::Batch(value) => as_argument(value),
            Self::Recovery(value) => as_argument(value),
        }
    }
}
