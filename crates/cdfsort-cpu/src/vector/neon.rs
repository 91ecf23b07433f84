//! NEON vectors, for little-endian AArch64.

use super::macros::{binary_methods, intrinsic_methods};
use super::traits::{CellVector, ShuffleIndices, Vector};
use std::arch::aarch64::*;
use std::hint::select_unpredictable;

#[derive(Clone, Copy)]
pub(crate) struct U32x4(uint32x4_t);

#[derive(Clone, Copy)]
pub(crate) struct U64x2(uint64x2_t);

/// For each 4-bit mask, the lanes whose bit is clear and then the others, both in order.
#[rustfmt::skip]
static PARTITION_PERMUTATIONS: [[u32; 4]; 16] = [
    [0, 1, 2, 3], [1, 2, 3, 0], [0, 2, 3, 1], [2, 3, 0, 1],
    [0, 1, 3, 2], [1, 3, 0, 2], [0, 3, 1, 2], [3, 0, 1, 2],
    [0, 1, 2, 3], [1, 2, 0, 3], [0, 2, 1, 3], [2, 0, 1, 3],
    [0, 1, 2, 3], [1, 0, 2, 3], [0, 1, 2, 3], [0, 1, 2, 3],
];

impl U32x4 {
    intrinsic_methods! {
        fn to_lanes(self) -> [u32; 4] {
            let Self(lanes) = self;
            [
                vgetq_lane_u32::<0>(lanes),
                vgetq_lane_u32::<1>(lanes),
                vgetq_lane_u32::<2>(lanes),
                vgetq_lane_u32::<3>(lanes),
            ]
        }
        /// Replaces every lane. With lane insertions, unlike a load, the compiler recognises a shuffle.
        fn with_lanes(self, lanes: [u32; 4]) -> Self {
            let low_half = vsetq_lane_u32::<1>(lanes[1], vsetq_lane_u32::<0>(lanes[0], self.0));
            Self(vsetq_lane_u32::<3>(lanes[3], vsetq_lane_u32::<2>(lanes[2], low_half)))
        }
        /// Expands each lane `i`, which is below 64, to the byte indices `4 * i..4 * i + 4` for a `tbl` instruction.
        fn to_byte_indices(self) -> uint8x16_t {
            vreinterpretq_u8_u32(vmlaq_n_u32(vdupq_n_u32(0x0302_0100), self.0, 0x0404_0404))
        }
        /// Selects the lanes of `self` by `indices`, each below 4.
        fn permute(self, indices: Self) -> Self {
            Self(vreinterpretq_u32_u8(vqtbl1q_u8(vreinterpretq_u8_u32(self.0), indices.to_byte_indices())))
        }
        /// [`Vector::store_partitioned`], with its safety contract, given the result of the comparison.
        unsafe fn store_partitioned_by_mask(self, is_high: uint32x4_t, low: *mut u32, high_end: *mut u32) -> usize {
            let lane_bits = self.with_lanes([1, 2, 4, 8]);
            let high_mask = vaddvq_u32(vandq_u32(is_high, lane_bits.0)) as usize;
            let partitioned = self.permute(Self::load(PARTITION_PERMUTATIONS[high_mask % 16].as_ptr()));
            partitioned.store(low);
            partitioned.store(high_end.sub(4));
            // Each high lane is -1.
            vaddvq_u32(is_high).wrapping_add(4) as usize
        }
    }
}

impl Vector for U32x4 {
    type Word = u32;
    type Cells = Self;
    type FastMinMax = Self;
    const LANES: usize = 4;

    binary_methods!(
        min = vminq_u32,
        max = vmaxq_u32,
        and = vandq_u32,
        or = vorrq_u32,
        xor = veorq_u32,
        add = vaddq_u32,
        sub = vsubq_u32,
        multiply_halves = vmulq_u32,
        compare_equal = vceqq_u32,
    );

