//! AVX-512 vectors.

use super::avx2::PARTITION_PERMUTATIONS;
use super::macros::{binary_methods, intrinsic_methods};
use super::traits::{CellVector, ShuffleIndices, Vector, shuffle_indices};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub(crate) struct U32x16(__m512i);

#[derive(Clone, Copy)]
pub(crate) struct U64x8(__m512i);

/// Returns the mask of the first `count` lanes, for `count <= 16`.
#[inline(always)]
fn mask_first_lanes(count: usize) -> u16 {
    ((1u32 << count) - 1) as u16
}

/// [`Vector::shuffle`] for lanes of `LANE_BITS` bits. As with AVX2, its own target feature shortens the build.
#[inline]
#[target_feature(enable = "avx512f")]
fn shuffle_lanes<const LANE_BITS: u32>(first: __m512i, second: __m512i, indices: &ShuffleIndices) -> __m512i {
    // SAFETY: both types are 16 plain bytes. The debug assertions of a load would prevent inlining.
    let indices = unsafe { std::mem::transmute::<ShuffleIndices, __m128i>(*indices) };
    if LANE_BITS == 32 {
        _mm512_permutex2var_epi32(first, _mm512_cvtepu8_epi32(indices), second)
    } else {
        _mm512_permutex2var_epi64(first, _mm512_cvtepu8_epi64(indices), second)
    }
}

impl Vector for U32x16 {
    type Word = u32;
    type Cells = Self;
    type FastMinMax = Self;
    const LANES: usize = 16;

    binary_methods!(
        min = _mm512_min_epu32,
        max = _mm512_max_epu32,
        and = _mm512_and_si512,
        or = _mm512_or_si512,
        xor = _mm512_xor_si512,
        add = _mm512_add_epi32,
        sub = _mm512_sub_epi32,
        multiply_halves = _mm512_mullo_epi32,
        shift_right = _mm512_srlv_epi32,
    );

    intrinsic_methods! {
        unsafe fn splat(word: u64) -> Self { Self(_mm512_set1_epi32(word as i32)) }
        unsafe fn load(source: *const u32) -> Self { Self(_mm512_loadu_si512(source.cast())) }
        unsafe fn store(self, destination: *mut u32) { _mm512_storeu_si512(destination.cast(), self.0) }
        unsafe fn load_partial(self, source: *const u32, count: usize) -> Self {
            Self(_mm512_mask_loadu_epi32(self.0, mask_first_lanes(count), source.cast()))
        }
        unsafe fn store_partial(self, destination: *mut u32, count: usize) {
            _mm512_mask_storeu_epi32(destination.cast(), mask_first_lanes(count), self.0)
        }
        // A compressing store is microcoded on Zen 4, so this compresses in registers.
        unsafe fn store_partitioned(self, words: Self, pivot: Self, low: *mut u32, high_end: *mut u32) -> usize {
            let is_low = _mm512_cmple_epu32_mask(words.0, pivot.0);
            let low_count = is_low.count_ones() as usize;
            Self(_mm512_maskz_compress_epi32(is_low, self.0)).store(low);
            let high_count = 16 - low_count;
            Self(_mm512_maskz_compress_epi32(!is_low, self.0)).store_partial(high_end.sub(high_count), high_count);
            low_count
        }
        fn compare_equal(self, other: Self) -> Self {
            Self(_mm512_movm_epi32(_mm512_cmpeq_epi32_mask(self.0, other.0)))
        }
        fn is_zero(self) -> bool { _mm512_test_epi32_mask(self.0, self.0) == 0 }
        fn broadcast_sign(self) -> Self { Self(_mm512_srai_epi32::<31>(self.0)) }
        fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self {
            Self(shuffle_lanes::<32>(self.0, other.0, indices))
        }
    }

    #[inline(always)]
    fn narrow_pair(self, _next: Self) -> Self {
        self
    }
}

// Each `lookup_N` is `lookup` for a table of N entries, and has its safety contract.
impl U32x16 {
    intrinsic_methods! {
        unsafe fn lookup_32(self, table: *const u32) -> Self {
            Self(_mm512_permutex2var_epi32(Self::load(table).0, self.0, Self::load(table.add(16)).0))
        }
        unsafe fn lookup_64(self, table: *const u32) -> Self {
            self.blend_by_bit(32, self.lookup_32(table), self.lookup_32(table.add(32)))
        }
        unsafe fn lookup_128(self, table: *const u32) -> Self {
            self.blend_by_bit(64, self.lookup_64(table), self.lookup_64(table.add(64)))
        }
        /// Takes each lane from `if_set` where that lane of `self` has `bit` set, and otherwise from `if_clear`.
        fn blend_by_bit(self, bit: i32, if_clear: Self, if_set: Self) -> Self {
            let is_set = _mm512_test_epi32_mask(self.0, _mm512_set1_epi32(bit));
            Self(_mm512_mask_blend_epi32(is_set, if_clear.0, if_set.0))
        }
    }
}

