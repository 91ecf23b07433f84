//! Adapts the tuning table to a device's shared memory, and computes the sizes that follow from it.

use super::{
    descriptors::ModelKind,
    policy::{self, Policy},
    record::RecordLayout,
};
use crate::DeviceProperties;
use cdfsort_model::{
    Cdf, KeyType, LeafSort, Payload, Search, Settings, Shape,
    plan::{Limits, Shrink},
};

pub(super) const WARP_THREADS: usize = 32;
pub(super) const MAX_BLOCK_THREADS: usize = 1024;
/// An upper bound on any kernel's static shared memory, including the 1 KiB per block that the driver reserves.
pub(super) const STATIC_SHARED_BYTES: usize = 10 << 10;
/// Long fills and spills are divided among blocks in tasks of this many records.
pub(super) const MAX_TASK_RECORDS: usize = 1 << 16;
/// The pending spans that a block can plan at once, one per thread.
pub(super) const WINDOW_SPANS: usize = 512;
/// The maximum keys that one block ranks by comparing each with every other.
pub(super) const MAX_RANKS_PER_BLOCK: usize = policy::RANK_SORT_MAX_BLOCK_COMPARISONS.isqrt();

/// The maximum length at which a count and two flags fit in a 32-bit tile state.
const MAX_LEN_FOR_32_BIT_TILE_STATES: usize = (1 << 30) - 1;
/// `train_nodes` puts a knot at every bucket edge, so the host fits trees with fewer knots than this.
const MIN_DEVICE_FITTED_KNOTS: usize = 255;

/// The tuning values for one device, record layout and model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tuning {
    pub device: DeviceProperties,
    pub record: RecordLayout,
    pub policy: Policy,
    pub limits: Limits,
    /// The length of the kernels' per-bucket arrays. `limits` may allow fewer buckets.
    pub max_buckets: usize,
    /// The threads in a block of `sort_large_leaves`.
    pub large_leaf_threads: usize,
    /// The size of a tile state for the decoupled look-back; 0 if passes are not stable.
    pub tile_state_bytes: usize,
    /// Whether the user's model is fitted on the host instead of by `train_nodes`.
    pub is_host_fitted: bool,
    pub uses_full_network: bool,
    pub options: RunTimeOptions,
}

/// The user's settings that no kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RunTimeOptions {
    pub device_model: DeviceModel,
    pub samples_per_bucket: usize,
    pub seed: u64,
    pub is_guided: bool,
    /// Whether the user has lowered the limits, so that a short input reaches the recovery paths.
    pub is_shrunk: bool,
    /// Whether a short input may use the rank sort, or the merge sort with several runs.
    pub allows_short_input_sorts: bool,
    /// The gather pass has its own sampling and tree, so it serves only the default model and leaf sort.
    pub allows_gather_pass: bool,
}

impl RunTimeOptions {
    fn from_settings(settings: &Settings) -> Self {
        let model = &settings.model;
        let is_shrunk = settings.shrink != Shrink::default();
        let allows_short_input_sorts = !settings.always_partition && !is_shrunk;
        let device_model = DeviceModel::from_settings(settings);
        let is_guided = settings.is_leaf_sort_guided();
        let is_default_model = model.quantiles().is_some()
            && device_model == DeviceModel::DEFAULT
            && model.samples_per_bucket().is_none();
        Self {
            device_model,
            samples_per_bucket: model.samples_per_bucket().unwrap_or(policy::SAMPLES_PER_BUCKET),
            seed: settings.seed,
            is_guided,
            is_shrunk,
            allows_short_input_sorts,
            allows_gather_pass: allows_short_input_sorts && is_default_model && is_guided,
        }
    }
}

impl Tuning {
    pub fn new(device: DeviceProperties, settings: &Settings, shape: Shape) -> Self {
        Self::for_pair_argsort(device, settings, shape)
            .filter(|pair_tuning| shape.len <= pair_tuning.get_max_pair_argsort_len())
            .unwrap_or_else(|| Self::for_payload(device, settings, shape))
    }

    /// The lengths below `shape.len` after which a sort switches kernels, to indexed records or to 64-bit tile states.
    pub fn list_kernel_thresholds(
        device: DeviceProperties,
        settings: &Settings,
        shape: Shape,
    ) -> impl Iterator<Item = usize> + use<> {
        let argsort_threshold = Self::for_pair_argsort(device, settings, shape)
            .map(|pair_tuning| pair_tuning.get_max_pair_argsort_len());
        let tile_state_threshold = (shape.payload != Payload::None).then_some(MAX_LEN_FOR_32_BIT_TILE_STATES);
        argsort_threshold.into_iter().chain(tile_state_threshold).filter(move |&len| len < shape.len)
    }

