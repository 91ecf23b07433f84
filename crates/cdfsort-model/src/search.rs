//! The searches that find a key's segment. The CUDA kernels run the same searches on the packed form.

use crate::selector::{build_implicit_tree, descend_to_child};
use crate::{Line, Search};
use std::hint::select_unpredictable;

/// The data structure of a [`Search`].
#[derive(Clone, Debug)]
pub(crate) enum SegmentIndex {
    /// The segment starts, as an implicit tree.
    ShiftTree(Vec<u64>),
    /// The segment starts, as an implicit tree.
    CompareTree(Vec<u64>),
    /// The sorted segment starts are searched directly.
    Binary,
    /// A key's prefix is `(key - segment_starts[0]) >> shift`, and `table[prefix]` is the segment of the smallest
    /// key with that prefix.
    Radix { shift: u32, table: Vec<u16> },
    /// A key's segment is its bucket on this line.
    Direct(Line),
}

impl SegmentIndex {
    /// Builds the index for `search` over segments that start at `segment_starts` and end at `last_key`. For the
    /// trees and binary search, `segment_starts.len()` must be a power of two.
    pub fn new(search: Search, segment_starts: &[u64], last_key: u64) -> Self {
        match search {
            Search::ShiftTree => Self::ShiftTree(build_implicit_tree(segment_starts)),
            Search::CompareTree => Self::CompareTree(build_implicit_tree(segment_starts)),
            Search::Binary => Self::Binary,
            Search::Radix { bits } => Self::build_radix_table(bits, segment_starts, last_key),
            Search::Direct { lo, hi, .. } => Self::Direct(Line::new(lo, hi)),
        }
    }

    fn build_radix_table(prefix_bits: u32, segment_starts: &[u64], last_key: u64) -> Self {
        let first_key = segment_starts[0];
        let max_distance = last_key - first_key;
        let shift = (u64::BITS - max_distance.leading_zeros()).saturating_sub(prefix_bits);
        let mut table = Vec::new();
        for (segment, segment_end) in segment_starts[1..].iter().enumerate() {
            let end_prefix = (segment_end - first_key).div_ceil(1 << shift);
            table.resize(end_prefix as usize, segment as u16);
        }
        // A lookup also reads `table[prefix + 1]`, so there is one entry past the largest prefix.
        let max_prefix = (max_distance >> shift) as usize;
        table.resize(max_prefix + 2, segment_starts.len() as u16 - 1);
        Self::Radix { shift, table }
    }

    /// Returns the segment of each of `keys`, which must be in `segment_starts[0]..=last_key`. The fixed-depth
    /// searches advance all keys in lockstep, so that their loads overlap.
    #[inline(always)]
    pub fn find_segments<const N: usize>(&self, segment_starts: &[u64], keys: &[u64; N]) -> [usize; N] {
        match self {
            Self::ShiftTree(tree) => search_tree(tree, keys, descend_to_child),
            Self::CompareTree(tree) => {
                search_tree(tree, keys, |node, key, pivot| 2 * node + usize::from(key >= pivot))
            }
            Self::Binary => search_sorted_starts(segment_starts, keys),
            Self::Radix { shift, table } => keys.map(|key| {
                let prefix = ((key - segment_starts[0]) >> shift) as usize;
                let min_segment = usize::from(table[prefix]);
                let max_segment = usize::from(table[prefix + 1]);
                let candidate_starts = &segment_starts[min_segment + 1..max_segment + 1];
                min_segment + candidate_starts.partition_point(|&start| start <= key)
            }),
            Self::Direct(line) => keys.map(|key| line.predict_bucket(key, segment_starts.len())),
        }
    }
}

/// Descends the implicit `tree` for each key. `select_child(node, key, pivot)` returns the next node's index.
#[inline(always)]
fn search_tree<const N: usize>(
    tree: &[u64],
    keys: &[u64; N],
    select_child: impl Fn(usize, u64, u64) -> usize,
) -> [usize; N] {
    let mut nodes = [1; N];
    for _ in 0..tree.len().ilog2() {
        for (node, &key) in nodes.iter_mut().zip(keys) {
            *node = select_child(*node, key, tree[*node]);
        }
    }
    nodes.map(|node| node - tree.len())
}

/// A branchless binary search, which decides one bit of each key's segment per step.
#[inline(always)]
fn search_sorted_starts<const N: usize>(segment_starts: &[u64], keys: &[u64; N]) -> [usize; N] {
    let mut segments = [0; N];
    for bit in (0..segment_starts.len().ilog2()).rev() {
        for (segment, &key) in segments.iter_mut().zip(keys) {
            let candidate = *segment + (1 << bit);
            *segment = select_unpredictable(segment_starts[candidate] <= key, candidate, *segment);
        }
    }
    segments
}
