//! Single-pass kernels: key range, sorted prefix and run-length fill.

use crate::prefetch::{CACHE_LINE_BYTES, prefetch_ahead};
use crate::vector::{Bounds, Vector, VectorCodec, WindowCodec, is_xor_only, shuffle_indices};
use cdfsort_model::{Codec, Key};

/// Reduces the lanes of the variable `$vector` with the binary method `$method`, in butterfly steps.
macro_rules! reduce_lanes {
    ($vector:ident, $method:ident) => {
        reduce_lanes!($vector, $method, 8 4 2 1)
    };
    ($vector:ident, $method:ident, $($distance:literal)*) => {{
        $(if $distance < V::LANES {
            $vector = $vector.$method($vector.shuffle($vector, shuffle_indices!(|lane| lane ^ $distance)));
        })*
        $vector.to_array()[0].to_word()
    }};
}

/// The exact range of a non-empty set of encoded keys.
#[derive(Clone, Copy)]
pub(crate) struct KeyRange {
    pub min: u64,
    pub max: u64,
    /// A mask whose lowest set bit is the lowest bit in which any two of the keys differ.
    pub differing_bits: u64,
}

impl KeyRange {
    pub fn to_bounds(self) -> Bounds {
        Bounds { min: self.min, max: self.max }
    }

    pub fn union(self, other: Self) -> Self {
        let differing_bits = self.differing_bits | other.differing_bits | (self.min ^ other.min);
        Self { min: self.min.min(other.min), max: self.max.max(other.max), differing_bits }
    }
}

/// Returns the range of the encoded `keys`, and panics if there are none.
///
/// # Safety
/// The processor supports the instruction set of `V`.
#[inline(always)]
pub(super) unsafe fn compute_range<V: Vector>(keys: &[V::Word], codec: &Codec) -> KeyRange {
    let remainder = keys.chunks_exact(V::LANES).remainder();
    // SAFETY: each chunk is one or two whole registers, and the load of `remainder` is masked to its length.
    unsafe {
        let codec = VectorCodec::<V>::new(codec);
        let first_key = V::splat(keys[0].to_word());
        let first_word = codec.encode(first_key);
        let remainder_words = codec.encode(first_key.load_partial(remainder.as_ptr(), remainder.len()));
        let mut minima = remainder_words;
        let mut maxima = remainder_words;
        let mut differing_bits = remainder_words.xor(first_word);
        // Registers are combined in pairs, which halves the chains through `minima` and `maxima`. If their number is
        // odd, the last one is paired with itself.
        for chunk in keys[..keys.len() - remainder.len()].chunks(2 * V::LANES) {
            prefetch_ahead(chunk.as_ptr());
            let first = codec.encode(V::load(chunk.as_ptr()));
            let second = codec.encode(V::load(chunk.as_ptr().add(chunk.len() - V::LANES)));
            minima = minima.min(first.min(second));
            maxima = maxima.max(first.max(second));
            differing_bits = differing_bits.or(first.xor(first_word).or(second.xor(first_word)));
        }
        KeyRange {
            min: reduce_lanes!(minima, min) ^ V::BIAS,
            max: reduce_lanes!(maxima, max) ^ V::BIAS,
            differing_bits: reduce_lanes!(differing_bits, or),
        }
    }
}

