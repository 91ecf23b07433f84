//! One sort, and the result that `std` gives for it.

use crate::inputs::Pattern;
use cdfsort::{
    FloatOrder, Key, KeyType, Options, Order, Payload, Shape, Shrink,
    half::{bf16, f16},
};
use std::{cmp::Ordering, fmt};

/// Capacities so low that a few thousand keys take several passes. On the GPU, an `argsort` of more than
/// 4,096 keys then uses indexed records.
pub const SMALL_CAPACITIES: Shrink =
    Shrink { leaf_capacity: Some(64), max_fanout: Some(8), room_percent: None };

/// The same, with buckets that overflow.
pub const SMALL_WITH_OVERFLOWS: Shrink = Shrink { room_percent: Some(15), ..SMALL_CAPACITIES };

/// Leaves of the default size, and buckets that overflow.
pub const OVERFLOWING_BUCKETS: Shrink =
    Shrink { leaf_capacity: None, max_fanout: Some(32), ..SMALL_WITH_OVERFLOWS };

/// Leaves of the default size, and so few buckets that a modest input takes several passes.
pub const FANOUT_4: Shrink = Shrink { leaf_capacity: None, max_fanout: Some(4), room_percent: None };

/// One key type of each width.
pub const KEY_TYPE_PER_WIDTH: [KeyType; 4] = [KeyType::U8, KeyType::I16, KeyType::F32, KeyType::U64];

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub key: KeyType,
    /// The keys' bits.
    pub words: Vec<u64>,
    pub payload: Payload,
    /// The width of an index in `argsort`'s output.
    pub index_bytes: usize,
    /// The number of elements between the leading guard bytes and each buffer, which varies the alignment.
    pub offset: usize,
    pub options: Options,
}

/// The keys' bits and the values or indices, after a sort.
#[derive(PartialEq)]
pub struct SortOutput {
    pub keys: Vec<u64>,
    pub values: Vec<u64>,
}

impl Case {
    pub fn from_words(name: impl Into<String>, key: KeyType, mut words: Vec<u64>) -> Self {
        words.iter_mut().for_each(|word| *word &= u64::MAX >> (64 - key.bits()));
        let (index_bytes, offset) = ([4, 8][words.len() % 2], words.len() % 3);
        Self {
            name: name.into(),
            key,
            words,
            payload: Payload::None,
            index_bytes,
            offset,
            options: Options::default(),
        }
    }

    pub fn from_keys<K: Key>(keys: &[K]) -> Self {
        Self::from_words("listed keys", K::TYPE, keys.iter().map(|key| key.to_word()).collect())
    }

    pub fn new(pattern: Pattern, key: KeyType, len: usize) -> Self {
        Self::from_words(format!("{pattern:?}"), key, pattern.generate_words(key, len, len as u64))
    }

    pub fn with_payload(self, payload: Payload) -> Self {
        Self { payload, ..self }
    }

    pub fn with_options(self, update: impl FnOnce(Options) -> Options) -> Self {
        Self { options: update(self.options), ..self }
    }

    pub fn shape(&self) -> Shape {
        Shape { len: self.words.len(), key: self.key, payload: self.payload }
    }

    /// The bytes in one value or index.
    pub fn value_bytes(&self) -> usize {
        if self.payload == Payload::Index { self.index_bytes } else { self.payload.value_bytes() }
    }

    /// Distinct pseudo-random values that use every bit. For `argsort` they are the output's initial contents.
    pub fn generate_values(&self) -> Vec<u64> {
        let len = if self.payload == Payload::None { 0 } else { self.words.len() as u64 };
        let value =
            |i: u64| (i + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) & u64::MAX >> (64 - 8 * self.value_bytes());
        (0..len).map(value).collect()
    }

    /// The result of `std`'s stable sort. It does not use cdfsort's encoding.
    pub fn compute_expected(&self) -> SortOutput {
        let mut sorted: Vec<(u64, usize)> = self.words.iter().copied().zip(0..).collect();
        sorted.sort_by(|a, b| self.compare_keys(a.0, b.0));
        let values = self.generate_values();
        let keys = sorted.iter().map(|&(word, _)| word).collect();
        match self.payload {
            Payload::None => SortOutput { keys, values },
            Payload::Index => SortOutput {
                keys: self.words.clone(),
                values: sorted.iter().map(|&(_, index)| index as u64).collect(),
            },
            _ => SortOutput { keys, values: sorted.iter().map(|&(_, index)| values[index]).collect() },
        }
    }

    fn compare_keys(&self, a: u64, b: u64) -> Ordering {
        let settings = self.options.settings();
        let apply_order =
            |order: Ordering| if settings.order == Order::Descending { order.reverse() } else { order };
        let total_order = apply_order(total_cmp(self.key, a, b));
        if settings.floats == FloatOrder::Total || !self.key.is_float() {
            return total_order;
        }
        let (x, y) = (to_f64(self.key, a), to_f64(self.key, b));
        let numpy_order = x.partial_cmp(&y).map_or(x.is_nan().cmp(&y.is_nan()), apply_order);
        if self.payload == Payload::Index {
            return numpy_order;
        }
        // NaNs that `total_cmp` puts first are rotated to the very end.
        let is_rotated = |word| apply_order(total_cmp(self.key, word, 0)).is_lt();
        numpy_order
            .then(if x.is_nan() { is_rotated(a).cmp(&is_rotated(b)) } else { Ordering::Equal })
            .then(total_order)
    }
}

pub fn total_cmp(key: KeyType, a: u64, b: u64) -> Ordering {
    let to_signed = |word: u64| (word << (64 - key.bits())) as i64;
    match key {
        KeyType::F16 => f16::from_word(a).total_cmp(&f16::from_word(b)),
        KeyType::Bf16 => bf16::from_word(a).total_cmp(&bf16::from_word(b)),
        KeyType::F32 => f32::from_word(a).total_cmp(&f32::from_word(b)),
        KeyType::F64 => f64::from_word(a).total_cmp(&f64::from_word(b)),
        _ if key.is_signed_integer() => to_signed(a).cmp(&to_signed(b)),
        _ => a.cmp(&b),
    }
}

fn to_f64(key: KeyType, word: u64) -> f64 {
    match key {
        KeyType::F16 => f16::from_word(word).into(),
        KeyType::Bf16 => bf16::from_word(word).into(),
        KeyType::F32 => f32::from_word(word).into(),
        _ => f64::from_word(word),
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, offset, options, .. } = self;
        write!(f, "{name}, {:?}, width {}, offset {offset}, {options:?}", self.shape(), self.value_bytes())
    }
}
