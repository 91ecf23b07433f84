//! The declarations of plugins/cdfsort_plugin.h.

use crate::contenders::cpu::get_record_bytes;
use cdfsort_model::{KeyType, Order, Shape};
use std::ffi::{c_char, c_int, c_void};

/// `CDFSORT_PLUGIN_ABI_VERSION`.
pub const ABI_VERSION: u32 = 1;

/// The type of `cdfsort_get_plugin`.
pub type GetDescriptor = unsafe extern "C" fn() -> *const Descriptor;
/// The type of `cdfsort_plugin::sort`.
pub type SortFunction = unsafe extern "C" fn(*mut c_void, usize, u32, u32, u32) -> c_int;

/// `cdfsort_plugin`, whose fields the header documents.
#[repr(C)]
pub struct Descriptor {
    pub abi_version: u32,
    pub name: *const c_char,
    pub version: *const c_char,
    pub key_types: u32,
    pub orders: u32,
    pub max_thread_count: u32,
    pub has_total_order: u32,
    pub sort: Option<SortFunction>,
}

/// The name and the C++ type of each key type, in the order of the header's bits.
const KEY_TYPES: [(&str, Option<&str>); 13] = [
    ("u8", Some("uint8_t")),
    ("u16", Some("uint16_t")),
    ("u32", Some("uint32_t")),
    ("u64", Some("uint64_t")),
    ("i8", Some("int8_t")),
    ("i16", Some("int16_t")),
    ("i32", Some("int32_t")),
    ("i64", Some("int64_t")),
    ("f16", None),
    ("bf16", None),
    ("f32", Some("float")),
    ("f64", Some("double")),
    ("u128", Some("__uint128_t")),
];

/// The key type and the order that a plugin receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortKind {
    key_type_index: usize,
    order: Order,
}

impl SortKind {
    /// The number of distinct values.
    pub const COUNT: usize = 2 * KEY_TYPES.len();

    /// The call that sorts `shape` in `order`: of the keys, or with a payload, of the packed records.
    pub fn new(shape: Shape, order: Order) -> Self {
        let (name, order) = match get_record_bytes(shape) {
            0 => (shape.key.name(), order),
            8 => (KeyType::U64.name(), Order::Ascending),
            _ => ("u128", Order::Ascending),
        };
        let key_type_index = KEY_TYPES.iter().position(|(other, _)| *other == name);
        Self { key_type_index: key_type_index.expect("`KEY_TYPES` lists every key type"), order }
    }

    /// A unique index below [`Self::COUNT`].
    pub fn get_index(self) -> usize {
        2 * self.key_type_index + usize::from(self.order == Order::Descending)
    }

    /// The key type's bit, such as `CDFSORT_U64`.
    pub fn get_key_type_bit(self) -> u32 {
        1 << self.key_type_index
    }

    /// `CDFSORT_ASCENDING` or `CDFSORT_DESCENDING`.
    pub fn get_order_bit(self) -> u32 {
        1 << u32::from(self.order == Order::Descending)
    }

    /// The key's type in C++, if the language has one.
    pub fn get_cpp_type(self) -> Option<&'static str> {
        KEY_TYPES[self.key_type_index].1
    }

    /// The reason for skipping a contender that lacks the key type.
    pub fn describe_missing_key_type(self) -> String {
        match KEY_TYPES[self.key_type_index].0 {
            "u128" => "it has no u128 sort, which 64-bit keys or values with a payload need".into(),
            name => format!("it has no {name} sort"),
        }
    }

    /// The reason for skipping a contender that lacks the order.
    pub fn describe_missing_order(self) -> String {
        format!("it has no {} sort", if self.order == Order::Descending { "descending" } else { "ascending" })
    }
}
