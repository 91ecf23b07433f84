//! The sorting networks: of one window in registers, and the bitonic step between windows in memory.
//!
//! A window is a matrix with one register for each row, and one lane for each column. It is sorted in column-major
//! order: each column is sorted, which needs no shuffle; adjacent columns are combined by bitonic merges; and the
//! matrix is transposed.

use super::comparators::Comparators;
use super::lane_layout::LaneLayout;
use crate::vector::{Bounds, PrefixCodec, ShuffleIndices, Vector, VectorCodec, WindowCodec, shuffle_indices};
use cdfsort_model::{Codec, Key};

/// The number of registers in a full window.
pub(super) const MAX_ROWS: usize = 16;

/// Applies the constant `$network` to `$rows`, unrolled as 8 groups of 8 comparators. Rows stay in registers only
/// if every index is a constant, and the optimiser does not reliably unroll a loop of this length.
macro_rules! apply_network {
    ($rows:ident, $network:expr) => {
        apply_network!($rows, $network, [0 1 2 3 4 5 6 7], [0 1 2 3 4 5 6 7])
    };
    ($rows:ident, $network:expr, [$($group:literal)*], $offsets:tt) => {
        let network = &const { $network };
        $(if const { 8 * $group < $network.len } { apply_network!(@group $rows, network, 8 * $group, $offsets); })*
    };
    (@group $rows:ident, $network:ident, $start:expr, [$($offset:literal)*]) => {
        $(apply_comparator($rows, $network, $start + $offset);)*
    };
}

