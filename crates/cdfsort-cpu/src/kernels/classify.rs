//! The classifier kernel: searches a [`Tree`] for several registers of keys at once.
//!
//! Every function here requires that the processor supports the instruction set of its vector type. Table lookups
//! are in bounds for any keys, because each search step adds one bit to an index, and `Tree` bounds its depth.

use crate::tree::Tree;
use crate::vector::{CellVector, MAX_LANES, Vector, VectorCodec, WindowCodec, is_xor_only};
use cdfsort_model::{Codec, Search};
use std::hint::black_box;
use std::mem::MaybeUninit;

/// The number of registers that are searched together, which hides the latency of each level.
const UNROLL_FACTOR: usize = 8;

/// The registers that are searched together.
type Group<C> = [C; UNROLL_FACTOR];

/// Builds a [`Group`] from `$value` for each `$index`. If this were a loop that the optimiser did not unroll, the
/// group would be stored in memory.
macro_rules! unroll {
    (|$index:ident| $value:expr) => {
        unroll!($index, $value, 0 1 2 3 4 5 6 7)
    };
    ($index:ident, $value:expr, $($constant:literal)*) => {
        [$({ let $index: usize = $constant; $value }),*]
    };
}

/// Evaluates `$body` with the constant `$LEN` bound to an upper bound of `$table_len`, which selects the instructions
/// of [`CellVector::lookup`]. All lengths that need a gather share one copy of `$body`.
macro_rules! with_table_len {
    ($table_len:ident, |$LEN:ident| $body:expr) => {
        with_table_len!($table_len, $LEN, $body, 8 16 32 64 128 256)
    };
    ($table_len:ident, $LEN:ident, $body:expr, $($bound:literal)*) => {
        $(if const { $bound <= C::MAX_PERMUTE_LEN } && $table_len <= $bound {
            const $LEN: usize = $bound;
            $body
        } else)* {
            const $LEN: usize = usize::MAX;
            $body
        }
    };
}

/// Returns the segment of each cell, by descending the implicit tree. A node is an index within its level.
///
/// With `USE_SHIFT`, the branch is the bit-shift selector. A pivot is its knot minus one, and cells have 31 bits, so
/// `pivot - cell` cannot overflow, and its sign bit equals `cell >= knot`. Otherwise the branch is a comparison.
#[cfg_attr(not(unoptimised), inline(always))]
unsafe fn descend_tree<C: CellVector, const USE_SHIFT: bool>(tree: &Tree, cells: Group<C>) -> Group<C> {
    // SAFETY: a node of level `l` is below 2^l. That level starts at index 2^l of `pivots`, which holds all levels
    // above `tree.depth()` and one register of padding.
    unsafe {
        let mut nodes = [C::splat(0); UNROLL_FACTOR];
        macro_rules! descend_level {
            ($level:expr, $level_len:expr) => {
                let level_pivots = tree.pivots().as_ptr().add(1 << $level);
                nodes = unroll!(|i| {
                    let pivot = nodes[i].lookup::<{ $level_len }>(level_pivots);
                    if USE_SHIFT {
                        nodes[i].shift_in_sign(pivot.sub(cells[i]))
                    } else {
                        nodes[i].add(nodes[i]).sub(cells[i].compare_greater(pivot))
                    }
                });
            };
        }
        // These levels are unrolled, so that each lookup has a constant table length.
        macro_rules! descend_upper_levels {
            ($($level:literal)*) => {$(
                if $level == tree.depth() {
                    return nodes;
                }
                descend_level!($level, 1 << $level);
            )*};
        }
        descend_upper_levels!(0 1 2 3 4 5 6 7 8);
        for level in 9..tree.depth() {
            descend_level!(level, usize::MAX);
        }
        nodes
    }
}

/// Returns the segment of each cell, by branch-free binary search of the segment starts.
#[cfg_attr(not(unoptimised), inline(always))]
unsafe fn binary_search<C: CellVector>(tree: &Tree, cells: Group<C>) -> Group<C> {
    let segment_count = 1 << tree.depth();
    // SAFETY: the steps sum to `segment_count - 1`. `segment_starts` has `MAX_FANOUT` entries, which covers both
    // `segment_count` and the longest table that a permute loads.
    unsafe {
        let mut segments = [C::splat(0); UNROLL_FACTOR];
        for level in (0..tree.depth()).rev() {
            let step = C::splat(1 << level);
            // Without `black_box`, the table is hoisted out of the loop and copied to the stack.
            let starts = black_box(tree.segment_starts().as_ptr());
            let knots = with_table_len!(segment_count, |LEN| unroll!(|i| segments[i]
                .add(step)
                .lookup::<LEN>(starts)));
            segments = unroll!(|i| {
                let reaches_knot = cells[i].compare_greater(knots[i].sub(C::splat(1)));
                segments[i].add(step.and(reaches_knot))
            });
        }
        segments
    }
}

