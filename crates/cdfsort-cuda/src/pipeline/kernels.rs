//! The pipeline's kernels: the file and macros of each, and the cache of those that are loaded.

use super::{
    arguments::{BatchLimits, DenseLimits, GatherPlan, RankLayout, RecoveryLimits, RunLayout, TrainPlan},
    descriptors::{LEAF_TASK_BYTES, format_descriptor_assertions},
    policy,
    route::{GatherLimits, Route},
    scratch::SCATTER_OFFSET_BIAS,
    tuning::{MAX_BLOCK_THREADS, MAX_RANKS_PER_BLOCK, MAX_TASK_RECORDS, Tuning, WARP_THREADS, WINDOW_SPANS},
};
use crate::{
    Program, Result,
    driver::Kernel,
    program::{KernelFile, format_assertion, load_libraries},
};
use cdfsort_model::{
    Cdf, Training,
    plan::{CAPACITY_SIGMAS, CAPACITY_SLACK, MIN_FANOUT},
};
use cudarc::driver::CudaContext;

// Each kernel that compiles slowly has its own file, so that they compile in parallel.
static RANK_SORT: KernelFile<2> =
    KernelFile { path: "short_input/rank_sort.cu", kernel_names: ["sort_by_rank", "copy_ranked_records"] };
static MERGE_SORT: KernelFile<2> =
    KernelFile { path: "short_input/merge_sort.cu", kernel_names: ["sort_runs", "merge_runs"] };
static SELECT_KNOTS: KernelFile<1> =
    KernelFile { path: "gather/select_knots.cu", kernel_names: ["select_knots"] };
static GROUP_TILES: KernelFile<1> =
    KernelFile { path: "gather/group_tiles.cu", kernel_names: ["group_tiles"] };
static GATHER_LEAVES: KernelFile<1> =
    KernelFile { path: "gather/gather_leaves.cu", kernel_names: ["sort_gathered_leaves"] };
static PLAN: KernelFile<1> = KernelFile { path: "plan/plan.cu", kernel_names: ["plan_batch"] };
static TRAIN: KernelFile<2> =
    KernelFile { path: "train/train.cu", kernel_names: ["train_nodes", "draw_root_sample"] };
static PARTITION: KernelFile<2> =
    KernelFile { path: "partition/partition.cu", kernel_names: ["oversample_nodes", "partition_nodes"] };
static REGULAR_LEAVES: KernelFile<1> =
    KernelFile { path: "leaf/regular_leaves.cu", kernel_names: ["sort_regular_leaves"] };
static LARGE_LEAVES: KernelFile<1> =
    KernelFile { path: "leaf/large_leaves.cu", kernel_names: ["sort_large_leaves"] };
static DENSE: KernelFile<1> = KernelFile { path: "leaf/dense.cu", kernel_names: ["sort_dense_slices"] };
static RECOVERY: KernelFile<1> =
    KernelFile { path: "recovery/finish_sort.cu", kernel_names: ["finish_sort"] };

/// A kernel, in the variant for a sort's tuning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KernelId {
    SortByRank,
    CopyRankedRecords,
    SortRuns,
    MergeRuns,
    SelectKnots,
    GroupTiles,
    SortGatheredLeaves,
    /// `sort_gathered_leaves` for [`Tuning::for_few_leaves`].
    SortShortGatheredLeaves,
    DrawRootSample,
    PlanBatch,
    TrainNodes,
    OversampleNodes,
    PartitionNodes,
    SortRegularLeaves,
    SortLargeLeaves,
    /// `sort_large_leaves` for [`Tuning::for_few_leaves`].
    SortFewLeaves,
    SortDenseSlices,
    FinishSort,
}

const KERNEL_COUNT: usize = KernelId::FinishSort as usize + 1;

