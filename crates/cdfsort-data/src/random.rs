//! Seeded random number generators and hash functions.

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

/// A generator whose output for a given seed is the same on every platform.
pub(crate) type PortableRng = Xoshiro256PlusPlus;

/// Identifies one of the independent random streams that are derived from a seed.
#[derive(Clone, Copy)]
pub(crate) enum StreamId {
    /// The keys of the block with this index.
    Block(usize),
    /// The parameters that all blocks share, such as a mixture's components.
    Shared,
    /// The indices of keys that are replaced, swapped or shuffled after generation.
    Indices,
}

/// Creates the generator of the stream `stream_id` of `seed`.
pub(crate) fn create_rng(seed: u64, stream_id: StreamId) -> PortableRng {
    let stream_number = match stream_id {
        StreamId::Shared => 0,
        StreamId::Indices => 1,
        StreamId::Block(block_index) => block_index as u64 + 2,
    };
    PortableRng::seed_from_u64(hash_u64(hash_u64(seed) ^ stream_number))
}

/// SplitMix64's increment and its two multipliers. All are odd, so multiplying by one is a bijection.
const SPLITMIX_CONSTANTS: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];

/// A bijective 64-bit hash: one step of SplitMix64.
#[inline]
pub(crate) fn hash_u64(value: u64) -> u64 {
    let [increment, first_multiplier, second_multiplier] = SPLITMIX_CONSTANTS;
    let state = value.wrapping_add(increment);
    let state = (state ^ (state >> 30)).wrapping_mul(first_multiplier);
    let state = (state ^ (state >> 27)).wrapping_mul(second_multiplier);
    state ^ (state >> 31)
}

/// A bijective hash of the low `bit_count` bits of `value` onto `bit_count` bits.
#[inline]
pub(crate) fn hash_low_bits(value: u64, bit_count: u32) -> u64 {
    let mask = u64::MAX >> (64 - bit_count);
    SPLITMIX_CONSTANTS.into_iter().fold(value, |state, multiplier| {
        let product = state.wrapping_mul(multiplier) & mask;
        product ^ (product >> (bit_count / 2))
    })
}
