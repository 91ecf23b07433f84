//! The search tree of the quantile models, in the layout that the SIMD classifier reads.
//!
//! A key is first quantised to a 31-bit cell: its offset from the minimum of the sample's range, shifted right to
//! fit. A register therefore searches as many 64-bit keys as 32-bit keys. Keys in one cell get the same bucket; the
//! next pass has a narrower range, and separates them.

use crate::kernels::KeyRange;
use crate::tuning::{MAX_BUCKETS, MAX_FANOUT};
use crate::vector::MAX_LANES;
use cdfsort_model::Search;

/// The exclusive upper bound of cells.
const CELL_LIMIT: u32 = 1 << 31;

/// Quantises encoded keys to cells: `(word.clamp(min, max) - min) >> shift`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grid {
    pub min: u64,
    pub max: u64,
    pub shift: u32,
}

impl Grid {
    /// Returns the finest grid over `min..=max`, with one extra cell at each end for the keys outside that range.
    pub fn from_range(min: u64, max: u64, max_word: u64) -> Self {
        let range_bits = u64::BITS - (max - min).leading_zeros();
        let shift = range_bits.saturating_sub(CELL_LIMIT.ilog2());
        let lacks_extra_cells = (max - min) >> shift >= u64::from(CELL_LIMIT - 2);
        let shift = shift + u32::from(lacks_extra_cells);
        let cell_width = 1 << shift;
        Self { min: min.saturating_sub(cell_width), max: max.saturating_add(cell_width).min(max_word), shift }
    }

    /// Returns the grid for uniform keys of which a sample of `sample_len` has `range`.
    pub fn from_sample_range(range: KeyRange, sample_len: usize, max_word: u64) -> Self {
        // The margin is 6 mean gaps of the sample. Uniform keys extend beyond it with probability e^-6.
        let margin = (range.max - range.min) / (sample_len as u64).max(6) * 6;
        Self::from_range(
            range.min.saturating_sub(margin),
            range.max.saturating_add(margin).min(max_word),
            max_word,
        )
    }

    pub fn compute_cell(self, word: u64) -> u32 {
        ((word.max(self.min).min(self.max) - self.min) >> self.shift) as u32
    }
}

/// `2^depth` segments between knots, each divided into `2^interpolation_bits` buckets by linear interpolation.
///
/// The fields are private because the classifier kernel relies on two invariants for memory safety: `2^depth` is at
/// most [`MAX_FANOUT`], and every slope is in `0.0..=1.0`.
#[repr(C, align(64))]
pub(crate) struct Tree {
    /// The knots minus one, as an implicit binary tree: level `l` starts at index `2^l`. The padding lets a whole
    /// register be loaded from any level.
    pivots: [u32; MAX_FANOUT + MAX_LANES],
    /// The first cell of each segment: zero, and then the knots.
    segment_starts: [u32; MAX_FANOUT],
    /// Each segment's buckets per cell, as the bits of an `f32`.
    slopes: [u32; MAX_FANOUT],
    grid: Grid,
    depth: u32,
    interpolation_bits: u32,
    pub search: Search,
    /// The number of distinct knots.
    knot_count: usize,
}

impl Tree {
    pub fn new() -> Self {
        Self {
            pivots: [0; _],
            segment_starts: [0; _],
            slopes: [0; _],
            grid: Grid::default(),
            depth: 0,
            interpolation_bits: 0,
            search: Search::ShiftTree,
            knot_count: 0,
        }
    }

    pub fn pivots(&self) -> &[u32; MAX_FANOUT + MAX_LANES] {
        &self.pivots
    }

    pub fn segment_starts(&self) -> &[u32; MAX_FANOUT] {
        &self.segment_starts
    }

    pub fn slopes(&self) -> &[u32; MAX_FANOUT] {
        &self.slopes
    }

    pub fn grid(&self) -> Grid {
        self.grid
    }

    pub fn depth(&self) -> u32 {
        self.depth
    }

    pub fn interpolation_bits(&self) -> u32 {
        self.interpolation_bits
    }

    pub fn knot_count(&self) -> usize {
        self.knot_count
    }

    pub fn bucket_count(&self) -> usize {
        1 << (self.depth + self.interpolation_bits)
    }

    /// Makes the tree a single segment that divides `grid` into `bucket_count` buckets of equal width.
    pub fn set_line(&mut self, grid: Grid, bucket_count: usize) {
        self.grid = grid;
        self.knot_count = 0;
        self.build_tables(1, bucket_count);
    }

    /// Makes each key's bucket its cell in `grid`, which has at most 2^16 cells.
    pub fn set_identity(&mut self, grid: Grid) {
        self.grid = grid;
        self.knot_count = 0;
        self.depth = 0;
        self.interpolation_bits = u16::BITS;
        self.slopes[0] = 1f32.to_bits();
    }

    /// Sets the knots to the ascending `quantile_cells`. A cell that repeats gets the equality segment
    /// `cell..cell + 1`, and its further copies are dropped. Call [`Self::build_tables`] next.
    pub fn set_knots(&mut self, grid: Grid, quantile_cells: impl Iterator<Item = u32>) {
        self.grid = grid;
        self.knot_count = 0;
        let mut previous_cell = None;
        for cell in quantile_cells {
            let knot = cell + u32::from(previous_cell == Some(cell));
            previous_cell = Some(cell);
            if knot > self.segment_starts[self.knot_count] {
                self.knot_count += 1;
                self.segment_starts[self.knot_count] = knot;
            }
        }
    }

    /// Pads the knots to `segment_count` segments with `bucket_count` buckets in total, both powers of two, and
    /// computes the pivots and slopes.
    pub fn build_tables(&mut self, segment_count: usize, bucket_count: usize) {
        assert!(self.knot_count < segment_count && segment_count <= bucket_count.min(MAX_FANOUT));
        assert!(bucket_count <= MAX_BUCKETS);
        self.depth = segment_count.ilog2();
        self.interpolation_bits = bucket_count.ilog2() - self.depth;
        self.segment_starts[self.knot_count + 1..segment_count].fill(CELL_LIMIT);
        for segment in 1..segment_count {
            // A segment's start is the pivot of the last node at which the path to it turns right.
            let node = (segment_count + segment) >> (segment.trailing_zeros() + 1);
            self.pivots[node] = self.segment_starts[segment] - 1;
        }
        if self.interpolation_bits == 0 {
            return;
        }
        let grid_end = self.grid.compute_cell(self.grid.max) + 1;
        let buckets_per_segment = (1 << self.interpolation_bits) as f32;
        for segment in 0..=self.knot_count {
            let end = if segment < self.knot_count { self.segment_starts[segment + 1] } else { grid_end };
            let width = end.saturating_sub(self.segment_starts[segment]) as f32;
            self.slopes[segment] = (buckets_per_segment / width).min(1.0).to_bits();
        }
    }
}