    /// The tuning for a short `argsort`, which sorts pairs of a key and its index. `None` for other payloads.
    fn for_pair_argsort(device: DeviceProperties, settings: &Settings, shape: Shape) -> Option<Self> {
        let pair_shape = Shape { len: 0, payload: Payload::Value32, ..shape };
        (shape.payload == Payload::Index).then(|| Self::for_payload(device, settings, pair_shape))
    }

    fn get_max_pair_argsort_len(&self) -> usize {
        policy::PAIR_ARGSORT_MAX_LEAVES_PER_BUCKET * self.limits.max_fanout * self.limits.target_leaf_len
    }

    fn for_payload(device: DeviceProperties, settings: &Settings, shape: Shape) -> Self {
        let value_bytes = shape.payload.value_bytes();
        let index_bytes = if value_bytes > 0 { 0 } else { shape.index_bytes() };
        let record = RecordLayout { key_bytes: shape.key.bytes(), index_bytes, value_bytes };
        let device_fitted_knots = settings
            .model
            .quantiles()
            .map(|model| model.knot_count.unwrap_or(Cdf::MAX_SEGMENTS))
            .filter(|&knot_count| knot_count >= MIN_DEVICE_FITTED_KNOTS);
        let mut tuning = Self {
            device,
            record,
            policy: Policy::for_record(record),
            limits: Limits {
                target_leaf_len: 0,
                leaf_capacity: 0,
                max_fanout: 0,
                max_sample_len: 0,
                capacity_percent: 100,
            },
            max_buckets: policy::MAX_BUCKETS,
            large_leaf_threads: MAX_BLOCK_THREADS,
            tile_state_bytes: if !record.is_pair() {
                0
            } else if shape.len <= MAX_LEN_FOR_32_BIT_TILE_STATES {
                4
            } else {
                8
            },
            is_host_fitted: device_fitted_knots.is_none(),
            uses_full_network: settings.leaf_sort == LeafSort::Network,
            options: RunTimeOptions::from_settings(settings),
        };

        // Shrink each kind of block until it fits in shared memory.
        let max_shared_bytes = tuning.get_max_shared_bytes();
        tuning.shrink_partition_block(max_shared_bytes);
        while tuning.compute_leaf_shared_bytes(tuning.large_leaf_threads) > max_shared_bytes {
            tuning.large_leaf_threads -= WARP_THREADS;
        }
        let mut train_threads = MAX_BLOCK_THREADS;
        while tuning.compute_train_shared_bytes(train_threads) > max_shared_bytes {
            train_threads -= WARP_THREADS;
        }

        let leaf_capacity = tuning.compute_leaf_capacity(tuning.large_leaf_threads);
        let max_segments = device_fitted_knots.unwrap_or(Cdf::MAX_SEGMENTS) + 1;
        let limits = Limits {
            target_leaf_len: tuning.policy.target_leaf_len.min(leaf_capacity / 2),
            leaf_capacity,
            max_fanout: tuning.max_buckets.min(1 << max_segments.ilog2()),
            max_sample_len: compute_block_sort_capacity(train_threads, policy::TRAIN_ITEMS_PER_THREAD),
            ..tuning.limits
        };
        Self { limits: limits.apply_shrink(settings.shrink), ..tuning }
    }

    /// Halves the partition block until it fits in `max_shared_bytes`, and limits the blocks per multiprocessor to
    /// those that fit with half the maximum fan-out.
    fn shrink_partition_block(&mut self, max_shared_bytes: usize) {
        while self.compute_partition_shared_bytes(self.max_buckets)
            + self.compute_model_bytes(self.is_host_fitted)
            > max_shared_bytes
        {
            self.policy.partition_block_threads /= 2;
            self.max_buckets = self.max_buckets.min(self.policy.partition_block_threads);
        }
        let typical_block_bytes = self.compute_partition_shared_bytes(self.max_buckets / 2)
            + self.compute_model_bytes(false)
            + STATIC_SHARED_BYTES;
        let max_blocks = self.device.shared_bytes_per_multiprocessor / typical_block_bytes;
        self.policy.partition_blocks_per_sm = self.policy.partition_blocks_per_sm.min(max_blocks).max(1);
    }

