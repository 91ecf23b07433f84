//! AVX2 vectors.

use super::macros::{binary_methods, intrinsic_methods};
use super::traits::{Bounds, CellVector, ShuffleIndices, Vector, shuffle_indices};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub(crate) struct U32x8(__m256i);

/// AVX2 compares 64-bit integers only as signed (see [`Vector::BIAS`]), and has a 64-bit `min` and `max` only for
/// floats. With `AS_FLOATS`, `min` and `max` use those float instructions.
#[derive(Clone, Copy)]
pub(crate) struct U64x4<const AS_FLOATS: bool = false>(__m256i);

/// For each 8-bit mask, the permutation that puts the lanes whose bit is clear before the others, both in order.
pub(super) static PARTITION_PERMUTATIONS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut mask = 0;
    while mask < table.len() {
        // The next output index for a clear bit and for a set bit.
        let mut cursors = [0, (mask as u8).count_zeros() as usize];
        let mut lane = 0;
        while lane < 8 {
            let bit = mask >> lane & 1;
            table[mask][cursors[bit]] = lane as u8;
            cursors[bit] += 1;
            lane += 1;
        }
        mask += 1;
    }
    table
};

// The networks use the next functions thousands of times. With their own target feature they are optimised before they
// are inlined, which halves the time to compile the networks.

/// [`Vector::shuffle`] for lanes of `LANE_BITS` bits. With constant `indices`, the compiler replaces it by the cheapest
/// equivalent instructions.
#[inline]
#[target_feature(enable = "avx2")]
fn shuffle_lanes<const LANE_BITS: u32>(first: __m256i, second: __m256i, indices: &ShuffleIndices) -> __m256i {
    // SAFETY: both types are 16 plain bytes. The debug assertions of a load would prevent inlining.
    let indices = unsafe { std::mem::transmute::<ShuffleIndices, __m128i>(*indices) };
    let lanes = if LANE_BITS == 32 {
        _mm256_cvtepu8_epi32(indices)
    } else {
        // The 64-bit lane `i` consists of the 32-bit lanes `2 * i` and `2 * i + 1`.
        let even = _mm256_slli_epi64::<1>(_mm256_cvtepu8_epi64(indices));
        _mm256_or_si256(even, _mm256_slli_epi64::<32>(_mm256_add_epi64(even, _mm256_set1_epi64x(1))))
    };
    #[cfg_attr(miri, expect(unused_mut, reason = "Miri cannot run assembly"))]
    let mut result = U32x8(first).permute_two(U32x8(second), lanes).0;
    // Otherwise the optimiser merges consecutive shuffles into one that takes more instructions.
    #[cfg(not(miri))]
    // SAFETY: the assembly is only a comment.
    unsafe {
        std::arch::asm!("/* {} */", inout(ymm_reg) result, options(pure, nomem, nostack, preserves_flags))
    };
    result
}

/// Returns the minimum or the maximum of 64-bit lanes, as floats or as signed integers.
#[inline]
#[target_feature(enable = "avx2")]
fn select_extreme<const IS_MAX: bool, const AS_FLOATS: bool>(first: __m256i, second: __m256i) -> __m256i {
    let is_greater = _mm256_castsi256_pd(_mm256_cmpgt_epi64(first, second));
    let (first, second) = (_mm256_castsi256_pd(first), _mm256_castsi256_pd(second));
    _mm256_castpd_si256(match (IS_MAX, AS_FLOATS) {
        (false, true) => _mm256_min_pd(first, second),
        (true, true) => _mm256_max_pd(first, second),
        (false, false) => _mm256_blendv_pd(first, second, is_greater),
        (true, false) => _mm256_blendv_pd(second, first, is_greater),
    })
}

