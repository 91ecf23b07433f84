//! The comparator lists of the sorting networks across registers, built at compile time.
//!
//! The lists are in depth-first order, so that a step works on few rows and the others can stay spilled.

/// The capacity of a list. The longest, which sorts 16 rows, has 63 comparators.
const MAX_COMPARATORS: usize = 64;

/// A network, as a sequence of compare-exchange operations on `(low_row, high_row)`.
pub(super) struct Comparators {
    pub pairs: [(usize, usize); MAX_COMPARATORS],
    pub len: usize,
}

impl Comparators {
    const EMPTY: Self = Self { pairs: [(0, 0); MAX_COMPARATORS], len: 0 };

    const fn push(&mut self, low_row: usize, high_row: usize) {
        self.pairs[self.len] = (low_row, high_row);
        self.len += 1;
    }

    /// Builds Batcher's odd-even merge sort. For 16 rows it has 63 comparators, where a bitonic sort has 80.
    pub const fn build_odd_even_sort(row_count: usize) -> Self {
        let mut network = Self::EMPTY;
        network.push_odd_even_sort(0, row_count.next_power_of_two(), row_count);
        network
    }

    /// Sorts the `len` rows from `first_row` on. Rows from `row_count` on are taken to hold the maximum key.
    const fn push_odd_even_sort(&mut self, first_row: usize, len: usize, row_count: usize) {
        if len > 1 {
            self.push_odd_even_sort(first_row, len / 2, row_count);
            self.push_odd_even_sort(first_row + len / 2, len / 2, row_count);
            self.push_odd_even_merge(first_row, len, 1, row_count);
        }
    }

    /// Merges the two sorted halves of the `len` rows that are `stride` apart from `first_row` on.
    const fn push_odd_even_merge(&mut self, first_row: usize, len: usize, stride: usize, row_count: usize) {
        let mut index = 0;
        if len > 2 {
            self.push_odd_even_merge(first_row, len / 2, 2 * stride, row_count);
            self.push_odd_even_merge(first_row + stride, len / 2, 2 * stride, row_count);
            index = 1;
        }
        while index + 1 < len && first_row + (index + 1) * stride < row_count {
            self.push(first_row + index * stride, first_row + (index + 1) * stride);
            index += 2;
        }
    }

    /// Builds the network that sorts a bitonic sequence of 2^k or 3 * 2^k rows.
    pub const fn build_bitonic_merge(row_count: usize) -> Self {
        let mut network = Self::EMPTY;
        network.push_bitonic_merge(0, row_count);
        network
    }

    const fn push_bitonic_merge(&mut self, first_row: usize, len: usize) {
        if len == 3 {
            self.push(first_row, first_row + 2);
            self.push(first_row, first_row + 1);
            self.push(first_row + 1, first_row + 2);
        } else if len > 1 {
            let mut low_row = first_row;
            while low_row < first_row + len / 2 {
                self.push(low_row, low_row + len / 2);
                low_row += 1;
            }
            self.push_bitonic_merge(first_row, len / 2);
            self.push_bitonic_merge(first_row + len / 2, len / 2);
        }
    }
}
