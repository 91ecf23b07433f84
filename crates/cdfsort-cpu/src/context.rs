//! The state that all threads of one sort share, and the nodes of its recursion tree.

use crate::base_case::LeafSorter;
use crate::kernels::{InstructionSet, Kernels, KeyRange, Word};
use crate::parallel::{compute_stripe_len, map_parallel};
use crate::tuning::{self, MIN_LONG_LEAF_LANES};
use cdfsort_model::plan::{Limits, RecursionState, Shrink};
use cdfsort_model::{Codec, Settings};
use std::any::Any;
use std::sync::{Mutex, PoisonError};

/// An unsorted range of the output that already holds the keys that belong there.
pub(crate) struct Node<'keys, W> {
    pub keys: &'keys mut [W],
    /// The index of `keys[0]` in the output. It seeds the node's sample.
    pub offset: usize,
    pub recursion_state: RecursionState,
}

/// The configuration of one sort of 32- or 64-bit keys.
pub(crate) struct SortContext<'a, W: Word> {
    pub settings: &'a Settings,
    pub instruction_set: InstructionSet,
    pub kernels: Kernels<W>,
    pub leaf_sorter: LeafSorter<W>,
    pub limits: Limits,
    /// The length of the longest bucket that is not partitioned again.
    pub max_leaf_len: usize,
    /// The length of the longest node that is still sorted as a leaf if its sample finds nothing to count: first if a
    /// line fits its keys, and then otherwise.
    pub max_probed_leaf_lens: [usize; 2],
    /// The payload of a fitter's panic, which is resumed once the keys are sorted.
    deferred_panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<'a, W: Word> SortContext<'a, W> {
    pub fn new(settings: &'a Settings, instruction_set: InstructionSet, codec: Codec) -> Self {
        let kernels = Kernels::new(instruction_set, codec);
        let limits = tuning::compute_limits(kernels.window_len()).apply_shrink(settings.shrink);
        let capacity_factor =
            if settings.shrink.leaf_capacity.is_none() { kernels.tuning.leaf_capacity_factor } else { 1 };
        let has_long_leaves = settings.shrink == Shrink::default()
            && settings.is_leaf_sort_guided()
            && kernels.lane_count() >= MIN_LONG_LEAF_LANES;
        Self {
            settings,
            instruction_set,
            kernels,
            leaf_sorter: LeafSorter { kernels, is_guided: settings.is_leaf_sort_guided() },
            limits,
            max_leaf_len: capacity_factor * limits.leaf_capacity,
            max_probed_leaf_lens: if has_long_leaves { kernels.tuning.max_probed_leaf_lens } else { [0; 2] },
            deferred_panic: Mutex::default(),
        }
    }

    /// Returns a node at depth 0 for `keys`, which start at index `offset` of the output.
    pub fn create_root<'keys>(&self, keys: &'keys mut [W], offset: usize) -> Node<'keys, W> {
        Node { recursion_state: RecursionState::for_root(&self.limits, keys.len()), keys, offset }
    }

    /// Returns the range of the encoded `keys`, which must not be empty.
    pub fn compute_range(&self, keys: &[W], thread_count: usize) -> KeyRange {
        if thread_count == 1 {
            return self.kernels.compute_range(keys);
        }
        let stripes = keys.chunks(compute_stripe_len(keys.len(), thread_count));
        let stripe_ranges = map_parallel(stripes, |stripe| self.kernels.compute_range(stripe));
        stripe_ranges.iter().fold(stripe_ranges[0], |range, &stripe_range| range.union(stripe_range))
    }

    /// Stores the `payload` of a fitter's panic for [`Self::resume_deferred_panic`].
    pub fn defer_panic(&self, payload: Box<dyn Any + Send>) {
        *self.deferred_panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
    }

    pub fn has_deferred_panic(&self) -> bool {
        self.deferred_panic.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    /// Resumes unwinding if a fitter has panicked.
    pub fn resume_deferred_panic(self) {
        if let Some(payload) = self.deferred_panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
            std::panic::resume_unwind(payload);
        }
    }
}
