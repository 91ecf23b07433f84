//! The key, value and index types of a sort.

use bytemuck::Pod;
use half::{bf16, f16};
use std::{fmt, str::FromStr};

/// Back ends reinterpret keys, values and indices as raw memory of a known width, so the traits are sealed.
mod sealed {
    pub trait Sealed {}
}

/// A type that cdfsort sorts. Back ends see only its bits and its [`KeyType`]. The trait is sealed.
pub trait Key: Pod + PartialOrd + fmt::Debug + Send + Sync + sealed::Sealed {
    /// The unsigned integer of the same width.
    type Bits: Key + Ord + Into<u64>;
    /// This type, as a run-time value.
    const TYPE: KeyType;

    /// Returns the key's bit pattern, zero-extended. It does not apply a [`Codec`](crate::Codec).
    fn to_word(self) -> u64 {
        bytemuck::cast::<Self, Self::Bits>(self).into()
    }

    /// Returns the key whose bit pattern is the low bits of `word`.
    fn from_word(word: u64) -> Self;
}

/// Defines `KeyType` and implements `Key`, from rows of a variant, its Rust type and the unsigned type of its width.
macro_rules! define_key_types {
    ($($variant:ident: $key:ident as $bits:ident,)*) => {
        /// A key type, as a run-time value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum KeyType {
            $(#[doc = concat!("`", stringify!($key), "`")] $variant),*
        }

        impl KeyType {
            /// Every key type.
            pub const ALL: [Self; 12] = [$(Self::$variant),*];

            /// The type's name in Rust.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($key)),* }
            }

            /// The width in bytes.
            pub const fn bytes(self) -> usize {
                match self { $(Self::$variant => size_of::<$key>()),* }
            }
        }

        $(
            impl sealed::Sealed for $key {}
            impl Key for $key {
                type Bits = $bits;
                const TYPE: KeyType = KeyType::$variant;

                #[inline]
                fn from_word(word: u64) -> Self {
                    bytemuck::cast(word as $bits)
                }
            }
        )*
    };
}

define_key_types! {
    U8: u8 as u8,
    U16: u16 as u16,
    U32: u32 as u32,
    U64: u64 as u64,
    I8: i8 as u8,
    I16: i16 as u16,
    I32: i32 as u32,
    I64: i64 as u64,
    F16: f16 as u16,
    Bf16: bf16 as u16,
    F32: f32 as u32,
    F64: f64 as u64,
}

impl KeyType {
    /// The width in bits.
    pub const fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        self.mantissa_bits().is_some()
    }

    /// The number of stored mantissa bits of a floating-point type, or `None` for an integer type.
    pub const fn mantissa_bits(self) -> Option<u32> {
        match self {
            Self::F16 => Some(10),
            Self::Bf16 => Some(7),
            Self::F32 => Some(23),
            Self::F64 => Some(52),
            _ => None,
        }
    }
}

/// Evaluates an expression with a type name bound to the Rust type of a [`KeyType`].
///
/// ```
/// use cdfsort_model::{KeyType, with_key_type};
///
/// assert_eq!(with_key_type!(KeyType::F32, K => size_of::<K>()), 4);
/// ```
#[macro_export]
macro_rules! with_key_type {
    ($key_type:expr, $K:ident => $body:expr) => {
        $crate::with_key_type!(@match $key_type, $K, $body,
            U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 $crate::half::f16, Bf16 $crate::half::bf16, F32 f32, F64 f64)
    };
    (@match $key_type:expr, $K:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $key_type {
            $($crate::KeyType::$variant => {
                type $K = $type;
                $body
            })*
        }
    };
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for KeyType {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|key_type| key_type.name() == name).ok_or_else(|| {
            format!("unknown key type `{name}`; the types are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// A 4- or 8-byte value that `sort_pairs` moves with its key. Its bits are copied, never interpreted.
pub trait Value: Pod + Send + Sync + sealed::Sealed {}

/// An integer type that `argsort` can write its output indices in.
pub trait Index: Value {
    /// The maximum number of keys whose indices fit in this type.
    const MAX_KEYS: u64;
}

impl sealed::Sealed for usize {}
impl Value for u32 {}
impl Value for u64 {}
impl Value for usize {}
impl Value for i32 {}
impl Value for i64 {}
impl Value for f32 {}
impl Value for f64 {}

impl Index for u32 {
    const MAX_KEYS: u64 = 1 << 32;
}
impl Index for u64 {
    const MAX_KEYS: u64 = u64::MAX;
}
impl Index for usize {
    const MAX_KEYS: u64 = usize::MAX as u64;
}
impl Index for i64 {
    const MAX_KEYS: u64 = 1 << 63;
}
