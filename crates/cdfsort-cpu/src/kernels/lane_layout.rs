//! The positions of a window's columns within a pair of registers, computed at compile time.
//!
//! An element of the pair has a logical index, `row * LANES + column`, and a physical one, `register * LANES + lane`.
//! A step of a network that crosses lanes moves one column bit into the register bit. The layouts are chosen so that
//! nearly every such step is one instruction for each register, even where shuffles stay within 128-bit blocks.

use crate::vector::{MAX_LANES, ShuffleIndices, Vector};

/// A permutation of index bits.
#[derive(Clone, Copy)]
pub(super) struct LaneLayout {
    /// For each bit of the physical index, the mask of its bit in the logical index.
    logical_bits: [usize; MAX_LANES.ilog2() as usize + 1],
    lane_count: usize,
    /// The number of lane bits that select a lane within a 128-bit block.
    block_bit_count: usize,
}

impl LaneLayout {
    /// The layout between merges, in which each register holds one row.
    pub const fn for_rows<V: Vector>() -> Self {
        let has_four_lane_blocks = size_of::<V::Word>() == 4 && V::LANES >= 4;
        let (logical_bits, block_bit_count) =
            if has_four_lane_blocks { ([2, 1, 4, 8, 16], 2) } else { ([1, 2, 4, 8, 16], 1) };
        Self { logical_bits, lane_count: V::LANES, block_bit_count }
    }

    /// The layout of a merge of runs of `run_columns` columns, at its step for columns that are `distance` apart.
    pub const fn for_merge<V: Vector>(run_columns: usize, distance: usize) -> Self {
        if distance > run_columns || run_columns >= V::LANES {
            return Self::for_rows::<V>();
        }
        Self::for_merge::<V>(run_columns, 2 * distance).move_to_register_bit(distance)
    }

    /// The layout of a transposition, after its step for `column_bit`.
    pub const fn for_transposition<V: Vector>(column_bit: usize) -> Self {
        if column_bit == 0 || column_bit >= V::LANES {
            return Self::for_rows::<V>();
        }
        Self::for_transposition::<V>(column_bit / 2).move_to_register_bit(column_bit)
    }

    /// Whether the merge of runs of `run_columns` columns crosses the two blocks of a 256-bit register. No single
    /// instruction then restores the rows, but one within the blocks and one across them do.
    pub const fn restores_in_two_steps<V: Vector>(run_columns: usize) -> bool {
        size_of::<V>() == 32 && 2 * run_columns == V::LANES
    }

    /// Returns the shuffles that restore the rows after a merge. Without two steps, only the second pair applies.
    pub const fn compute_restoring_shuffles<V: Vector>(run_columns: usize) -> [[ShuffleIndices; 2]; 2] {
        let merged = Self::for_merge::<V>(run_columns, 1);
        let intermediate = if Self::restores_in_two_steps::<V>(run_columns) {
            merged.move_to_register_bit(run_columns)
        } else {
            merged
        };
        [merged.compute_shuffles(intermediate, 0), intermediate.compute_shuffles(Self::for_rows::<V>(), 0)]
    }

    /// Exchanges `logical_bit` with the register bit. Within a block, the higher lane bits move down first.
    const fn move_to_register_bit(mut self, logical_bit: usize) -> Self {
        let mut position = 0;
        while self.logical_bits[position] != logical_bit {
            position += 1;
        }
        while position + 1 < self.block_bit_count {
            self.logical_bits.swap(position, position + 1);
            position += 1;
        }
        self.logical_bits.swap(position, self.lane_count.ilog2() as usize);
        self
    }

    /// Returns the two shuffles that convert a pair of registers from `self` to `next`. The second register's
    /// elements are taken from their logical index XOR `mirror_mask`.
    pub const fn compute_shuffles(self, next: Self, mirror_mask: usize) -> [ShuffleIndices; 2] {
        let mut shuffles = [[0; MAX_LANES]; 2];
        let mut index = 0;
        while index < 2 * self.lane_count {
            let register = index / self.lane_count;
            let mut logical_index = register * mirror_mask;
            let mut position = 0;
            while position < self.logical_bits.len() {
                logical_index ^= (index >> position & 1) * next.logical_bits[position];
                position += 1;
            }
            while position > 0 {
                position -= 1;
                let bit = (logical_index & self.logical_bits[position] != 0) as u8;
                shuffles[register][index % self.lane_count] |= bit << position;
            }
            index += 1;
        }
        shuffles
    }
}
