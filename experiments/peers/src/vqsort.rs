//! Highway's vectorised quicksort, which has its own entry point for each key type and direction.

use bytemuck::{Pod, cast_slice_mut};
use cdfsort_model::{KeyType, Order};
use vqsort_rs::VqsortItem;

pub fn sort_keys(key: KeyType, order: Order, keys: &mut [u8]) {
    match key {
        KeyType::U16 => sort_as::<u16>(keys, order),
        KeyType::U32 => sort_as::<u32>(keys, order),
        KeyType::U64 => sort_as::<u64>(keys, order),
        KeyType::I16 => sort_as::<i16>(keys, order),
        KeyType::I32 => sort_as::<i32>(keys, order),
        KeyType::I64 => sort_as::<i64>(keys, order),
        KeyType::F32 => sort_as::<f32>(keys, order),
        KeyType::F64 => sort_as::<f64>(keys, order),
        KeyType::U8 | KeyType::I8 | KeyType::F16 | KeyType::Bf16 => panic!("vqsort has no {key} sort"),
    }
}

fn sort_as<T: Pod + VqsortItem>(keys: &mut [u8], order: Order) {
    match order {
        Order::Ascending => T::sort(cast_slice_mut(keys)),
        Order::Descending => T::sort_descending(cast_slice_mut(keys)),
    }
}
