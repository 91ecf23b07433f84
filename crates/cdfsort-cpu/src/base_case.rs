//! The base case, which sorts a leaf.
//!
//! A window, the keys that fit the vector registers, is sorted by one sorting network. A longer leaf is first split
//! as in quicksort, out of place, with pivots that are sampled while it is long, and then interpolated between its
//! bounds.

use crate::kernels::{Kernels, Word};
use crate::vector::Bounds;

/// Sorts leaves of any length.
#[derive(Clone, Copy)]
pub(crate) struct LeafSorter<W: 'static> {
    pub kernels: Kernels<W>,
    /// Whether a leaf longer than a window is split by pivots. Otherwise it takes the full bitonic network.
    pub is_guided: bool,
}

/// The state that a split passes to its two halves.
#[derive(Clone, Copy)]
struct SplitState {
    /// The splits left before the full network takes over, like the depth limit of introsort.
    remaining_depth: u32,
    /// Whether an interpolated pivot has given an unbalanced split. All later pivots are then sampled.
    was_unbalanced: bool,
    /// Whether the last split left nearly all keys in one half, as it does if most of them are equal.
    has_stalled: bool,
    /// The bounds of the encoded keys that the earlier pivots imply.
    bounds: Bounds,
}

impl SplitState {
    fn new(leaf_len: usize) -> Self {
        let remaining_depth = leaf_len.max(1).ilog2() + 4;
        Self { remaining_depth, was_unbalanced: false, has_stalled: false, bounds: Bounds::FULL }
    }
}

impl<W: Word> LeafSorter<W> {
    /// Sorts `keys` in place, with a `buffer` of the same length. Returns whether it used the full network.
    pub fn sort(&self, keys: &mut [W], buffer: &mut [W]) -> bool {
        self.sort_recursively(keys, buffer, false, SplitState::new(keys.len()))
    }

    /// Sorts `keys` into `destination`, and may overwrite `keys`. Returns whether it used the full network.
    #[inline]
    pub fn sort_into(&self, keys: &mut [W], destination: &mut [W]) -> bool {
        if keys.len() <= self.kernels.window_len() {
            self.kernels.sort_window_into(keys, destination, Bounds::FULL);
            return false;
        }
        self.sort_recursively(keys, destination, true, SplitState::new(keys.len()))
    }

    /// Leaves the sorted keys in `buffer` if `output_in_buffer`, and otherwise in `keys`. Each split copies the
    /// keys to `buffer`, so the two slices swap roles at each level.
    fn sort_recursively(
        &self,
        keys: &mut [W],
        buffer: &mut [W],
        output_in_buffer: bool,
        state: SplitState,
    ) -> bool {
        let kernels = &self.kernels;
        let key_count = keys.len();
        let may_be_constant =
            key_count > 0 && keys[0] == keys[key_count / 2] && keys[0] == keys[key_count - 1];
        if may_be_constant && kernels.is_sorted(keys) {
            if output_in_buffer {
                buffer.copy_from_slice(keys);
            }
            return false;
        }
        if key_count <= kernels.window_len() {
            if output_in_buffer {
                kernels.sort_window_into(keys, buffer, state.bounds);
            } else {
                kernels.sort_window(keys, state.bounds);
            }
            return false;
        }
        let samples_pivot = state.was_unbalanced
            || key_count > kernels.tuning.max_interpolated_windows * kernels.window_len();
        let can_interpolate_bounds = kernels.tuning.reuse_bounds
            && state.bounds.min > Bounds::FULL.min
            && state.bounds.max < Bounds::FULL.max;
        let needs_scan = state.has_stalled || may_be_constant || !(samples_pivot || can_interpolate_bounds);
        let Bounds { min, max } =
            if needs_scan { kernels.compute_range(keys).to_bounds() } else { state.bounds };
        if !self.is_guided || state.remaining_depth == 0 {
            run_full_network(kernels, keys);
            if output_in_buffer {
                buffer.copy_from_slice(keys);
            }
            return true;
        }

        // `min < max`, because the keys are not all equal.
        let mut pivot =
            if samples_pivot { self.sample_pivot(keys) } else { self.interpolate_pivot(key_count, min, max) };
        if !samples_pivot && needs_scan {
            // No earlier split has tested the interpolation, so the sample does.
            let sampled_pivot = self.sample_pivot(keys);
            pivot = std::hint::select_unpredictable(
                sampled_pivot.abs_diff(pivot) > (max - min) / 4,
                sampled_pivot,
                pivot,
            );
        }
        // Keys equal to the pivot go to the low half, so a pivot of `max` would split nothing.
        let pivot = pivot.min(max - 1);
        let low_len = kernels.split_by_pivot(keys, buffer, pivot);
        let shorter_len = low_len.min(key_count - low_len);
        let create_state = |bounds| SplitState {
            remaining_depth: state.remaining_depth - 1,
            was_unbalanced: state.was_unbalanced || (!samples_pivot && shorter_len < key_count / 6),
            has_stalled: shorter_len < key_count / 32,
            bounds,
        };
        let low_state = create_state(Bounds { min, max: pivot });
        let high_state = create_state(Bounds { min: pivot + 1, max });
        let (low_keys, high_keys) = buffer.split_at_mut(low_len);
        let (low_buffer, high_buffer) = keys.split_at_mut(low_len);
        self.sort_recursively(low_keys, low_buffer, !output_in_buffer, low_state)
            | self.sort_recursively(high_keys, high_buffer, !output_in_buffer, high_state)
    }