/// Writes `run_lens[i]` copies of the key that encodes to `first_word + i * step`, for each `i` in turn, and stops
/// at the end of `keys`.
///
/// # Safety
/// The processor supports the instruction set of `V`.
#[inline(always)]
pub(super) unsafe fn fill_runs<V: Vector>(
    keys: &mut [V::Word],
    run_lens: &[u32],
    first_word: u64,
    step: u64,
    codec: &Codec,
) {
    // SAFETY: `index <= keys.len()` throughout, because the function returns at a run that reaches the end. A whole
    // register is stored only if it fits; otherwise the store is masked to the remaining keys.
    unsafe {
        let codec = VectorCodec::<V>::new(codec);
        let step = V::splat(step);
        let mut word = codec.splat_word(first_word);
        let mut index = 0;
        // Every run stores enough registers for a typical one, even if it is empty, which makes the loop predictable.
        // Later runs overwrite the excess.
        let min_stored_len = (keys.len() * 3 / (2 * run_lens.len() + 1)).min(4 * V::LANES);
        for &run_len in run_lens {
            let key = codec.decode(word);
            let run_end = index + run_len as usize;
            let stored_end = run_end.max(index + min_stored_len);
            loop {
                if index + V::LANES > keys.len() {
                    let remaining_len = keys.len() - index;
                    key.store_partial(keys.as_mut_ptr().add(index), remaining_len);
                    if run_end >= keys.len() {
                        return;
                    }
                    break;
                }
                key.store(keys.as_mut_ptr().add(index));
                index += V::LANES;
                if index >= stored_end {
                    break;
                }
            }
            word = word.add(step);
            index = run_end;
        }
    }
}

/// Returns the length of the longest prefix of `keys` whose encodings are non-decreasing.
///
/// # Safety
/// The processor supports the instruction set of `V`.
#[inline(always)]
pub(super) unsafe fn find_sorted_len<V: Vector>(keys: &[V::Word], codec: &Codec) -> usize {
    let Some(first_key) = keys.first() else { return 0 };
    // `keys[..=last]` is sorted.
    let mut last = 0;
    // SAFETY: a step of `$rows` registers reads the indices `last..=last + $rows * V::LANES`, which its loop
    // condition keeps within `keys`. The other loads follow a test for one register and one more key.
    unsafe {
        let vector_codec = VectorCodec::<V>::new(codec);
        let first_key = V::splat(first_key.to_word());
        // Advances `last` while `$violations` is zero for each of `$rows` registers at `$address`.
        macro_rules! advance {
            ($rows:literal, $prefetches:expr, |$address:ident| $violations:expr) => {
                while last + $rows * V::LANES < keys.len() {
                    let mut violations = V::splat(0);
                    for row in 0..$rows {
                        let $address = keys.as_ptr().add(last + row * V::LANES);
                        if $prefetches && (row * size_of::<V>()).is_multiple_of(CACHE_LINE_BYTES) {
                            prefetch_ahead($address);
                        }
                        violations = violations.or($violations);
                    }
                    if !violations.is_zero() {
                        break;
                    }
                    last += $rows * V::LANES;
                }
            };
        }
        macro_rules! find_descents {
            ($encode:ident, $address:ident) => {{
                let successors = vector_codec.$encode(V::load($address.add(1)));
                vector_codec.$encode(V::load($address)).max(successors).xor(successors)
            }};
        }
        // Leading copies of one key need no encoding.
        if keys.len() > V::LANES && V::load(keys.as_ptr()).xor(first_key).is_zero() {
            // Loads that cross cache lines would halve the speed.
            last = keys[1..].as_ptr().align_offset(size_of::<V>()).min(V::LANES - 1);
            advance!(8, false, |address| V::load(address.add(1)).xor(first_key));
        }
        if is_xor_only(codec) {
            advance!(4, true, |address| find_descents!(encode_by_xor, address));
        } else {
            advance!(4, true, |address| find_descents!(encode, address));
        }
        advance!(1, false, |address| find_descents!(encode, address));
        // The last register overlaps the keys before it.
        if keys.len() > V::LANES && last + V::LANES >= keys.len() {
            let address = keys.as_ptr().add(keys.len() - 1 - V::LANES);
            if find_descents!(encode, address).is_zero() {
                return keys.len();
            }
        }
    }
    while last + 1 < keys.len()
        && codec.encode(keys[last].to_word()) <= codec.encode(keys[last + 1].to_word())
    {
        last += 1;
    }
    last + 1
}