impl U32x8 {
    intrinsic_methods! {
        /// Loads the 8 readable bytes at `indices`, and zero-extends each to a lane.
        unsafe fn load_indices(indices: *const u8) -> __m256i {
            _mm256_cvtepu8_epi32(_mm_loadl_epi64(indices.cast()))
        }
        /// Returns all ones in the first `count` lanes. `count` must be at most 8.
        unsafe fn mask_first_lanes(count: usize) -> __m256i {
            static MASKS: [[u32; 8]; 2] = [[u32::MAX; 8], [0; 8]];
            Self::load(MASKS.as_flattened().as_ptr().add(8 - count)).0
        }
        /// [`Vector::store_partitioned`], with its safety contract, given the result of the comparison.
        unsafe fn store_partitioned_by_mask(self, is_high: __m256i, low: *mut u32, high_end: *mut u32) -> usize {
            let is_high = _mm256_movemask_ps(_mm256_castsi256_ps(is_high)) as usize;
            let lanes = Self::load_indices(PARTITION_PERMUTATIONS[is_high % 256].as_ptr());
            let partitioned = Self(_mm256_permutevar8x32_epi32(self.0, lanes));
            partitioned.store(low);
            partitioned.store(high_end.sub(8));
            8 - is_high.count_ones() as usize
        }
        /// Selects from the 16 concatenated lanes of `self` and `other`, by the low 4 bits of each of `lanes`.
        fn permute_two(self, other: Self, lanes: __m256i) -> Self {
            let from_self = Self(_mm256_permutevar8x32_epi32(self.0, lanes));
            let from_other = Self(_mm256_permutevar8x32_epi32(other.0, lanes));
            Self(_mm256_slli_epi32::<28>(lanes)).blend_by_sign(from_self, from_other)
        }
        /// Takes each lane from `if_set` where the sign bit of `self` is set, and otherwise from `if_clear`.
        fn blend_by_sign(self, if_clear: Self, if_set: Self) -> Self {
            let if_clear = _mm256_castsi256_ps(if_clear.0);
            let if_set = _mm256_castsi256_ps(if_set.0);
            Self(_mm256_castps_si256(_mm256_blendv_ps(if_clear, if_set, _mm256_castsi256_ps(self.0))))
        }
        /// [`CellVector::lookup`], with its safety contract, for a table of 16 entries.
        unsafe fn lookup_16(self, table: *const u32) -> Self {
            Self::load(table).permute_two(Self::load(table.add(8)), self.0)
        }
    }
}

impl Vector for U32x8 {
    type Word = u32;
    type Cells = Self;
    type FastMinMax = Self;
    const LANES: usize = 8;
    const USES_PREFIX_CODEC: bool = true;

    binary_methods!(
        min = _mm256_min_epu32,
        max = _mm256_max_epu32,
        and = _mm256_and_si256,
        or = _mm256_or_si256,
        xor = _mm256_xor_si256,
        add = _mm256_add_epi32,
        sub = _mm256_sub_epi32,
        multiply_halves = _mm256_mullo_epi32,
        shift_right = _mm256_srlv_epi32,
        compare_equal = _mm256_cmpeq_epi32,
    );

    intrinsic_methods! {
        unsafe fn splat(word: u64) -> Self { Self(_mm256_set1_epi32(word as i32)) }
        unsafe fn load(source: *const u32) -> Self { Self(_mm256_loadu_si256(source.cast())) }
        unsafe fn store(self, destination: *mut u32) { _mm256_storeu_si256(destination.cast(), self.0) }
        unsafe fn load_partial(self, source: *const u32, count: usize) -> Self {
            let mask = Self::mask_first_lanes(count);
            Self(mask).blend_by_sign(self, Self(_mm256_maskload_epi32(source.cast(), mask)))
        }
        unsafe fn store_partial(self, destination: *mut u32, count: usize) {
            _mm256_maskstore_epi32(destination.cast(), Self::mask_first_lanes(count), self.0)
        }
        // A masked store is microcoded on AMD processors, so this rotates the lanes and stores a whole register.
        unsafe fn store_partial_before(self, end: *mut u32, count: usize) {
            static ROTATIONS: [[u32; 8]; 2] = [[0, 1, 2, 3, 4, 5, 6, 7]; 2];
            let lanes = Self::load(ROTATIONS.as_flattened().as_ptr().add(count));
            Self(_mm256_permutevar8x32_epi32(self.0, lanes.0)).store(end.sub(8))
        }
        unsafe fn store_partitioned(self, words: Self, pivot: Self, low: *mut u32, high_end: *mut u32) -> usize {
            let sign = Self::splat(1 << 31);
            let is_high = words.xor(sign).compare_greater(pivot.xor(sign));
            self.store_partitioned_by_mask(is_high.0, low, high_end)
        }
        fn is_zero(self) -> bool { _mm256_testz_si256(self.0, self.0) != 0 }
        fn broadcast_sign(self) -> Self { Self(_mm256_srai_epi32::<31>(self.0)) }
        fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self {
            Self(shuffle_lanes::<32>(self.0, other.0, indices))
        }
    }

    #[inline(always)]
    fn narrow_pair(self, _next: Self) -> Self {
        self
    }
}

impl CellVector for U32x8 {
    const MAX_PERMUTE_LEN: usize = 32;

    binary_methods!(shift_left = _mm256_sllv_epi32, compare_greater = _mm256_cmpgt_epi32);