    /// Returns the word at the window boundary nearest the median, if `key_count` keys are uniform in `min..=max`.
    fn interpolate_pivot(&self, key_count: usize, min: u64, max: u64) -> u64 {
        const FRACTION_BITS: u32 = 16;
        // Windows are planned to be 7/8 full, which leaves slack for the interpolation error.
        let window_count = (key_count as u32).div_ceil(self.kernels.window_len() as u32 / 8 * 7);
        let low_fraction = ((window_count / 2) << FRACTION_BITS) / window_count;
        min + ((u128::from(max - min) * u128::from(low_fraction)) >> FRACTION_BITS) as u64
    }

    /// Returns Tukey's ninther of the encoded `keys`: the median of three medians of three.
    fn sample_pivot(&self, keys: &[W]) -> u64 {
        let select_median = |a: u64, b: u64, c: u64| a.min(b).max(a.max(b).min(c));
        let stride = keys.len() / 9;
        let mut words = [0; 9];
        for (stratum, word) in words.iter_mut().enumerate() {
            *word = self.kernels.encode(keys[stride * stratum + stride / 2]);
        }
        let select_in_column = |first: usize| select_median(words[first], words[first + 3], words[first + 6]);
        select_median(select_in_column(0), select_in_column(1), select_in_column(2))
    }
}

/// Runs the full bitonic network on `keys`, as if they were padded to a power of two with the maximum key. All
/// steps whose distance is less than a window are replaced by a sort of each window in registers.
fn run_full_network<W: Word>(kernels: &Kernels<W>, keys: &mut [W]) {
    let window_len = kernels.window_len();
    let mut sorted_run_len = window_len;
    loop {
        keys.chunks_mut(window_len).for_each(|window| kernels.sort_window(window, Bounds::FULL));
        if sorted_run_len >= keys.len() {
            return;
        }
        let mut distance = sorted_run_len;
        while distance >= window_len {
            // The first step of a merge compares mirrored indices, because both runs ascend.
            let is_mirrored = distance == sorted_run_len;
            for group in keys.chunks_mut(2 * distance).filter(|group| group.len() > distance) {
                let (low, high) = group.split_at_mut(distance);
                kernels.compare_exchange(low, high, is_mirrored);
            }
            distance /= 2;
        }
        sorted_run_len *= 2;
    }
}
