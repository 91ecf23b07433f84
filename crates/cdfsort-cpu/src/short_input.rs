//! Sorts an input that is a single leaf, without allocating.

use crate::base_case::LeafSorter;
use crate::kernels::Word;
use crate::monotone::sort_if_monotone;
use crate::tuning::MAX_SINGLE_LEAF_LEN;
use crate::vector::Bounds;
use std::mem::MaybeUninit;

/// The longest input that uses the small stack buffer, which spans too few pages to need stack probes.
const MAX_SMALL_BUFFER_LEN: usize = 384;

/// Sorts at most [`MAX_SINGLE_LEAF_LEN`] keys. Returns whether it used the full network.
#[inline]
pub(crate) fn sort_single_leaf<W: Word>(leaf_sorter: &LeafSorter<W>, keys: &mut [W]) -> bool {
    let kernels = &leaf_sorter.kernels;
    if keys.len() <= kernels.window_len() {
        kernels.sort_window(keys, Bounds::FULL);
        return false;
    }
    if sort_if_monotone(kernels, keys, 1) == keys.len() {
        return false;
    }
    if keys.len() <= MAX_SMALL_BUFFER_LEN {
        sort_with_stack_buffer::<W, MAX_SMALL_BUFFER_LEN>(leaf_sorter, keys)
    } else {
        sort_with_stack_buffer::<W, MAX_SINGLE_LEAF_LEN>(leaf_sorter, keys)
    }
}

/// Not inlined, so that the other paths do not set up its stack frame.
#[inline(never)]
fn sort_with_stack_buffer<W: Word, const CAPACITY: usize>(
    leaf_sorter: &LeafSorter<W>,
    keys: &mut [W],
) -> bool {
    let buffer = &mut [MaybeUninit::uninit(); CAPACITY][..keys.len()];
    leaf_sorter.sort_into(buffer.write_copy_of_slice(keys), keys)
}
