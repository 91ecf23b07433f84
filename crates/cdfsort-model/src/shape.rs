//! The length and types of one sort. With the options, they determine its scratch size.

use crate::{KeyType, Value};

/// The data that is permuted together with each key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Payload {
    /// Nothing: a keys-only sort.
    #[default]
    None,
    /// The key's index in the input, for `argsort`.
    Index,
    /// A 4-byte value.
    Value32,
    /// An 8-byte value.
    Value64,
}

impl Payload {
    /// Every payload.
    pub const ALL: [Self; 4] = [Self::None, Self::Index, Self::Value32, Self::Value64];

    /// The payload of `sort_pairs` with values of type `V`.
    pub const fn of<V: Value>() -> Self {
        if size_of::<V>() == 4 { Self::Value32 } else { Self::Value64 }
    }

    /// The size of one value in bytes. It is zero for a keys-only sort and for `argsort`.
    pub const fn value_bytes(self) -> usize {
        match self {
            Self::None | Self::Index => 0,
            Self::Value32 => 4,
            Self::Value64 => 8,
        }
    }
}

/// The length and types of a sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of keys.
    pub len: usize,
    /// The key type.
    pub key: KeyType,
    /// The data that is permuted together with the keys.
    pub payload: Payload,
}

impl Shape {
    /// The size in bytes of the input index that makes a sort stable. It is zero for a keys-only sort.
    pub const fn index_bytes(&self) -> usize {
        match self.payload {
            Payload::None => 0,
            _ if self.len as u64 <= 1 << 32 => 4,
            _ => 8,
        }
    }
}
