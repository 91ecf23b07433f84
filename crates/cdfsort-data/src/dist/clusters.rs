//! The `clusters` distribution, which is clustered at every scale.
//!
//! A key is a path down a binary trie. Each trie node has a pseudo-random preferred bit, which the key takes with
//! probability `bias`. The generator first draws the flip mask: the bits at which the key differs from the
//! preferred bit. The flip mask's prefix identifies a trie node just as the key's prefix does, so preferred bits
//! can be hashed from the mask. That removes the dependency between bits, and one hash and one table lookup then
//! produce eight of them.

use crate::random::{PortableRng, hash_u64};
use rand::{Rng, RngExt};

/// The number of random 8-level subtries that a hash selects from. Their tables together fit in the L1 cache.
const SUBTRIE_COUNT: usize = 64;

pub(super) struct ClusterSampler {
    key_bits: u32,
    /// The probability that a bit differs from the preferred bit, as a 64-bit fixed-point fraction.
    flip_probability: u64,
    /// The hash salt for each byte of the key.
    salts: [u64; 8],
    /// `preferred_bytes[subtrie][flip_byte]` holds the eight preferred bits along that path through the subtrie.
    preferred_bytes: Box<[[u8; 256]; SUBTRIE_COUNT]>,
}

impl ClusterSampler {
    pub(super) fn new(bias: f64, key_bits: u32, rng: &mut PortableRng) -> Self {
        let preferred_bytes = Box::new(std::array::from_fn(|_| generate_subtrie(rng)));
        let flip_probability = ((1.0 - bias) * u64::MAX as f64) as u64;
        Self { key_bits, flip_probability, salts: rng.random(), preferred_bytes }
    }

    #[inline]
    pub(super) fn draw_key(&self, rng: &mut PortableRng) -> u64 {
        let flip_mask = self.draw_flip_mask(rng);
        (0..self.key_bits as usize / 8).fold(flip_mask, |key, byte_index| {
            let path = flip_mask >> (8 * byte_index);
            let prefix_hash = hash_u64((path >> 8) ^ self.salts[byte_index]);
            let subtrie = &self.preferred_bytes[prefix_hash as usize % SUBTRIE_COUNT];
            // The hash's top byte makes prefixes that share a subtrie differ.
            let preferred_byte = subtrie[path as usize % 256] ^ (prefix_hash >> 56) as u8;
            key ^ (u64::from(preferred_byte) << (8 * byte_index))
        })
    }

    /// Returns a mask in which each of the low `key_bits` bits is set with probability `flip_probability`.
    ///
    /// It is a bit-sliced comparison of one uniform number per mask bit with that probability, from the most
    /// significant binary digit down. Each digit decides half of the undecided bits.
    #[inline]
    fn draw_flip_mask(&self, rng: &mut PortableRng) -> u64 {
        let mut flip_mask = 0;
        let mut undecided_mask = u64::MAX >> (64 - self.key_bits);
        let mut remaining_digits = self.flip_probability;
        while undecided_mask != 0 {
            // Nine digits usually decide every bit, which keeps the outer loop's branch predictable.
            for _ in 0..9 {
                let decided_mask = undecided_mask & rng.next_u64();
                flip_mask |= decided_mask & (remaining_digits >> 63).wrapping_neg();
                undecided_mask ^= decided_mask;
                remaining_digits <<= 1;
            }
        }
        flip_mask
    }
}

/// Draws a preferred bit for each node of an 8-level trie, and returns those along the path of each flip byte.
fn generate_subtrie(rng: &mut PortableRng) -> [u8; 256] {
    // The nodes are in heap order, with the root at index 1.
    let preferred_bits: [bool; 256] = std::array::from_fn(|_| rng.random());
    std::array::from_fn(|flip_byte| {
        let leaf_index = 256 | flip_byte;
        (0..8).map(|bit| u8::from(preferred_bits[leaf_index >> (bit + 1)]) << bit).sum()
    })
}