    intrinsic_methods! {
        unsafe fn lookup<const LEN: usize>(self, table: *const u32) -> Self {
            match LEN {
                1 => Self::splat((*table).into()),
                // A permute within the 128-bit halves is faster than one across them.
                2..=4 => {
                    let halves = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.cast()));
                    Self(_mm256_castps_si256(_mm256_permutevar_ps(_mm256_castsi256_ps(halves), self.0)))
                }
                5..=8 => Self(_mm256_permutevar8x32_epi32(Self::load(table).0, self.0)),
                16 => self.lookup_16(table),
                32 => {
                    let is_upper_half = Self(_mm256_slli_epi32::<27>(self.0));
                    is_upper_half.blend_by_sign(self.lookup_16(table), self.lookup_16(table.add(16)))
                }
                _ => Self(_mm256_i32gather_epi32::<4>(table.cast(), self.0)),
            }
        }
        unsafe fn store_as_u16(self, destination: *mut u16) {
            let low = _mm256_castsi256_si128(self.0);
            let high = _mm256_extracti128_si256::<1>(self.0);
            _mm_storeu_si128(destination.cast(), _mm_packus_epi32(low, high))
        }
        fn shift_in_sign(self, selector: Self) -> Self {
            self.add(self).add(Self(_mm256_srli_epi32::<31>(selector.0)))
        }
        unsafe fn multiply_by_slopes(self, slopes: Self) -> Self {
            Self(_mm256_cvttps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(self.0), _mm256_castsi256_ps(slopes.0))))
        }
    }
}

impl<const AS_FLOATS: bool> Vector for U64x4<AS_FLOATS> {
    type Word = u64;
    type Cells = U32x8;
    type FastMinMax = U64x4<true>;
    const LANES: usize = 4;
    const USES_PREFIX_CODEC: bool = true;
    const BIAS: u64 = if AS_FLOATS { 0 } else { 1 << 63 };
    // Subnormals are excluded, because the denormals-are-zero mode compares them as zero.
    const COMPARABLE_RANGE: Bounds = if AS_FLOATS {
        Bounds { min: f64::MIN_POSITIVE.to_bits(), max: f64::MAX.to_bits() }
    } else {
        Bounds::FULL
    };

    binary_methods!(
        and = _mm256_and_si256,
        or = _mm256_or_si256,
        xor = _mm256_xor_si256,
        add = _mm256_add_epi64,
        sub = _mm256_sub_epi64,
        multiply_halves = _mm256_mullo_epi32,
        shift_right = _mm256_srlv_epi64,
        compare_equal = _mm256_cmpeq_epi64,
    );

    intrinsic_methods! {
        unsafe fn splat(word: u64) -> Self { Self(_mm256_set1_epi64x(word as i64)) }
        unsafe fn load(source: *const u64) -> Self { Self(_mm256_loadu_si256(source.cast())) }
        unsafe fn store(self, destination: *mut u64) { _mm256_storeu_si256(destination.cast(), self.0) }
        unsafe fn load_partial(self, source: *const u64, count: usize) -> Self {
            Self(U32x8(self.0).load_partial(source.cast(), 2 * count).0)
        }
        unsafe fn store_partial(self, destination: *mut u64, count: usize) {
            U32x8(self.0).store_partial(destination.cast(), 2 * count)
        }
        unsafe fn store_partial_before(self, end: *mut u64, count: usize) {
            U32x8(self.0).store_partial_before(end.cast(), 2 * count)
        }
        unsafe fn store_partitioned(self, words: Self, pivot: Self, low: *mut u64, high_end: *mut u64) -> usize {
            let is_high = _mm256_cmpgt_epi64(words.0, pivot.0);
            U32x8(self.0).store_partitioned_by_mask(is_high, low.cast(), high_end.cast()) / 2
        }
        fn is_zero(self) -> bool { _mm256_testz_si256(self.0, self.0) != 0 }
        fn broadcast_sign(self) -> Self { Self(_mm256_cmpgt_epi64(_mm256_setzero_si256(), self.0)) }
        fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self {
            Self(shuffle_lanes::<64>(self.0, other.0, indices))
        }
        fn min(self, other: Self) -> Self { Self(select_extreme::<false, AS_FLOATS>(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(select_extreme::<true, AS_FLOATS>(self.0, other.0)) }
    }

    #[inline(always)]
    fn narrow_pair(self, next: Self) -> U32x8 {
        U32x8(self.0).shuffle(U32x8(next.0), shuffle_indices!(|lane| 2 * lane))
    }
}
