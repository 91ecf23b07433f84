//! The CUDA C++ sources of cdfsort, embedded for NVRTC.
//!
//! | directory | contents |
//! |---|---|
//! | `train` | draws a sample and learns its CDF (`learn_cdf.cuh`) |
//! | `partition` | buckets keys by predicted position (`predict_bucket.cuh`), with a branchless search tree (`search_tree.cuh`) |
//! | `leaf` | sorts the buckets (`block_sort.cuh`) with bitonic networks (`bitonic_network.cuh`) |
//! | `plan` | turns the buckets that need another pass into the next launches' work |
//! | `recovery` | the last kernel of a schedule, which sorts whatever is left |
//! | `gather` | the one pass over an input that fits in L2 |
//! | `short_input` | rank sort and merge sort, for inputs that need no partition pass |
//! | `counting_sort` | 8- and 16-bit keys |
//! | `common` | the record type, the key encoding and the kernel parameters |
//! | `primitives` | warp- and block-level building blocks |
//!
//! Each `.cu` file is one NVRTC program. Includes are relative to this directory.

macro_rules! embed_files {
    ($($path:literal,)*) => { &[$(($path, include_str!($path))),*] };
}

/// The path and text of every kernel file and header.
#[rustfmt::skip]
pub const FILES: &[(&str, &str)] = embed_files![
    "common/codec.cuh",
    "common/descriptors.cuh",
    "common/params.cuh",
    "common/record.cuh",
    "common/user_buffers.cuh",
    "counting_sort/counting_sort.cu",
    "counting_sort/fill.cuh",
    "counting_sort/histogram.cuh",
    "counting_sort/keys.cuh",
    "counting_sort/scatter.cuh",
    "gather/gather_leaves.cu",
    "gather/gather_plan.cuh",
    "gather/group_tiles.cu",
    "gather/select_knots.cu",
    "leaf/axis.cuh",
    "leaf/bin_histogram.cuh",
    "leaf/bitonic_network.cuh",
    "leaf/block_sort.cuh",
    "leaf/dense.cu",
    "leaf/full_network.cuh",
    "leaf/key_range.cuh",
    "leaf/large_leaves.cu",
    "leaf/leaf_context.cuh",
    "leaf/leaf_task.cuh",
    "leaf/merge_fallback.cuh",
    "leaf/predict_position.cuh",
    "leaf/regular_leaves.cu",
    "leaf/run_table.cuh",
    "leaf/sort_pairs.cuh",
    "leaf/sort_records.cuh",
    "leaf/ties.cuh",
    "partition/bucket_ranks.cuh",
    "partition/input_tiles.cuh",
    "partition/look_back.cuh",
    "partition/oversample.cuh",
    "partition/packed_cdf.cuh",
    "partition/partition.cu",
    "partition/pass.cuh",
    "partition/predict_bucket.cuh",
    "partition/schedule_buckets.cuh",
    "partition/search_tree.cuh",
    "partition/stable.cuh",
    "partition/stable_scatter.cuh",
    "partition/unstable.cuh",
    "plan/dense_slices.cuh",
    "plan/pack_waves.cuh",
    "plan/pending_window.cuh",
    "plan/plan.cu",
    "plan/plan_node.cuh",
    "primitives/dependent_launch.cuh",
    "primitives/item.cuh",
    "primitives/last_block.cuh",
    "primitives/line.cuh",
    "primitives/match_rank.cuh",
    "primitives/padded_tile.cuh",
    "primitives/projection.cuh",
    "primitives/reduce.cuh",
    "primitives/scan.cuh",
    "primitives/shared_memory.cuh",
    "primitives/types.cuh",
    "primitives/warp_striped.cuh",
    "recovery/finish_sort.cu",
    "recovery/work_queue.cuh",
    "recovery/write_back.cuh",
    "short_input/merge_sort.cu",
    "short_input/rank_sort.cu",
    "train/bucket_regions.cuh",
    "train/learn_cdf.cuh",
    "train/sample.cuh",
    "train/sampler.cuh",
    "train/train.cu",
    "train/train_node.cuh",
];

/// Returns the text of the file at `path`.
pub fn find_source(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(file_path, _)| *file_path == path).map(|(_, text)| *text)
}
