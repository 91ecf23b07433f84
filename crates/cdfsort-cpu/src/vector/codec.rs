//! Order-preserving key encodings on vectors.

use super::traits::Vector;
use cdfsort_model::{Codec, Key};

/// An encoding under which a sorting network can sort a window.
pub(crate) trait WindowCodec<V>: Copy {
    fn encode(self, keys: V) -> V;
    fn decode(self, words: V) -> V;
    /// Returns the key that sorts last, in every lane.
    fn get_max_key(self) -> V;
    /// Whether `encode` preserves the order of all keys in `rows`.
    fn can_encode<const ROWS: usize>(self, rows: &[V; ROWS]) -> bool;
}

/// Whether `codec` is a single XOR, as it is for integer keys.
#[inline(always)]
pub(crate) fn is_xor_only(codec: &Codec) -> bool {
    codec.negative_flip() | codec.offset() == 0
}

/// A [`Codec`] with its constants broadcast to vectors. Its words are XORed with [`Vector::BIAS`].
#[derive(Clone, Copy)]
pub(crate) struct VectorCodec<V> {
    negative_flip: V,
    flip: V,
    offset: V,
}

impl<V: Vector> VectorCodec<V> {
    /// # Safety
    /// The processor supports the instruction set of `V`.
    #[inline(always)]
    pub unsafe fn new(codec: &Codec) -> Self {
        // SAFETY: the caller guarantees the instruction set.
        unsafe { Self::with_translation(codec, 0) }
    }

    /// Returns a codec that adds `translation` to the words of `codec`, wrapping.
    ///
    /// # Safety
    /// The processor supports the instruction set of `V`.
    #[inline(always)]
    pub unsafe fn with_translation(codec: &Codec, translation: u64) -> Self {
        // SAFETY: the caller guarantees the instruction set.
        unsafe {
            Self {
                negative_flip: V::splat(codec.negative_flip()),
                flip: V::splat(codec.flip()),
                offset: V::splat(codec.offset().wrapping_add(translation) ^ V::BIAS),
            }
        }
    }

    /// Broadcasts an encoded `word`, with the bias applied.
    #[inline(always)]
    pub fn splat_word(self, word: u64) -> V {
        // SAFETY: `self` holds vectors, which proves that the processor supports their instruction set.
        unsafe { V::splat(word ^ V::BIAS) }
    }

    /// A cheaper `encode`, for a codec that [`is_xor_only`] and has no translation. `offset` is then the bias.
    #[inline(always)]
    pub fn encode_by_xor(self, keys: V) -> V {
        keys.xor(self.flip.xor(self.offset))
    }

    #[inline(always)]
    fn flip_if_negative(self, bits: V) -> V {
        bits.xor(bits.broadcast_sign().and(self.negative_flip))
    }
}

impl<V: Vector> WindowCodec<V> for VectorCodec<V> {
    #[inline(always)]
    fn encode(self, keys: V) -> V {
        self.flip_if_negative(keys).xor(self.flip).add(self.offset)
    }

    #[inline(always)]
    fn decode(self, words: V) -> V {
        self.flip_if_negative(words.sub(self.offset).xor(self.flip))
    }

    #[inline(always)]
    fn get_max_key(self) -> V {
        self.decode(self.splat_word(V::COMPARABLE_RANGE.max))
    }

    #[inline(always)]
    fn can_encode<const ROWS: usize>(self, _rows: &[V; ROWS]) -> bool {
        true
    }
}

/// An encoding for keys with the same three high bits, which nearly every leaf has. It is a single XOR, which also
/// sets that prefix to `010`. Interpreted as floats, such words are positive, normal and finite.
/// Integer keys need no common prefix if the vector orders all words.
#[derive(Clone, Copy)]
pub(crate) struct PrefixCodec<V> {
    /// The XOR mask that both encodes and decodes.
    flip: V,
    /// The key with this prefix that sorts last.
    max_key: V,
    /// `None` if every key can be encoded.
    prefix_mask: Option<V>,
}

impl<V: Vector> PrefixCodec<V> {
    /// Returns the encoding for keys with the prefix of `key`. Returns `None` if `other_key` has another prefix, or if
    /// the offset of `codec` wraps some keys with this prefix to the other end of the order.
    ///
    /// # Safety
    /// The processor supports the instruction set of `V`.
    #[inline(always)]
    pub unsafe fn from_keys(key: u64, other_key: u64, codec: &Codec) -> Option<Self> {
        let key_bits = V::Word::TYPE.bits();
        let max_word = u64::MAX >> (u64::BITS - key_bits);
        if const { V::COMPARABLE_RANGE.width() == u64::MAX } && is_xor_only(codec) {
            // SAFETY: the caller guarantees the instruction set.
            return Some(unsafe {
                Self {
                    flip: V::splat(codec.flip() ^ V::BIAS),
                    max_key: V::splat(!codec.flip()),
                    prefix_mask: None,
                }
            });
        }
        let suffix_mask = max_word >> 3;
        let encoded_prefix = 0b010 << (key_bits - 3);
        // All keys have the sign of `key`, so both XOR masks of `codec` combine into one.
        let sign_mask = (key >> (key_bits - 1)).wrapping_neg();
        let flip = codec.flip() ^ (sign_mask & codec.negative_flip());
        let flipped_prefix = (key ^ flip) & !suffix_mask;
        let wraps_around = flipped_prefix.wrapping_add(codec.offset()) & max_word > max_word - suffix_mask;
        // SAFETY: the caller guarantees the instruction set.
        unsafe {
            (!wraps_around && key ^ other_key <= suffix_mask).then_some(Self {
                flip: V::splat(flip ^ flipped_prefix ^ encoded_prefix),
                max_key: V::splat(flip ^ flipped_prefix ^ suffix_mask),
                prefix_mask: Some(V::splat(!suffix_mask)),
            })
        }
    }
}

impl<V: Vector> WindowCodec<V> for PrefixCodec<V> {
    #[inline(always)]
    fn encode(self, keys: V) -> V {
        keys.xor(self.flip)
    }

    #[inline(always)]
    fn decode(self, words: V) -> V {
        words.xor(self.flip)
    }

    #[inline(always)]
    fn get_max_key(self) -> V {
        self.max_key
    }

    #[inline(always)]
    fn can_encode<const ROWS: usize>(self, rows: &[V; ROWS]) -> bool {
        let Some(prefix_mask) = self.prefix_mask else { return true };
        let mut differing_bits = rows[0].xor(self.max_key);
        for row in &rows[1..] {
            differing_bits = differing_bits.or(row.xor(self.max_key));
        }
        differing_bits.and(prefix_mask).is_zero()
    }
}