    /// The tuning for leaves that each have their own multiprocessor. `None` if it would not narrow the networks.
    pub fn for_few_leaves(&self) -> Option<Self> {
        let mut tuning = Self { policy: self.policy.for_few_leaves(), ..*self };
        let max_shared_bytes = self.compute_leaf_shared_bytes(self.large_leaf_threads);
        while tuning.compute_leaf_shared_bytes(tuning.large_leaf_threads) > max_shared_bytes {
            tuning.large_leaf_threads -= WARP_THREADS;
        }
        tuning.limits.leaf_capacity =
            self.limits.leaf_capacity.min(tuning.compute_leaf_capacity(tuning.large_leaf_threads));
        let has_narrower_networks = tuning.policy.leaf_items_per_thread < self.policy.leaf_items_per_thread;
        (has_narrower_networks && !self.uses_full_network).then_some(tuning)
    }

    /// The tuning for the runs of the merge sort, which are always few.
    pub fn for_merge_sort(&self) -> Self {
        self.for_few_leaves().unwrap_or(*self)
    }

    /// The tuning for `finish_sort`, in which one block size serves every phase.
    pub fn for_recovery(&self) -> Self {
        let mut tuning = Self { is_host_fitted: false, uses_full_network: false, ..*self };
        tuning.policy = Policy {
            partition_block_threads: MAX_BLOCK_THREADS,
            partition_blocks_per_sm: 1,
            partition_items_per_thread: policy::RECOVERY_ITEMS_PER_THREAD,
            leaf_items_per_thread: policy::RECOVERY_ITEMS_PER_THREAD,
            ..self.policy.for_few_leaves()
        };
        tuning.max_buckets = policy::MAX_BUCKETS;
        // The fan-out falls to a quarter of the threads before the threads are halved.
        while tuning.compute_recovery_shared_bytes() + tuning.compute_recovery_static_bytes()
            > self.device.shared_bytes_per_block
        {
            if 2 * tuning.max_buckets >= tuning.policy.partition_block_threads {
                tuning.max_buckets /= 2;
            } else {
                tuning.policy.partition_block_threads /= 2;
                tuning.max_buckets = tuning.policy.partition_block_threads.min(policy::MAX_BUCKETS);
            }
        }
        tuning.large_leaf_threads = tuning.policy.partition_block_threads;
        let block_capacity = tuning.compute_leaf_capacity(tuning.large_leaf_threads);
        let leaf_capacity = self.limits.leaf_capacity.min(block_capacity);
        tuning.limits = Limits {
            target_leaf_len: self.limits.target_leaf_len.min(leaf_capacity / 2),
            leaf_capacity,
            max_fanout: self.limits.max_fanout.min(tuning.max_buckets),
            max_sample_len: block_capacity,
            ..self.limits
        };
        tuning
    }

    /// The dynamic shared memory of a `finish_sort` block, for a recovery tuning. A sample is no wider than a leaf's
    /// item.
    pub fn compute_recovery_shared_bytes(&self) -> usize {
        self.compute_partition_shared_bytes(self.max_buckets)
            .max(self.compute_leaf_shared_bytes(self.policy.partition_block_threads))
    }

    /// An upper bound on its static shared memory, which is the sum of that of all phases.
    pub fn compute_recovery_static_bytes(&self) -> usize {
        (7 << 10) + 36 * self.max_buckets + 8 * self.policy.partition_block_threads
    }

    /// The tuning and key type with which the sample for a host-fitted model is sorted.
    pub fn for_sample(&self) -> (Self, KeyType) {
        let key = if self.record.get_word_bytes() == 4 { KeyType::U32 } else { KeyType::U64 };
        (Self::new(self.device, &Settings::default(), Shape { len: 0, key, payload: Payload::None }), key)
    }

    /// Whether `other` differs only in values that are not compiled into the kernels.
    pub fn has_same_kernels(&self, other: &Self) -> bool {
        let device =
            DeviceProperties { multiprocessor_count: self.device.multiprocessor_count, ..other.device };
        *self == Self { device, limits: self.limits, options: self.options, ..*other }
    }

    /// The dynamic shared memory that a block of any kernel but `finish_sort` can have.
    pub fn get_max_shared_bytes(&self) -> usize {
        self.device.shared_bytes_per_block - STATIC_SHARED_BYTES
    }

    /// The fan-out of a host-fitted model for a last pass over `len` records, which must be a power of two.
    pub fn choose_fitted_fanout(&self, len: usize) -> usize {
        1 << (self.limits.choose_last_pass_fanout(len) * 4 / 3).ilog2()
    }

    /// The records in a partition tile.
    pub fn get_tile_records(&self) -> usize {
        self.policy.partition_block_threads * self.policy.partition_items_per_thread
    }

    /// The maximum tiles that `len` records span, at any alignment.
    pub fn count_max_tiles(&self, len: usize) -> usize {
        (len + WARP_THREADS).div_ceil(self.get_tile_records())
    }

    /// The partition blocks that are resident on the device at once.
    pub fn count_resident_blocks(&self) -> usize {
        self.device.multiprocessor_count * self.policy.partition_blocks_per_sm
    }