impl CellVector for U32x16 {
    const MAX_PERMUTE_LEN: usize = 256;

    binary_methods!(shift_left = _mm512_sllv_epi32);

    intrinsic_methods! {
        // Permutes and blends are faster than a gather for up to 256 entries.
        unsafe fn lookup<const LEN: usize>(self, table: *const u32) -> Self {
            match LEN {
                ..=16 => Self(_mm512_permutexvar_epi32(self.0, Self::load(table).0)),
                32 => self.lookup_32(table),
                64 => self.lookup_64(table),
                128 => self.lookup_128(table),
                256 => self.blend_by_bit(128, self.lookup_128(table), self.lookup_128(table.add(128))),
                _ => Self(_mm512_i32gather_epi32::<4>(self.0, table.cast())),
            }
        }
        unsafe fn store_as_u16(self, destination: *mut u16) {
            _mm256_storeu_si256(destination.cast(), _mm512_cvtepi32_epi16(self.0))
        }
        fn shift_in_sign(self, selector: Self) -> Self {
            // Computes `self | (selector & sign_bit)`, and rotates it left by one bit.
            let combined = _mm512_ternarylogic_epi32::<0xf8>(self.0, selector.0, _mm512_set1_epi32(i32::MIN));
            Self(_mm512_rol_epi32::<1>(combined))
        }
        fn compare_greater(self, other: Self) -> Self {
            Self(_mm512_movm_epi32(_mm512_cmpgt_epi32_mask(self.0, other.0)))
        }
        unsafe fn multiply_by_slopes(self, slopes: Self) -> Self {
            Self(_mm512_cvttps_epi32(_mm512_mul_ps(_mm512_cvtepi32_ps(self.0), _mm512_castsi512_ps(slopes.0))))
        }
    }
}

impl Vector for U64x8 {
    type Word = u64;
    type Cells = U32x16;
    type FastMinMax = Self;
    const LANES: usize = 8;

    binary_methods!(
        min = _mm512_min_epu64,
        max = _mm512_max_epu64,
        and = _mm512_and_si512,
        or = _mm512_or_si512,
        xor = _mm512_xor_si512,
        add = _mm512_add_epi64,
        sub = _mm512_sub_epi64,
        multiply_halves = _mm512_mullo_epi32,
        shift_right = _mm512_srlv_epi64,
    );

    intrinsic_methods! {
        unsafe fn splat(word: u64) -> Self { Self(_mm512_set1_epi64(word as i64)) }
        unsafe fn load(source: *const u64) -> Self { Self(_mm512_loadu_si512(source.cast())) }
        unsafe fn store(self, destination: *mut u64) { _mm512_storeu_si512(destination.cast(), self.0) }
        unsafe fn load_partial(self, source: *const u64, count: usize) -> Self {
            Self(_mm512_mask_loadu_epi64(self.0, mask_first_lanes(count) as u8, source.cast()))
        }
        unsafe fn store_partial(self, destination: *mut u64, count: usize) {
            _mm512_mask_storeu_epi64(destination.cast(), mask_first_lanes(count) as u8, self.0)
        }
        unsafe fn store_partitioned(self, words: Self, pivot: Self, low: *mut u64, high_end: *mut u64) -> usize {
            let is_high = _mm512_cmpgt_epu64_mask(words.0, pivot.0);
            let lanes = _mm_loadl_epi64(PARTITION_PERMUTATIONS[usize::from(is_high)].as_ptr().cast());
            let partitioned = Self(_mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(lanes), self.0));
            partitioned.store(low);
            partitioned.store(high_end.sub(8));
            is_high.count_zeros() as usize
        }
        fn compare_equal(self, other: Self) -> Self {
            Self(_mm512_movm_epi64(_mm512_cmpeq_epi64_mask(self.0, other.0)))
        }
        fn is_zero(self) -> bool { _mm512_test_epi64_mask(self.0, self.0) == 0 }
        fn broadcast_sign(self) -> Self { Self(_mm512_srai_epi64::<63>(self.0)) }
        fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self {
            Self(shuffle_lanes::<64>(self.0, other.0, indices))
        }
    }

    #[inline(always)]
    fn narrow_pair(self, next: Self) -> U32x16 {
        U32x16(self.0).shuffle(U32x16(next.0), shuffle_indices!(|lane| 2 * lane))
    }
}