/// Returns the bucket of each cell: its segment in the high bits, and its interpolated position in the low bits.
#[cfg_attr(not(unoptimised), inline(always))]
unsafe fn compute_buckets<C: CellVector>(tree: &Tree, cells: Group<C>) -> Group<C> {
    // SAFETY: each segment is below `segment_count`. Both tables have `MAX_FANOUT` entries, which covers that count
    // and the longest table that a permute loads. `Tree` keeps every slope in `0.0..=1.0`.
    unsafe {
        let max_position = C::splat((1 << tree.interpolation_bits()) - 1);
        if tree.depth() == 0 {
            return unroll!(|i| cells[i]
                .multiply_by_slopes(C::splat(tree.slopes()[0].into()))
                .min(max_position));
        }
        let segments = match tree.search {
            Search::ShiftTree => descend_tree::<C, true>(tree, cells),
            Search::CompareTree => descend_tree::<C, false>(tree, cells),
            _ => binary_search(tree, cells),
        };
        if tree.interpolation_bits() == 0 {
            return segments;
        }
        let segment_count = 1 << tree.depth();
        let position_bits = C::splat(tree.interpolation_bits().into());
        let starts = tree.segment_starts().as_ptr();
        let slopes = tree.slopes().as_ptr();
        let offsets = with_table_len!(segment_count, |LEN| unroll!(
            |i| cells[i].sub(segments[i].lookup::<LEN>(starts))
        ));
        let positions = with_table_len!(segment_count, |LEN| unroll!(
            |i| offsets[i].multiply_by_slopes(segments[i].lookup::<LEN>(slopes))
        ));
        unroll!(|i| segments[i].shift_left(position_bits).add(positions[i].min(max_position)))
    }
}

/// Classifies one group of keys.
///
/// # Safety
/// `keys` is valid for reads, and `buckets` for writes, of `UNROLL_FACTOR * V::Cells::LANES` elements.
#[cfg_attr(not(unoptimised), inline(always))]
unsafe fn classify_group<V: Vector>(tree: &Tree, keys: *const V::Word, buckets: *mut u16, codec: &Codec) {
    let cell_lanes = V::Cells::LANES;
    let grid = tree.grid();
    // SAFETY: register `i` of the group accesses the elements `i * cell_lanes..(i + 1) * cell_lanes`, which the
    // caller guarantees.
    unsafe {
        let vector_codec = VectorCodec::<V>::new(codec);
        let min = vector_codec.splat_word(grid.min);
        let max = vector_codec.splat_word(grid.max);
        let shift = V::splat(grid.shift.into());
        // The vector form of `Grid::compute_cell`. Two registers of 64-bit keys make one of cells.
        macro_rules! load_cells {
            ($encode:ident) => {
                unroll!(|i| {
                    let first = load_cells!($encode, i * cell_lanes);
                    first.narrow_pair(if const { V::LANES < V::Cells::LANES } {
                        load_cells!($encode, i * cell_lanes + V::LANES)
                    } else {
                        first
                    })
                })
            };
            ($encode:ident, $start:expr) => {
                vector_codec.$encode(V::load(keys.add($start))).max(min).min(max).sub(min).shift_right(shift)
            };
        }
        let cells = if is_xor_only(codec) { load_cells!(encode_by_xor) } else { load_cells!(encode) };
        let group_buckets = compute_buckets(tree, cells);
        let _ = unroll!(|i| group_buckets[i].store_as_u16(buckets.add(i * cell_lanes)));
    }
}

/// Writes the bucket of each of `keys` to `buckets`. Each is less than `tree.bucket_count()`.
///
/// # Safety
/// The processor supports the instruction set of `V`, and the slices have the same length.
#[cfg_attr(not(unoptimised), inline(always))]
pub(super) unsafe fn classify_keys<V: Vector>(
    tree: &Tree,
    keys: &[V::Word],
    buckets: &mut [u16],
    codec: &Codec,
) {
    let group_len = UNROLL_FACTOR * V::Cells::LANES;
    // A final partial group is classified in these buffers.
    let mut padded_keys = MaybeUninit::<[V::Word; UNROLL_FACTOR * MAX_LANES]>::uninit();
    let mut padded_buckets = MaybeUninit::<[u16; UNROLL_FACTOR * MAX_LANES]>::uninit();
    for (keys, buckets) in keys.chunks(group_len).zip(buckets.chunks_mut(group_len)) {
        let is_partial = keys.len() < group_len;
        let mut source = keys.as_ptr();
        let mut destination = buckets.as_mut_ptr();
        if is_partial {
            std::hint::cold_path();
            padded_keys.write(bytemuck::Zeroable::zeroed())[..keys.len()].copy_from_slice(keys);
            source = padded_keys.as_ptr().cast();
            destination = padded_buckets.as_mut_ptr().cast();
        }
        // SAFETY: both pointers address `group_len` elements: a whole chunk of the equally long slices, or the padded
        // buffers. `classify_group` initialises the buckets that are then copied.
        unsafe {
            // Without `black_box`, every table is hoisted out of the loop and copied to the stack.
            let (tree, codec) = black_box((tree, codec));
            classify_group::<V>(tree, source, destination, codec);
            if is_partial {
                buckets.copy_from_slice(std::slice::from_raw_parts(destination, buckets.len()));
            }
        }
    }
}