/// Runs `$body` for each `$row` in `0..$count`, unrolled for the same reason as [`apply_network`].
macro_rules! for_each_row {
    ($count:expr, |$row:ident| $body:expr) => {
        for_each_row!($count, $row, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($count:expr, $row:ident, $body:expr, $($index:literal)*) => {
        // The modulo keeps the constant in bounds in the branches that are not taken.
        $(if const { $index < $count } { let $row: usize = const { $index % $count }; $body; })*
    };
}

/// Applies comparator `index` of `network`, if it has that many.
#[cfg_attr(not(unoptimised), inline(always))]
fn apply_comparator<V: Vector, const ROWS: usize>(rows: &mut [V; ROWS], network: &Comparators, index: usize) {
    if index < network.len {
        let (low_row, high_row) = network.pairs[index];
        (rows[low_row], rows[high_row]) = compute_min_max(rows[low_row], rows[high_row]);
    }
}

#[cfg_attr(not(unoptimised), inline(always))]
fn compute_min_max<V: Vector>(left: V, right: V) -> (V, V) {
    (left.min(right), left.max(right))
}

/// Converts a pair of registers to another [`LaneLayout`].
#[cfg_attr(not(unoptimised), inline(always))]
fn shuffle_pair<V: Vector>(first: V, second: V, shuffles: &[ShuffleIndices; 2]) -> (V, V) {
    (first.shuffle(second, &shuffles[0]), first.shuffle(second, &shuffles[1]))
}

/// Merges adjacent sorted runs of `RUN_COLUMNS` columns each.
///
/// A step across lanes collects the low inputs of the comparators of two mirrored rows in one register, and their high
/// inputs in another, so that every lane of each `min` and `max` is used. The rows are restored after the last step.
#[cfg_attr(not(unoptimised), inline(always))]
fn merge_columns<V: Vector, const ROWS: usize, const RUN_COLUMNS: usize>(rows: &mut [V; ROWS]) {
    if const { RUN_COLUMNS < V::LANES } {
        for_each_row!(ROWS / 2, |row| {
            (rows[row], rows[ROWS - 1 - row]) =
                merge_across_lanes::<V, RUN_COLUMNS>((rows[row], rows[ROWS - 1 - row]))
        });
        apply_network!(rows, Comparators::build_bitonic_merge(ROWS));
    }
}

/// The steps of [`merge_columns`] that cross lanes, for one pair of mirrored rows.
#[cfg_attr(not(unoptimised), inline(always))]
fn merge_across_lanes<V: Vector, const RUN_COLUMNS: usize>(mut pair: (V, V)) -> (V, V) {
    pair = compare_columns::<V, RUN_COLUMNS, 8>(pair);
    pair = compare_columns::<V, RUN_COLUMNS, 4>(pair);
    pair = compare_columns::<V, RUN_COLUMNS, 2>(pair);
    pair = compare_columns::<V, RUN_COLUMNS, 1>(pair);
    let shuffles = &const { LaneLayout::compute_restoring_shuffles::<V>(RUN_COLUMNS) };
    if const { LaneLayout::restores_in_two_steps::<V>(RUN_COLUMNS) } {
        pair = shuffle_pair(pair.0, pair.1, &shuffles[0]);
    }
    shuffle_pair(pair.0, pair.1, &shuffles[1])
}

/// The step of [`merge_columns`] that compares columns `DISTANCE` apart.
#[cfg_attr(not(unoptimised), inline(always))]
fn compare_columns<V: Vector, const RUN_COLUMNS: usize, const DISTANCE: usize>(pair: (V, V)) -> (V, V) {
    if const { DISTANCE > RUN_COLUMNS } {
        return pair;
    }
    let shuffles = &const {
        // The first step compares each element of a run with the mirrored element of the next run.
        let mirror_mask = if DISTANCE == RUN_COLUMNS { V::LANES | (RUN_COLUMNS - 1) } else { 0 };
        LaneLayout::for_merge::<V>(RUN_COLUMNS, 2 * DISTANCE)
            .compute_shuffles(LaneLayout::for_merge::<V>(RUN_COLUMNS, DISTANCE), mirror_mask)
    };
    let (low, high) = shuffle_pair(pair.0, pair.1, shuffles);
    compute_min_max(low, high)
}

/// Moves the elements whose column has `COLUMN_BIT` clear to the first half of the registers. Applied to each column
/// bit in ascending order, it transposes the window.
#[cfg_attr(not(unoptimised), inline(always))]
fn deinterleave_rows<V: Vector, const ROWS: usize, const COLUMN_BIT: usize>(rows: &mut [V; ROWS]) {
    if const { COLUMN_BIT < V::LANES } {
        let shuffles = &const {
            LaneLayout::for_transposition::<V>(COLUMN_BIT / 2)
                .compute_shuffles(LaneLayout::for_transposition::<V>(COLUMN_BIT), 0)
        };
        let interleaved = *rows;
        for_each_row!(ROWS / 2, |row| {
            (rows[row], rows[row + ROWS / 2]) =
                shuffle_pair(interleaved[2 * row], interleaved[2 * row + 1], shuffles)
        });
    }
}

/// Sorts `key_count` keys in `ROWS` registers, of which the first `FULL_ROWS` need no padding. Returns false, without
/// writing, if `codec` cannot encode the keys.
///
/// # Safety
/// `FULL_ROWS * V::LANES <= key_count <= ROWS * V::LANES`. `source` is valid for reads and `destination` for writes
/// of `key_count` keys.
#[cfg_attr(not(unoptimised), inline(always))]
unsafe fn sort_rows<V: Vector, const FULL_ROWS: usize, const ROWS: usize>(
    source: *const V::Word,
    destination: *mut V::Word,
    key_count: usize,
    codec: impl WindowCodec<V>,
) -> bool {
    // A key that ties with the padding has the same bits, so it does not matter which of the two is stored.
    let padding = codec.get_max_key();
    let get_row_len = |row: usize| key_count.saturating_sub(row * V::LANES).min(V::LANES);
    let rows = &mut [padding; ROWS];
    for_each_row!(ROWS, |row| {
        let row_start = source.wrapping_add(row * V::LANES);
        // SAFETY: the caller guarantees that the first `FULL_ROWS` rows are complete. The load of any other row is
        // masked to its part of the `key_count` keys.
        rows[row] = unsafe {
            if row < FULL_ROWS {
                V::load(row_start)
            } else {
                padding.load_partial(row_start, get_row_len(row))
            }
        };
    });
    if !codec.can_encode(rows) {
        return false;
    }
    for_each_row!(ROWS, |row| rows[row] = codec.encode(rows[row]));
    apply_network!(rows, Comparators::build_odd_even_sort(ROWS));
    merge_columns::<V, ROWS, 1>(rows);
    merge_columns::<V, ROWS, 2>(rows);
    merge_columns::<V, ROWS, 4>(rows);
    merge_columns::<V, ROWS, 8>(rows);
    deinterleave_rows::<V, ROWS, 1>(rows);
    deinterleave_rows::<V, ROWS, 2>(rows);
    deinterleave_rows::<V, ROWS, 4>(rows);
    deinterleave_rows::<V, ROWS, 8>(rows);
    // Rows are stored from last to first, because `store_partial_before` may overwrite earlier rows.
    // SAFETY: each store ends at `row_end <= key_count`. `store_partial_before` needs a whole register before
    // `row_end`, which the caller guarantees if `FULL_ROWS > 0`.
    for_each_row!(ROWS, |reverse_index| unsafe {
        let row = ROWS - 1 - reverse_index;
        let keys = codec.decode(rows[row]);
        let row_end = key_count.min((row + 1) * V::LANES);
        match FULL_ROWS {
            0 => keys.store_partial(destination.add(row_end - get_row_len(row)), get_row_len(row)),
            _ if row >= FULL_ROWS => keys.store_partial_before(destination.add(row_end), get_row_len(row)),
            _ => keys.store(destination.add(row * V::LANES)),
        }
    });
    true
}

/// Calls [`sort_rows`] with the smallest network that holds `key_count` keys.
///
/// # Safety
/// As for [`sort_window`].
#[cfg_attr(not(unoptimised), inline(always))]
unsafe fn dispatch_network<V: Vector>(
    source: *const V::Word,
    destination: *mut V::Word,
    key_count: usize,
    codec: impl WindowCodec<V>,
) -> bool {
    // SAFETY: the caller guarantees valid pointers and at most `MAX_ROWS` rows. In each arm, the number of rows
    // exceeds `FULL_ROWS`, unless that is 0, and is at most `ROWS`.
    unsafe {
        match key_count.div_ceil(V::LANES) {
            ..=2 => sort_rows::<V, 0, 2>(source, destination, key_count, codec),
            3..=4 => sort_rows::<V, 2, 4>(source, destination, key_count, codec),
            5..=6 => sort_rows::<V, 4, 6>(source, destination, key_count, codec),
            7..=8 => sort_rows::<V, 6, 8>(source, destination, key_count, codec),
            9..=12 => sort_rows::<V, 8, 12>(source, destination, key_count, codec),
            _ => sort_rows::<V, 12, MAX_ROWS>(source, destination, key_count, codec),
        }
    }
}

/// Sorts `key_count` keys whose encodings lie within `bounds`, using the cheapest encoding that preserves their order.
///
/// # Safety
/// The processor supports the instruction set of `V`, and `key_count <= MAX_ROWS * V::LANES`. `source` is valid for
/// reads and `destination` for writes of `key_count` keys; the two may be equal.
#[cfg_attr(not(unoptimised), inline(always))]
pub(super) unsafe fn sort_window<V: Vector>(
    source: *const V::Word,
    destination: *mut V::Word,
    key_count: usize,
    bounds: Bounds,
    codec: &Codec,
) {
    // SAFETY: `dispatch_network` has the same contract, and `V::FastMinMax` has the same instruction set and lanes.
    // The first and last keys are read only if `key_count > 0`.
    unsafe {
        if const { V::USES_PREFIX_CODEC } && key_count > 0 {
            let first_key = (*source).to_word();
            let last_key = (*source.add(key_count - 1)).to_word();
            if let Some(prefix_codec) = PrefixCodec::<V::FastMinMax>::from_keys(first_key, last_key, codec)
                && dispatch_network(source, destination, key_count, prefix_codec)
            {
                return;
            }
        }
        let fast_range = V::FastMinMax::COMPARABLE_RANGE;
        if const { V::FastMinMax::COMPARABLE_RANGE.width() < V::COMPARABLE_RANGE.width() }
            && bounds.width() <= fast_range.width()
        {
            // Translate the words from `bounds` into `fast_range`.
            let translation = fast_range.min.wrapping_sub(bounds.min);
            let fast_codec = VectorCodec::<V::FastMinMax>::with_translation(codec, translation);
            dispatch_network(source, destination, key_count, fast_codec);
        } else {
            dispatch_network(source, destination, key_count, VectorCodec::<V>::new(codec));
        }
    }
}

/// One step of the bitonic network in memory: compare-exchanges `high[i]` with `low[i]`, or with
/// `low[low.len() - 1 - i]` if `is_mirrored`.
///
/// # Safety
/// The processor supports the instruction set of `V`. `low.len()` is a multiple of `V::LANES`, and at least
/// `high.len()`.
#[cfg_attr(not(unoptimised), inline(always))]
pub(super) unsafe fn compare_exchange<V: Vector>(
    low: &mut [V::Word],
    high: &mut [V::Word],
    is_mirrored: bool,
    codec: &Codec,
) {
    // SAFETY: each chunk of `high` is accessed only up to its length, and the caller guarantees a whole register of
    // `low` for each chunk.
    unsafe {
        let codec = VectorCodec::<V>::new(codec);
        let padding = codec.get_max_key();
        let reversal = shuffle_indices!(|lane| lane ^ (V::LANES - 1));
        for (index, high_chunk) in high.chunks_mut(V::LANES).enumerate() {
            let low_start = if is_mirrored { low.len() - (index + 1) * V::LANES } else { index * V::LANES };
            let low_chunk = low.as_mut_ptr().add(low_start);
            let low_words = codec.encode(V::load(low_chunk));
            let low_words = if is_mirrored { low_words.shuffle(low_words, reversal) } else { low_words };
            let high_words = codec.encode(padding.load_partial(high_chunk.as_ptr(), high_chunk.len()));
            let (minima, maxima) = compute_min_max(low_words, high_words);
            let minima = if is_mirrored { minima.shuffle(minima, reversal) } else { minima };
            codec.decode(minima).store(low_chunk);
            let high_len = high_chunk.len();
            codec.decode(maxima).store_partial(high_chunk.as_mut_ptr(), high_len);
        }
    }
}
