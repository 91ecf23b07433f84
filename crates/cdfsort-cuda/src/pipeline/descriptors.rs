//! The structs that the host and the kernels exchange. Their CUDA counterparts document their fields.

use crate::{
    job::Codec,
    program::{format_assertion, kernel_struct},
};
use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUdeviceptr;

/// An upper bound on the size of a `LeafTask`. Only kernels access it, and the three structs below.
pub(super) const LEAF_TASK_BYTES: usize = 64;
pub(super) const BUCKET_REGION_BYTES: usize = 8;
pub(super) const WAVE_BYTES: usize = 32;
pub(super) const CONTROL_BYTES: usize = 128;

/// The value of [`Span::fitted_node`] for a span whose model the device fits.
pub(super) const NO_FITTED_NODE: u32 = u32::MAX;

/// The values of the CUDA `ModelKind` that the host writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ModelKind {
    ShiftTree = 1,
    CompareTree = 2,
    BinarySearch = 3,
    HostFitted = 4,
}

kernel_struct! {
    pub(super) struct StoredSortKey {
        pub low: u64,
        pub high: u64,
    }
}

impl From<u128> for StoredSortKey {
    fn from(sort_key: u128) -> Self {
        Self { low: sort_key as u64, high: (sort_key >> 64) as u64 }
    }
}

kernel_struct! {
    pub(super) struct Span {
        pub lo: StoredSortKey,
        pub hi: StoredSortKey,
        pub scratch_offset: u64,
        pub output_offset: u64,
        pub len: u64,
        pub common_low_bits: u64,
        pub location: u32,
        pub depth: u32,
        pub fitted_node: u32,
        pub is_rescued: u32,
        pub needs_exact_counts: u32,
        pub dense_state: u32,
    }
}

kernel_struct! {
    pub(super) struct Node {
        pub span: Span,
        pub oversample_count: u64,
        pub first_tile_state: u64,
        pub region_offset: u32,
        pub region_granules: u32,
        pub bucket_count: u32,
        pub first_bucket: u32,
        pub block_count: u32,
        pub first_block: u32,
        pub sample_count: u32,
        pub seed: u32,
        pub splits_by_top_bits: u32,
        pub padding: u32,
    }
}

kernel_struct! {
    #[derive(Pod, Zeroable)]
    pub(super) struct NodeState {
        pub model_kind: u32,
        pub bucket_count: u32,
        pub has_32_bit_knots: u16,
        pub is_uniform: u16,
        pub first_model_word: u32,
        pub model_word_count: u32,
        pub claimed_tile_count: u32,
        pub finished_block_count: u32,
    }
}

kernel_struct! {
    #[derive(Pod, Zeroable)]
    pub(super) struct FittedNode {
        pub state: NodeState,
        pub first_bucket_start: u32,
        pub knot_count: u32,
    }
}

kernel_struct! {
    #[derive(Pod, Zeroable)]
    pub(super) struct Counters {
        pub leaf_count: u64,
        pub fallback_leaf_count: u64,
        pub fallback_key_count: u64,
        pub node_count: u64,
        pub knot_count: u64,
        pub overflow_count: u64,
        pub overflowed_key_count: u64,
        pub rescued_key_count: u64,
        pub recovered_key_count: u64,
        pub pass_count: u32,
        pub have_keys_changed: u32,
    }
}

kernel_struct! {
    pub(super) struct UserBuffers {
        pub codec: Codec,
        pub input_keys: CUdeviceptr,
        pub output_keys: CUdeviceptr,
        pub values: CUdeviceptr,
        pub index_shift: u32,
        pub output_index_bytes: u32,
        pub is_written_back: u32,
    }
}

kernel_struct! {
    pub(super) struct KernelParams {
        pub user: UserBuffers,
        pub scratch: CUdeviceptr,
        pub control: CUdeviceptr,
        pub pending_spans: CUdeviceptr,
        pub wave: CUdeviceptr,
        pub nodes: CUdeviceptr,
        pub node_states: CUdeviceptr,
        pub bucket_starts: CUdeviceptr,
        pub common_low_bits: CUdeviceptr,
        pub bucket_regions: CUdeviceptr,
        pub granule_counts: CUdeviceptr,
        pub remainder_counts: CUdeviceptr,
        pub leaf_tasks: CUdeviceptr,
        pub large_leaf_tasks: CUdeviceptr,
        pub tile_states: CUdeviceptr,
        pub fitted_nodes: CUdeviceptr,
        pub fitted_bucket_starts: CUdeviceptr,
        pub packed_models: CUdeviceptr,
        pub fitted_node_count: u32,
        pub max_model_depth: u32,
        pub reads_user_buffers: u32,
        pub is_launched_early: u32,
        pub model_kind: u32,
        pub tries_line: u32,
        pub is_guided: u32,
        pub is_shrunk: u32,
        pub regular_leaf_capacity: u32,
        pub max_leaf_capacity: u32,
        pub capacity_scale: f32,
    }
}

/// CUDA C++ that compiles only if the declarations of `common/params.cuh` and its includes match those above.
pub(super) fn format_descriptor_assertions() -> String {
    let model_kinds =
        [ModelKind::ShiftTree, ModelKind::CompareTree, ModelKind::BinarySearch, ModelKind::HostFitted];
    [
        StoredSortKey::format_layout_assertions(),
        Span::format_layout_assertions(),
        Node::format_layout_assertions(),
        NodeState::format_layout_assertions(),
        FittedNode::format_layout_assertions(),
        Counters::format_layout_assertions(),
        Codec::format_layout_assertions(),
        UserBuffers::format_layout_assertions(),
        KernelParams::format_layout_assertions(),
        format_assertion("sizeof(BucketRegion)", BUCKET_REGION_BYTES),
        format_assertion("sizeof(Wave)", WAVE_BYTES),
        format_assertion("sizeof(Control)", CONTROL_BYTES),
        format_assertion("__INTADDR__(&((Control*)0)->counters)", 0),
        format_assertion("NO_FITTED_NODE", NO_FITTED_NODE),
        format_assertion("u32(Location::Input)", Span::default().location),
        format_assertion("u32(DenseState::Ineligible)", Span::default().dense_state),
        model_kinds.map(|kind| format_assertion(&format!("u32(ModelKind::{kind:?})"), kind as u32)).concat(),
    ]
    .concat()
}
