//! The CPU sorts that cdfsort's runner compares it with, behind an interface with no type parameters.
//!
//! `std`, `rayon` and `rdst` are generic, so each key type and direction costs seconds of compile time. This crate
//! compiles each distinct sort once, and is not rebuilt when the runner changes.

#[cfg(feature = "vqsort")]
mod vqsort;

use bytemuck::{Pod, cast_slice_mut};
use cdfsort_model::{KeyType, Order};
use half::f16;
use rayon::prelude::*;
use rdst::{RadixKey, RadixSort as _};
use std::cmp::Ordering;
use voracious_radix_sort::{RadixSort as _, Radixable};

/// The keys that one parallel task of a reversal swaps.
const REVERSAL_CHUNK_LEN: usize = 1 << 16;

/// A sort from another library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// `slice::sort_unstable`.
    Std,
    /// rayon's `par_sort_unstable_by`.
    Rayon,
    /// The `voracious_radix_sort` crate.
    Voracious,
    /// The `rdst` crate.
    Rdst,
    /// Highway's vectorised quicksort.
    #[cfg(feature = "vqsort")]
    Vqsort,
}

impl Peer {
    /// Whether it uses one thread, whatever the size of the pool.
    pub fn is_single_threaded(self) -> bool {
        !matches!(self, Self::Rayon | Self::Voracious | Self::Rdst)
    }

    /// The bits that the caller flips in every key before and after [`Self::sort_keys`], outside the timed region.
    ///
    /// The mask lets a descending comparison sort share the code of the ascending one, with the same comparisons.
    /// It lets rdst share its unsigned code for signed keys, with the same digits and one XOR less for each.
    pub fn get_key_mask(self, key: KeyType, order: Order) -> u64 {
        let sign_bit = 1 << (key.bits() - 1);
        match (self, order) {
            // Negation reverses `total_cmp`, and the complement reverses the order of integers.
            (Self::Std | Self::Rayon, Order::Descending) if key.is_float() => sign_bit,
            (Self::Std | Self::Rayon, Order::Descending) => sign_bit | (sign_bit - 1),
            (Self::Rdst, _) if key.is_signed_integer() => sign_bit,
            _ => 0,
        }
    }

    /// Sorts `keys`, which are masked by [`Self::get_key_mask`], on the current thread pool.
    ///
    /// # Panics
    /// If `keys` is not aligned for `key`, or the peer has no sort for `key`.
    pub fn sort_keys(self, key: KeyType, order: Order, keys: &mut [u8]) {
        match (self, key) {
            #[cfg(feature = "vqsort")]
            (Self::Vqsort, _) => vqsort::sort_keys(key, order, keys),
            // `total_cmp` is the same function of the bits for both 16-bit floats.
            (Self::Std | Self::Rayon, KeyType::F16 | KeyType::Bf16) => {
                self.sort_by_comparison(cast_slice_mut(keys), f16::total_cmp);
            }
            (_, KeyType::F16 | KeyType::Bf16) => panic!("{self:?} has no {key} sort"),
            (Self::Rdst, KeyType::I8) => sort_with_rdst::<u8>(cast_slice_mut(keys), order),
            (Self::Rdst, KeyType::I16) => sort_with_rdst::<u16>(cast_slice_mut(keys), order),
            (Self::Rdst, KeyType::I32) => sort_with_rdst::<u32>(cast_slice_mut(keys), order),
            (Self::Rdst, KeyType::I64) => sort_with_rdst::<u64>(cast_slice_mut(keys), order),
            (_, KeyType::I8) => self.sort_without_rdst(cast_slice_mut(keys), order, i8::cmp),
            (_, KeyType::I16) => self.sort_without_rdst(cast_slice_mut(keys), order, i16::cmp),
            (_, KeyType::I32) => self.sort_without_rdst(cast_slice_mut(keys), order, i32::cmp),
            (_, KeyType::I64) => self.sort_without_rdst(cast_slice_mut(keys), order, i64::cmp),
            (_, KeyType::U8) => self.sort_slice(cast_slice_mut(keys), order, u8::cmp),
            (_, KeyType::U16) => self.sort_slice(cast_slice_mut(keys), order, u16::cmp),
            (_, KeyType::U32) => self.sort_slice(cast_slice_mut(keys), order, u32::cmp),
            (_, KeyType::U64) => self.sort_slice(cast_slice_mut(keys), order, u64::cmp),
            (_, KeyType::F32) => self.sort_slice(cast_slice_mut(keys), order, f32::total_cmp),
            (_, KeyType::F64) => self.sort_slice(cast_slice_mut(keys), order, f64::total_cmp),
        }
    }

    /// Sorts `records` in ascending order, on the current thread pool.
    pub fn sort_u128(self, records: &mut [u128]) {
        match self {
            #[cfg(feature = "vqsort")]
            Self::Vqsort => vqsort_rs::sort(records),
            _ => self.sort_slice(records, Order::Ascending, u128::cmp),
        }
    }

    fn sort_slice<T: VoraciousKey + RadixKey>(
        self,
        keys: &mut [T],
        order: Order,
        compare: impl Fn(&T, &T) -> Ordering + Sync,
    ) {
        match self {
            Self::Rdst => sort_with_rdst(keys, order),
            _ => self.sort_without_rdst(keys, order, compare),
        }
    }

    /// Separate from [`Self::sort_slice`], so that rdst is not compiled for signed types.
    fn sort_without_rdst<T: VoraciousKey>(
        self,
        keys: &mut [T],
        order: Order,
        compare: impl Fn(&T, &T) -> Ordering + Sync,
    ) {
        match self {
            Self::Voracious => sort_with_voracious(keys, order),
            _ => self.sort_by_comparison(keys, compare),
        }
    }

    /// Always ascending: the key mask has applied the direction.
    fn sort_by_comparison<T: Send>(self, keys: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
        match self {
            Self::Rayon => keys.par_sort_unstable_by(compare),
            _ => keys.sort_unstable_by(compare),
        }
    }
}

/// A type that voracious sorts as its own key.
trait VoraciousKey: Pod + Send + Sync + voracious_radix_sort::RadixKey + Radixable<Self> {}
impl<T: Pod + Send + Sync + voracious_radix_sort::RadixKey + Radixable<T>> VoraciousKey for T {}

fn sort_with_voracious<T: VoraciousKey>(keys: &mut [T], order: Order) {
    match rayon::current_num_threads() {
        1 => keys.voracious_sort(),
        thread_count => keys.voracious_mt_sort(thread_count),
    }
    reverse_if_descending(keys, order);
}

fn sort_with_rdst<T: RadixKey + Copy + Send + Sync>(keys: &mut [T], order: Order) {
    match rayon::current_num_threads() {
        1 => keys.radix_sort_builder().with_parallel(false).with_single_threaded_tuner().sort(),
        _ => keys.radix_sort_unstable(),
    }
    reverse_if_descending(keys, order);
}

/// Neither radix sort has a descending form.
fn reverse_if_descending<T: Send>(keys: &mut [T], order: Order) {
    if order == Order::Descending {
        let (front, back) = keys.split_at_mut(keys.len() / 2);
        let chunk_pairs =
            front.par_chunks_mut(REVERSAL_CHUNK_LEN).zip(back.par_rchunks_mut(REVERSAL_CHUNK_LEN));
        chunk_pairs.for_each(|(front, back)| {
            front.iter_mut().zip(back.iter_mut().rev()).for_each(|(a, b)| std::mem::swap(a, b));
        });
    }
}
