//! The order-preserving encoding of keys as unsigned integers, called words.

use crate::KeyType;

/// The direction of a sort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Smallest key first.
    #[default]
    Ascending,
    /// Largest key first. Stable sorts still keep equal keys in input order.
    Descending,
}

/// The ordering of signed zeros and NaNs. It has no effect on integer keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FloatOrder {
    /// The order of `total_cmp`: negative NaNs, -inf, ..., -0, +0, ..., +inf, positive NaNs.
    #[default]
    Total,
    /// NumPy's order: every NaN is last, in both directions. `argsort` also treats all NaNs as equal, and -0
    /// as equal to +0.
    NumPy,
}

/// Maps a key's bits to an unsigned word of the same width, such that ascending words are in the requested
/// order: `(bits ^ (negative_flip if the sign bit is set) ^ flip) + offset`, modulo 2^`key_bits`.
///
/// It is a run-time value rather than a type, so that one compiled pipeline serves every key type of a width.
///
/// Every constructor and method keeps the invariant that `encode(decode(word)) == word` for each `word` that
/// `encode` returns. Back ends rely on it for memory safety: they decode a node, encode it again in a later
/// pass, and index tables by its key range. It holds only for keys of [`key_bits`](Self::key_bits) bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Codec {
    key_bits: u32,
    negative_flip: u64,
    flip: u64,
    offset: u64,
    nan_threshold: Option<u64>,
}

impl Codec {
    /// The bijective encoding, for sorts that write keys back.
    #[inline]
    pub fn new(key_type: KeyType, order: Order, float_order: FloatOrder) -> Self {
        let key_mask = u64::MAX >> (64 - key_type.bits());
        let magnitude_mask = key_mask >> 1;
        let is_signed = key_type.is_float() || key_type.is_signed_integer();
        let sign_bit = if is_signed { key_mask ^ magnitude_mask } else { 0 };
        let leading_nan_count = match (key_type.mantissa_bits(), float_order) {
            (Some(mantissa_bits), FloatOrder::NumPy) => (1u64 << mantissa_bits) - 1,
            _ => 0,
        };
        Self {
            key_bits: key_type.bits(),
            negative_flip: if key_type.is_float() { magnitude_mask } else { 0 },
            flip: if order == Order::Ascending { sign_bit } else { sign_bit ^ key_mask },
            offset: leading_nan_count.wrapping_neg() & key_mask,
            nan_threshold: None,
        }
    }

    /// The encoding for `argsort`. That writes no keys, so under [`FloatOrder::NumPy`] it can map all NaNs to
    /// one word and both zeros to another.
    pub fn for_argsort(key_type: KeyType, order: Order, float_order: FloatOrder) -> Self {
        let codec = Self::new(key_type, order, float_order);
        let infinity_bits = key_type
            .mantissa_bits()
            .map(|mantissa_bits| codec.negative_flip >> mantissa_bits << mantissa_bits);
        Self { nan_threshold: infinity_bits.filter(|_| float_order == FloatOrder::NumPy), ..codec }
    }

    /// The codec that encodes to `max_word - word` where this one encodes to `word`. Unlike
    /// [`Order::Descending`] under [`FloatOrder::NumPy`], it moves the NaNs to the other end too.
    #[inline]
    pub const fn to_reversed(self) -> Self {
        let key_mask = self.max_word();
        Self { flip: self.flip ^ key_mask, offset: self.offset.wrapping_neg() & key_mask, ..self }
    }

    /// This codec with another [`offset`](Self::offset), taken modulo 2^`key_bits`.
    #[inline]
    pub const fn with_offset(self, offset: u64) -> Self {
        Self { offset: offset & self.max_word(), ..self }
    }

    /// The key's width in bits: 8, 16, 32 or 64.
    #[inline]
    pub const fn key_bits(&self) -> u32 {
        self.key_bits
    }

    /// The mask that is XORed into keys whose sign bit is set: the magnitude bits for floats, whose negative
    /// values descend as their bits ascend, and zero for integers. It never includes the sign bit.
    #[inline]
    pub const fn negative_flip(&self) -> u64 {
        self.negative_flip
    }

    /// The mask that is XORed into every key: the sign bit for signed types, complemented when descending.
    #[inline]
    pub const fn flip(&self) -> u64 {
        self.flip
    }

    /// The wrapping addend. Under [`FloatOrder::NumPy`] it rotates the NaNs that would come first to the end.
    #[inline]
    pub const fn offset(&self) -> u64 {
        self.offset
    }

    /// The bits of +inf, above which a magnitude is a NaN, if `encode` canonicalises NaNs and zeros. `decode`
    /// cannot undo that.
    #[inline]
    pub const fn nan_threshold(&self) -> Option<u64> {
        self.nan_threshold
    }

    /// The largest encoded word, 2^`key_bits` - 1.
    #[inline]
    pub const fn max_word(&self) -> u64 {
        u64::MAX >> (64 - self.key_bits)
    }

    /// Encodes a key's zero-extended `bits`.
    #[inline]
    pub fn encode(&self, bits: u64) -> u64 {
        let magnitude = bits & self.negative_flip;
        let canonical_bits = match self.nan_threshold {
            // The canonical NaN is the positive one with every magnitude bit set.
            Some(infinity_bits) if magnitude > infinity_bits => self.negative_flip,
            Some(_) if magnitude == 0 => 0,
            _ => bits,
        };
        (self.flip_if_negative(canonical_bits) ^ self.flip).wrapping_add(self.offset) & self.max_word()
    }

    /// Returns the bits of the key that encodes to `word`.
    #[inline]
    pub fn decode(&self, word: u64) -> u64 {
        self.flip_if_negative((word.wrapping_sub(self.offset) ^ self.flip) & self.max_word())
    }

    /// Its own inverse, because `negative_flip` leaves the sign bit unchanged.
    #[inline]
    fn flip_if_negative(&self, bits: u64) -> u64 {
        let sign_mask = (bits >> (self.key_bits - 1)).wrapping_neg();
        bits ^ (sign_mask & self.negative_flip)
    }
}
