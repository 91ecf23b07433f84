//! An input and the sort requested of it, which are the same for every contender.

use super::summary::InputSummary;
use cdfsort_data::Keys;
use cdfsort_model::{Codec, FloatOrder, Order, Payload, Shape};
use clap::ValueEnum;

/// Evaluates `$body` with `$value` as the unsigned type of the values or indices of `$shape`.
macro_rules! with_payload_type {
    ($shape:expr, $value:ident => $body:expr) => {
        if $crate::measure::job::get_payload_bytes($shape) == 4 {
            type $value = u32;
            $body
        } else {
            type $value = u64;
            $body
        }
    };
}

pub(crate) use with_payload_type;

/// The value at input index `i` is `i * VALUE_MULTIPLIER`, wrapping. A value thus identifies its index, so that
/// stability can be verified, and uses all of its bits, so that a sort that writes indices fails verification.
const VALUE_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// The inverse of [`VALUE_MULTIPLIER`] modulo 2^64, and therefore modulo 2^32.
const INVERSE_VALUE_MULTIPLIER: u64 = 0xf1de_83e1_9937_733d;
const _: () = assert!(VALUE_MULTIPLIER.wrapping_mul(INVERSE_VALUE_MULTIPLIER) == 1);

/// The memory that holds a sort's input and output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Memory {
    /// GPU memory
    Device,
    /// Pageable host memory, so that a GPU's time includes the transfers
    Host,
}

/// The keys to sort, with the payload and the direction.
pub struct Job<'a> {
    /// The keys' bytes, aligned for their type.
    pub keys: &'a [u8],
    /// The key count, the key type and the payload.
    pub shape: Shape,
    /// The direction.
    pub order: Order,
    /// The properties that every output must preserve.
    pub summary: InputSummary,
}

impl<'a> Job<'a> {
    /// Reads `keys` once, to compute their summary.
    pub fn new(keys: &'a Keys, payload: Payload, order: Order) -> Self {
        let shape = Shape { len: keys.len(), key: keys.key_type(), payload };
        Self { keys: keys.as_bytes(), shape, order, summary: InputSummary::from_keys(keys) }
    }

    /// The encoding whose ascending order is the requested order.
    pub fn get_codec(&self) -> Codec {
        Codec::new(self.shape.key, self.order, FloatOrder::Total)
    }

    /// Before each sort, element `i` of the payload buffer is set to `i` times this factor. It is zero for an
    /// argsort, so that the previous contender's indices cannot pass verification.
    pub fn get_fill_multiplier(&self) -> u64 {
        if self.has_values() { VALUE_MULTIPLIER } else { 0 }
    }

    /// The factor that maps an element of the sorted payload to its input index.
    pub fn get_index_multiplier(&self) -> u64 {
        if self.has_values() { INVERSE_VALUE_MULTIPLIER } else { 1 }
    }

    /// Whether it sorts key-value pairs.
    pub fn has_values(&self) -> bool {
        self.shape.payload.value_bytes() > 0
    }
}

/// The bytes of each value or index that a sort of `shape` writes; zero for a keys-only sort.
pub fn get_payload_bytes(shape: Shape) -> usize {
    if shape.payload == Payload::Index { shape.index_bytes() } else { shape.payload.value_bytes() }
}
