//! Single-lane vectors, for any processor.

use super::traits::{CellVector, ShuffleIndices, Vector};
use cdfsort_model::Key;
use std::hint::select_unpredictable;

/// A vector of one word. The sorting networks compile to conditional moves.
#[derive(Clone, Copy)]
pub(crate) struct Scalar<W>(W);

impl<W: Key + Ord> Scalar<W> {
    #[inline(always)]
    fn apply_binary(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(W::from_word(operation(self.0.to_word(), other.0.to_word())))
    }
}

impl<W: Key + Ord> Vector for Scalar<W> {
    type Word = W;
    type Cells = Scalar<u32>;
    type FastMinMax = Self;
    const LANES: usize = 1;

    #[inline(always)]
    unsafe fn splat(word: u64) -> Self {
        Self(W::from_word(word))
    }

    #[inline(always)]
    unsafe fn load(source: *const W) -> Self {
        // SAFETY: the caller guarantees that `source` is valid for one read.
        Self(unsafe { *source })
    }

    #[inline(always)]
    unsafe fn store(self, destination: *mut W) {
        // SAFETY: the caller guarantees that `destination` is valid for one write.
        unsafe { *destination = self.0 }
    }

    #[inline(always)]
    unsafe fn load_partial(self, source: *const W, count: usize) -> Self {
        // SAFETY: the caller guarantees that `source` is readable if `count > 0`; otherwise this reads `self`.
        unsafe { Self(*select_unpredictable(count > 0, source, &raw const self.0)) }
    }

    #[inline(always)]
    unsafe fn store_partial(mut self, destination: *mut W, count: usize) {
        // SAFETY: the caller guarantees that `destination` is writable if `count > 0`; otherwise this writes `self`.
        unsafe { *select_unpredictable(count > 0, destination, &raw mut self.0) = self.0 }
    }

    #[inline(always)]
    unsafe fn store_partitioned(self, words: Self, pivot: Self, low: *mut W, high_end: *mut W) -> usize {
        // SAFETY: the caller guarantees one writable word at `low`, and one before `high_end`.
        unsafe {
            *low = self.0;
            *high_end.sub(1) = self.0;
        }
        usize::from(words.0 <= pivot.0)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self.apply_binary(other, |a, b| a & b)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        self.apply_binary(other, |a, b| a | b)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self.apply_binary(other, |a, b| a ^ b)
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.apply_binary(other, u64::wrapping_add)
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.apply_binary(other, u64::wrapping_sub)
    }

    #[inline(always)]
    fn multiply_halves(self, other: Self) -> Self {
        self.apply_binary(other, |a, b| ((a >> 32) * (b >> 32)) << 32 | u64::from(a.wrapping_mul(b) as u32))
    }

    #[inline(always)]
    fn shift_right(self, bit_counts: Self) -> Self {
        self.apply_binary(bit_counts, |a, b| a >> b)
    }

    #[inline(always)]
    fn compare_equal(self, other: Self) -> Self {
        self.apply_binary(other, |a, b| u64::from(a == b).wrapping_neg())
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.0.to_word() == 0
    }

    #[inline(always)]
    fn broadcast_sign(self) -> Self {
        Self(W::from_word((self.0.to_word() >> (W::TYPE.bits() - 1)).wrapping_neg()))
    }

    #[inline(always)]
    fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self {
        if indices[0] == 0 { self } else { other }
    }

    #[inline(always)]
    fn narrow_pair(self, _next: Self) -> Scalar<u32> {
        Scalar(self.0.to_word() as u32)
    }
}

impl CellVector for Scalar<u32> {
    const MAX_PERMUTE_LEN: usize = 0;

    #[inline(always)]
    unsafe fn lookup<const LEN: usize>(self, table: *const u32) -> Self {
        // SAFETY: the caller guarantees that the lane is a valid index of `table`.
        Self(unsafe { *table.add(self.0 as usize) })
    }

    #[inline(always)]
    unsafe fn store_as_u16(self, destination: *mut u16) {
        // SAFETY: the caller guarantees that `destination` is valid for one write.
        unsafe { *destination = self.0 as u16 }
    }

    #[inline(always)]
    fn shift_in_sign(self, selector: Self) -> Self {
        Self(2 * self.0 + (selector.0 >> 31))
    }

    #[inline(always)]
    fn compare_greater(self, other: Self) -> Self {
        Self(u32::from(self.0 as i32 > other.0 as i32).wrapping_neg())
    }

    #[inline(always)]
    unsafe fn multiply_by_slopes(self, slopes: Self) -> Self {
        let product = self.0 as i32 as f32 * f32::from_bits(slopes.0);
        // SAFETY: the caller guarantees a slope in `0.0..=1.0`, so `product` is finite, and at most 2^31 in magnitude.
        Self(unsafe { product.to_int_unchecked::<i64>() } as u32)
    }

    #[inline(always)]
    fn shift_left(self, bit_counts: Self) -> Self {
        Self(self.0 << bit_counts.0)
    }
}