    intrinsic_methods! {
        unsafe fn splat(word: u64) -> Self { Self(vdupq_n_u32(word as u32)) }
        unsafe fn load(source: *const u32) -> Self { Self(vld1q_u32(source)) }
        unsafe fn store(self, destination: *mut u32) { vst1q_u32(destination, self.0) }
        unsafe fn load_partial(self, source: *const u32, count: usize) -> Self {
            self.with_lanes(load_first_lanes(self.to_lanes(), source, count))
        }
        unsafe fn store_partial(self, destination: *mut u32, count: usize) {
            store_first_lanes(self.to_lanes(), destination, count)
        }
        // Rotates the lanes and stores a whole register, instead of one store for each lane.
        unsafe fn store_partial_before(self, end: *mut u32, count: usize) {
            let indices = self.with_lanes([0, 1, 2, 3]).add(Self::splat(count as u64)).and(Self::splat(3));
            self.permute(indices).store(end.sub(4))
        }
        unsafe fn store_partitioned(self, words: Self, pivot: Self, low: *mut u32, high_end: *mut u32) -> usize {
            self.store_partitioned_by_mask(vcgtq_u32(words.0, pivot.0), low, high_end)
        }
        // NEON shifts right by a variable count as a left shift by the negated count.
        fn shift_right(self, bit_counts: Self) -> Self {
            Self(vshlq_u32(self.0, vnegq_s32(vreinterpretq_s32_u32(bit_counts.0))))
        }
        fn is_zero(self) -> bool { vmaxvq_u32(self.0) == 0 }
        fn broadcast_sign(self) -> Self { Self(vcltzq_s32(vreinterpretq_s32_u32(self.0))) }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self {
        self.with_lanes(select_lanes([self.to_lanes(), other.to_lanes()], indices))
    }

    #[inline(always)]
    fn narrow_pair(self, _next: Self) -> Self {
        self
    }
}

impl CellVector for U32x4 {
    /// A `tbl` instruction reads up to four registers.
    const MAX_PERMUTE_LEN: usize = 16;

    intrinsic_methods! {
        unsafe fn lookup<const LEN: usize>(self, table: *const u32) -> Self {
            match LEN {
                1 => Self(vld1q_dup_u32(table)),
                2..=4 => Self::load(table).permute(self),
                8 => Self(vreinterpretq_u32_u8(vqtbl2q_u8(vld1q_u8_x2(table.cast()), self.to_byte_indices()))),
                16 => Self(vreinterpretq_u32_u8(vqtbl4q_u8(vld1q_u8_x4(table.cast()), self.to_byte_indices()))),
                // NEON has no gather instruction. `array::map` would not be inlined here.
                _ => {
                    let mut lanes = self.to_lanes();
                    for lane in &mut lanes {
                        *lane = *table.add(*lane as usize);
                    }
                    self.with_lanes(lanes)
                }
            }
        }
        unsafe fn store_as_u16(self, destination: *mut u16) { vst1_u16(destination, vmovn_u32(self.0)) }
        unsafe fn multiply_by_slopes(self, slopes: Self) -> Self {
            Self(vcvtq_u32_f32(vmulq_f32(vcvtq_f32_u32(self.0), vreinterpretq_f32_u32(slopes.0))))
        }
        fn shift_in_sign(self, selector: Self) -> Self { Self(vsraq_n_u32::<31>(self.add(self).0, selector.0)) }
        fn compare_greater(self, other: Self) -> Self {
            Self(vcgtq_s32(vreinterpretq_s32_u32(self.0), vreinterpretq_s32_u32(other.0)))
        }
        fn shift_left(self, bit_counts: Self) -> Self {
            Self(vshlq_u32(self.0, vreinterpretq_s32_u32(bit_counts.0)))
        }
    }
}

impl U64x2 {
    intrinsic_methods! {
        fn as_u32_lanes(self) -> U32x4 { U32x4(vreinterpretq_u32_u64(self.0)) }
        fn to_lanes(self) -> [u64; 2] { [vgetq_lane_u64::<0>(self.0), vgetq_lane_u64::<1>(self.0)] }
        /// See [`U32x4::with_lanes`].
        fn with_lanes(self, lanes: [u64; 2]) -> Self {
            Self(vsetq_lane_u64::<1>(lanes[1], vsetq_lane_u64::<0>(lanes[0], self.0)))
        }
    }
}

impl Vector for U64x2 {
    type Word = u64;
    type Cells = U32x4;
    type FastMinMax = Self;
    const LANES: usize = 2;

    binary_methods!(
        and = vandq_u64,
        or = vorrq_u64,
        xor = veorq_u64,
        add = vaddq_u64,
        sub = vsubq_u64,
        compare_equal = vceqq_u64,
    );

