//! The two-way split of a leaf by a pivot.

use crate::vector::{Vector, VectorCodec, WindowCodec, is_xor_only};
use cdfsort_model::Codec;

/// Each register is loaded this many steps early. A processor that does not speculate past stores would otherwise delay
/// each load until the previous comparison had given the stores their addresses.
const LOOKAHEAD: usize = 4;

/// Copies the keys that encode to at most `pivot` to the front of `destination`, and the others to its back. Returns
/// the number of the former.
///
/// # Safety
/// The processor supports the instruction set of `V`. The slices have the same length, at least `2 * V::LANES`.
/// `codec` has the width of `V::Word`, so that `encode(decode(0)) == 0`.
#[inline(always)]
pub(super) unsafe fn split_by_pivot<V: Vector>(
    source: &[V::Word],
    destination: &mut [V::Word],
    pivot: u64,
    codec: &Codec,
) -> usize {
    let chunks = source.chunks_exact(V::LANES);
    let remainder = chunks.remainder();
    // SAFETY: `store_partitioned` needs the registers at both ends of the gap `low..high_end` to be disjoint or
    // identical. `remainder` goes first, while the gap is at least two registers. It advances the pointers by exactly
    // `remainder.len()`, because the padding encodes to 0, so the gap is then one register for each chunk.
    // A register is loaded only while `chunk_count` is positive.
    unsafe {
        let is_xor_only = is_xor_only(codec);
        let codec = VectorCodec::<V>::new(codec);
        let pivot = codec.splat_word(pivot);
        let std::ops::Range { start, end: mut high_end } = destination.as_mut_ptr_range();
        // The padding is the minimum key, so it is stored after the low keys, where it is later overwritten.
        let padding = codec.decode(codec.splat_word(0));
        let keys = padding.load_partial(remainder.as_ptr(), remainder.len());
        let high_count = V::LANES - keys.store_partitioned(codec.encode(keys), pivot, start, high_end);
        let mut low = start.add(remainder.len() - high_count);
        high_end = high_end.sub(high_count);
        let mut next = source.as_ptr();
        let mut chunk_count = chunks.len();
        macro_rules! load_keys {
            () => {{
                next = next.add(V::LANES);
                chunk_count -= 1;
                V::load(next.sub(V::LANES))
            }};
        }
        macro_rules! store_keys {
            ($encode:ident, $keys:expr) => {{
                let keys: V = $keys;
                let high_count = V::LANES - keys.store_partitioned(codec.$encode(keys), pivot, low, high_end);
                low = low.add(V::LANES).sub(high_count);
                high_end = high_end.sub(high_count);
            }};
        }
        macro_rules! split_with_lookahead {
            ($encode:ident) => {{
                let mut rows = [padding; LOOKAHEAD];
                for row in &mut rows {
                    *row = load_keys!();
                }
                while chunk_count >= LOOKAHEAD {
                    for row in &mut rows {
                        store_keys!($encode, std::mem::replace(row, load_keys!()));
                    }
                }
                for keys in rows {
                    store_keys!($encode, keys);
                }
            }};
        }
        if chunk_count >= LOOKAHEAD {
            if is_xor_only { split_with_lookahead!(encode_by_xor) } else { split_with_lookahead!(encode) }
        }
        while chunk_count > 0 {
            store_keys!(encode, load_keys!());
        }
        low.offset_from_unsigned(start)
    }
}