type Define = (&'static str, usize);

impl KernelId {
    /// The kernels that a sort on `route` may launch, at any length and on any number of multiprocessors.
    pub fn list_for_route(tuning: &Tuning, route: Route) -> impl Iterator<Item = Self> + use<> {
        use KernelId::*;
        let kernels: &[Self] = match route {
            Route::ShortInput => &[SortByRank, CopyRankedRecords, SortRuns, MergeRuns],
            Route::Gather => {
                &[SelectKnots, GroupTiles, SortGatheredLeaves, SortShortGatheredLeaves, FinishSort]
            }
            Route::Partition => &[
                DrawRootSample,
                PlanBatch,
                TrainNodes,
                OversampleNodes,
                PartitionNodes,
                SortRegularLeaves,
                SortLargeLeaves,
                SortFewLeaves,
                SortDenseSlices,
                FinishSort,
            ],
        };
        let is_keys_only = tuning.record.is_keys_only();
        kernels.iter().copied().filter(move |&kernel| kernel != SortDenseSlices || is_keys_only)
    }

    /// The program that holds the kernel, and the kernel's index in it.
    pub fn get_program_and_index(self, tuning: &Tuning) -> (Program, usize) {
        use KernelId::*;
        let program = match self {
            SortByRank | CopyRankedRecords => create_program(
                &RANK_SORT,
                tuning,
                &list_rank_defines(policy::RANK_SORT_ITEMS_PER_THREAD),
                &RankLayout::format_layout_assertions(),
            ),
            SortRuns | MergeRuns => {
                let defines = list_leaf_defines(&tuning.for_merge_sort());
                create_program(&MERGE_SORT, tuning, &defines, &RunLayout::format_layout_assertions())
            }
            SelectKnots => create_program(
                &SELECT_KNOTS,
                tuning,
                &list_rank_defines(policy::KNOT_SAMPLES_PER_THREAD),
                &GatherPlan::format_layout_assertions(),
            ),
            GroupTiles => {
                let defines = [
                    ("BLOCK_THREADS", GatherLimits::new(tuning).group_threads),
                    ("ITEMS_PER_THREAD", policy::GATHER_ITEMS_PER_THREAD),
                    ("MAX_BUCKETS", policy::MAX_BUCKETS),
                ];
                create_program(&GROUP_TILES, tuning, &defines, "")
            }
            SortGatheredLeaves => {
                let assertions = format_assertion("RunTable::MAX_RUNS", policy::MAX_BUCKETS);
                create_program(&GATHER_LEAVES, tuning, &list_leaf_defines(tuning), &assertions)
            }
            SortShortGatheredLeaves => SortGatheredLeaves.get_program_and_index(&tuning.for_merge_sort()).0,
            PlanBatch => create_program(
                &PLAN,
                tuning,
                &list_plan_defines(WINDOW_SPANS),
                &BatchLimits::format_layout_assertions(),
            ),
            TrainNodes | DrawRootSample => {
                let defines = [
                    ("MAX_BUCKETS", tuning.max_buckets),
                    ("ITEMS_PER_THREAD", policy::TRAIN_ITEMS_PER_THREAD),
                    ("BINS_PER_THREAD", policy::TRAIN_BINS_PER_THREAD),
                    ("TILE_STATE_BYTES", tuning.tile_state_bytes),
                    ("USE_FULL_NETWORK", 0),
                ];
                create_program(&TRAIN, tuning, &defines, &TrainPlan::format_layout_assertions())
            }
            OversampleNodes | PartitionNodes => {
                let assertions = if tuning.record.is_pair() {
                    String::new()
                } else {
                    format_assertion("OFFSET_BIAS", SCATTER_OFFSET_BIAS)
                };
                create_program(&PARTITION, tuning, &list_pass_defines(tuning), &assertions)
            }
            SortRegularLeaves => {
                let launch_bounds = [
                    ("MAX_BLOCK_THREADS", tuning.policy.leaf_max_block_threads),
                    ("MIN_BLOCKS_PER_SM", tuning.policy.leaf_blocks_per_sm),
                ];
                let defines = [&list_leaf_defines(tuning)[..], &launch_bounds].concat();
                create_program(&REGULAR_LEAVES, tuning, &defines, "")
            }
            SortLargeLeaves => create_program(&LARGE_LEAVES, tuning, &list_leaf_defines(tuning), ""),
            SortFewLeaves => SortLargeLeaves.get_program_and_index(&tuning.for_merge_sort()).0,
            SortDenseSlices => {
                let assertions = format_assertion("BLOCK_THREADS", MAX_BLOCK_THREADS)
                    + &DenseLimits::format_layout_assertions();
                create_program(&DENSE, tuning, &[("WINDOW_SPANS", WINDOW_SPANS)], &assertions)
            }
            FinishSort => {
                let tuning = &tuning.for_recovery();
                let window_spans = WINDOW_SPANS.min(tuning.policy.partition_block_threads);
                let mut defines = [
                    &list_pass_defines(tuning)[..],
                    &list_leaf_defines(tuning),
                    &list_plan_defines(window_spans),
                ]
                .concat();
                defines.sort_unstable();
                defines.dedup();
                create_program(&RECOVERY, tuning, &defines, &RecoveryLimits::format_layout_assertions())
            }
        };
        (program, matches!(self, CopyRankedRecords | MergeRuns | DrawRootSample | PartitionNodes).into())
    }
}

fn list_rank_defines(items_per_thread: usize) -> [Define; 2] {
    [("MAX_RANKS_PER_BLOCK", MAX_RANKS_PER_BLOCK), ("ITEMS_PER_THREAD", items_per_thread)]
}

fn list_plan_defines(window_spans: usize) -> [Define; 5] {
    [
        ("WINDOW_SPANS", window_spans),
        ("MIN_FANOUT", MIN_FANOUT),
        ("OVERSAMPLES_PER_BUCKET", policy::SAMPLES_PER_BUCKET),
        ("MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY", policy::MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY),
        ("RECORDS_PER_REMAINDER_RECORD", policy::RECORDS_PER_REMAINDER_RECORD),
    ]
}

fn list_pass_defines(tuning: &Tuning) -> [Define; 7] {
    [
        ("BLOCK_THREADS", tuning.policy.partition_block_threads),
        ("MIN_BLOCKS_PER_SM", tuning.policy.partition_blocks_per_sm),
        ("ITEMS_PER_THREAD", tuning.policy.partition_items_per_thread),
        ("MAX_BUCKETS", tuning.max_buckets),
        ("TILE_STATE_BYTES", tuning.tile_state_bytes),
        ("HOST_FITTED_MODELS", tuning.is_host_fitted.into()),
        ("MAX_MODEL_WORDS", Cdf::MAX_PACKED_WORDS),
    ]
}

fn list_leaf_defines(tuning: &Tuning) -> [Define; 3] {
    [
        ("ITEMS_PER_THREAD", tuning.policy.leaf_items_per_thread),
        ("BINS_PER_THREAD", tuning.policy.leaf_bins_per_thread),
        ("USE_FULL_NETWORK", tuning.uses_full_network.into()),
    ]
}

/// The variant of `file` with the macros and assertions that all pipeline files share, and those given.
fn create_program<const N: usize>(
    file: &'static KernelFile<N>,
    tuning: &Tuning,
    file_defines: &[Define],
    file_assertions: &str,
) -> Program {
    let record = tuning.record;
    let format_float = |value: f64| format!("{value:?}f");
    let mut defines = vec![
        ("KEY_BYTES", record.key_bytes.to_string()),
        ("INDEX_BYTES", record.index_bytes.to_string()),
        ("VALUE_BYTES", record.value_bytes.to_string()),
        ("GRANULE_RECORDS", format!("{}u", record.get_granule_records())),
        ("MAX_TASK_RECORDS", MAX_TASK_RECORDS.to_string()),
        ("LEAF_TASK_BYTES", LEAF_TASK_BYTES.to_string()),
        ("CAPACITY_SIGMAS", format_float(CAPACITY_SIGMAS)),
        ("CAPACITY_SLACK", format_float(CAPACITY_SLACK)),
        ("LINE_MIN_SAMPLES_PER_BUCKET", Training::LINE_MIN_SAMPLES_PER_BUCKET.to_string()),
        ("LINE_SIGMAS", format_float(Training::LINE_SIGMAS)),
        ("LINE_SLACK", format_float(Training::LINE_SLACK)),
    ];
    defines.extend(file_defines.iter().map(|&(name, value)| (name, value.to_string())));
    let assertions = [
        &format_descriptor_assertions(),
        &format_assertion("WARP_THREADS", WARP_THREADS),
        &format_assertion("sizeof(Record)", record.get_total_bytes()),
        &format_assertion("sizeof(Word)", record.get_word_bytes()),
        file_assertions,
    ];
    file.create_program(defines, &assertions.concat())
}

/// The kernels that have been loaded for one tuning.
pub(super) struct KernelTable([Option<Kernel>; KERNEL_COUNT]);

impl KernelTable {
    pub const EMPTY: Self = Self([None; KERNEL_COUNT]);

    /// Compiles the kernels of `route` that are missing, or takes them from a cache, and loads them. `context` is
    /// current.
    pub fn load_route(&mut self, context: &CudaContext, tuning: &Tuning, route: Route) -> Result<()> {
        let missing: Vec<_> =
            KernelId::list_for_route(tuning, route).filter(|&id| self.0[id as usize].is_none()).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (programs, kernel_indices): (Vec<_>, Vec<_>) =
            missing.iter().map(|id| id.get_program_and_index(tuning)).unzip();
        for (i, library) in load_libraries(context, &programs)?.into_iter().enumerate() {
            let kernel = programs[i].get_kernel(library, kernel_indices[i])?;
            self.0[missing[i] as usize] = Some(kernel.allow_max_shared_bytes(context)?);
        }
        Ok(())
    }

    /// # Panics
    /// If no route that has the kernel has been loaded.
    pub fn get_kernel(&self, id: KernelId) -> Kernel {
        self.0[id as usize].expect("a schedule launches only the kernels of its route")
    }
}