    /// The largest leaf that `thread_count` threads can sort.
    pub fn compute_leaf_capacity(&self, thread_count: usize) -> usize {
        compute_block_sort_capacity(thread_count, self.policy.leaf_items_per_thread)
    }

    /// The threads that a leaf of `len` records needs.
    pub fn count_leaf_threads(&self, len: usize) -> usize {
        count_block_sort_threads(len, self.policy.leaf_items_per_thread)
    }

    /// The dynamic shared memory of a leaf block.
    pub fn compute_leaf_shared_bytes(&self, thread_count: usize) -> usize {
        compute_block_sort_shared_bytes(
            thread_count,
            self.policy.leaf_items_per_thread,
            self.policy.leaf_bins_per_thread,
            self.record.get_leaf_item_bytes(),
        )
    }

    /// The dynamic shared memory of a `train_nodes` block.
    pub fn compute_train_shared_bytes(&self, thread_count: usize) -> usize {
        compute_block_sort_shared_bytes(
            thread_count,
            policy::TRAIN_ITEMS_PER_THREAD,
            policy::TRAIN_BINS_PER_THREAD,
            self.record.get_word_bytes(),
        )
    }

    /// The dynamic shared memory of a partition block.
    pub fn compute_partition_shared_bytes(&self, bucket_count: usize) -> usize {
        let tile_records = self.get_tile_records();
        if self.record.is_pair() {
            // The staged records with their labels, and each warp's rank counters.
            let warp_count = self.policy.partition_block_threads / WARP_THREADS;
            return tile_records * (self.record.get_total_bytes() + 4) + warp_count * bucket_count * 4;
        }
        // The staged granules, each bucket's carry, and the 16-bit bucket of each staged granule.
        let staged_granules = tile_records / self.record.get_granule_records() + 2 * bucket_count;
        (staged_granules + bucket_count) * self.record.get_granule_bytes()
            + (2 * staged_granules).next_multiple_of(16)
    }

    /// The maximum size of one node's model, which a partition block holds in static shared memory.
    pub fn compute_model_bytes(&self, is_host_fitted: bool) -> usize {
        if is_host_fitted {
            4 * Cdf::MAX_PACKED_WORDS
        } else {
            self.max_buckets * self.record.get_word_bytes()
        }
    }
}

/// The maximum items for `sort_block`, which reserves `WARP_THREADS` items for the padding that aligns its accesses.
fn compute_block_sort_capacity(thread_count: usize, items_per_thread: usize) -> usize {
    thread_count * items_per_thread - WARP_THREADS
}

/// The threads that `sort_block` needs for `len` items.
pub(super) fn count_block_sort_threads(len: usize, items_per_thread: usize) -> usize {
    (len + WARP_THREADS).div_ceil(items_per_thread).next_multiple_of(WARP_THREADS)
}

/// The shared memory of `sort_block`: 16-bit bins, including two dummy bins per lane, and a padded tile.
fn compute_block_sort_shared_bytes(
    thread_count: usize,
    items_per_thread: usize,
    bins_per_thread: usize,
    item_bytes: usize,
) -> usize {
    let bin_bytes = (thread_count * bins_per_thread + 2 * WARP_THREADS) * 2;
    bin_bytes + compute_padded_tile_bytes(thread_count, items_per_thread, item_bytes)
}

/// The size of a `PaddedTile`: 16 bytes of padding follow each window, or each 128 bytes of shorter windows.
fn compute_padded_tile_bytes(window_count: usize, window_items: usize, item_bytes: usize) -> usize {
    let data_bytes = window_count * window_items * item_bytes;
    let row_count =
        if item_bytes.is_power_of_two() { window_count.min(data_bytes.div_ceil(128)) } else { window_count };
    data_bytes + 16 * row_count
}

/// The model that `train_nodes` fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct DeviceModel {
    /// How its knots are searched.
    pub kind: ModelKind,
    /// Whether it tries a line before quantiles.
    pub tries_line: bool,
}

impl DeviceModel {
    const DEFAULT: Self = Self { kind: ModelKind::ShiftTree, tries_line: true };

    /// For a host-fitted model this is the default tree, which takes over if that model fails.
    fn from_settings(settings: &Settings) -> Self {
        let Some(model) = settings.model.quantiles() else {
            return Self::DEFAULT;
        };
        let kind = match model.search {
            Search::CompareTree => ModelKind::CompareTree,
            Search::Binary => ModelKind::BinarySearch,
            _ => ModelKind::ShiftTree,
        };
        Self { kind, tries_line: model.interpolate && model.knot_count.is_none() }
    }
}