    intrinsic_methods! {
        unsafe fn splat(word: u64) -> Self { Self(vdupq_n_u64(word)) }
        unsafe fn load(source: *const u64) -> Self { Self(vld1q_u64(source)) }
        unsafe fn store(self, destination: *mut u64) { vst1q_u64(destination, self.0) }
        unsafe fn load_partial(self, source: *const u64, count: usize) -> Self {
            self.with_lanes(load_first_lanes(self.to_lanes(), source, count))
        }
        unsafe fn store_partial(self, destination: *mut u64, count: usize) {
            store_first_lanes(self.to_lanes(), destination, count)
        }
        unsafe fn store_partitioned(self, words: Self, pivot: Self, low: *mut u64, high_end: *mut u64) -> usize {
            let is_high = vreinterpretq_u32_u64(vcgtq_u64(words.0, pivot.0));
            self.as_u32_lanes().store_partitioned_by_mask(is_high, low.cast(), high_end.cast()) / 2
        }
        // NEON has no 64-bit integer `min` or `max`. In a comparator, the two selections share one comparison.
        fn min(self, other: Self) -> Self { Self(vbslq_u64(vcgtq_u64(self.0, other.0), other.0, self.0)) }
        fn max(self, other: Self) -> Self { Self(vbslq_u64(vcgtq_u64(self.0, other.0), self.0, other.0)) }
        fn shift_right(self, bit_counts: Self) -> Self {
            Self(vshlq_u64(self.0, vnegq_s64(vreinterpretq_s64_u64(bit_counts.0))))
        }
        fn multiply_halves(self, other: Self) -> Self {
            Self(vreinterpretq_u64_u32(self.as_u32_lanes().multiply_halves(other.as_u32_lanes()).0))
        }
        fn is_zero(self) -> bool { vmaxvq_u32(self.as_u32_lanes().0) == 0 }
        fn broadcast_sign(self) -> Self { Self(vcltzq_s64(vreinterpretq_s64_u64(self.0))) }
        fn narrow_pair(self, next: Self) -> U32x4 { U32x4(vmovn_high_u64(vmovn_u64(self.0), next.0)) }
    }

    #[cfg_attr(not(unoptimised), inline(always))]
    fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self {
        self.with_lanes(select_lanes([self.to_lanes(), other.to_lanes()], indices))
    }
}

/// [`Vector::shuffle`] on arrays. With constant `indices`, the compiler replaces it by the cheapest equivalent
/// instructions, which it does not do for a `tbl`.
#[inline(always)]
fn select_lanes<W: Copy, const LANES: usize>(
    operands: [[W; LANES]; 2],
    indices: &ShuffleIndices,
) -> [W; LANES] {
    let mut lanes = operands[0];
    for lane in 0..LANES {
        lanes[lane] = operands.as_flattened()[usize::from(indices[lane])];
    }
    lanes
}

/// [`Vector::load_partial`] on arrays. NEON has no masked load, so each lane selects its address, without a branch.
///
/// # Safety
/// `source` is valid for reads of `count` words.
#[inline(always)]
unsafe fn load_first_lanes<W: Copy, const LANES: usize>(
    mut lanes: [W; LANES],
    source: *const W,
    count: usize,
) -> [W; LANES] {
    for (index, lane) in lanes.iter_mut().enumerate() {
        // SAFETY: the caller guarantees that `source` is readable below `count`; otherwise this reads `lane`.
        *lane = unsafe { *select_unpredictable(index < count, source.wrapping_add(index), &raw const *lane) };
    }
    lanes
}

/// [`Vector::store_partial`] on arrays, by the same method as [`load_first_lanes`].
///
/// # Safety
/// `destination` is valid for writes of `count` words.
#[inline(always)]
unsafe fn store_first_lanes<W: Copy, const LANES: usize>(
    lanes: [W; LANES],
    destination: *mut W,
    count: usize,
) {
    let mut discarded = lanes[0];
    for (index, lane) in lanes.into_iter().enumerate() {
        let address =
            select_unpredictable(index < count, destination.wrapping_add(index), &raw mut discarded);
        // SAFETY: the caller guarantees that `destination` is writable below `count`; otherwise this writes
        // `discarded`.
        unsafe { *address = lane };
    }
}
