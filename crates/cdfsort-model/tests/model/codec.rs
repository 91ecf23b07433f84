//! Encoded words have the order of their keys, and decode back to them.

use crate::inputs::generate_words;
use cdfsort_model::{Codec, FloatOrder, Key, KeyType, Order};
use half::{bf16, f16};
use std::cmp::Ordering;

const ORDERS: [Order; 2] = [Order::Ascending, Order::Descending];

/// Returns the bits of random keys, and of the keys around zero, the extremes and the infinities.
fn generate_key_bits(key_type: KeyType) -> Vec<u64> {
    let key_mask = u64::MAX >> (64 - key_type.bits());
    let sign_bit = 1u64 << (key_type.bits() - 1);
    let infinity =
        key_type.mantissa_bits().map_or(0, |mantissa_bits| (sign_bit - 1) >> mantissa_bits << mantissa_bits);
    [0, sign_bit, infinity, sign_bit | infinity]
        .into_iter()
        .flat_map(|boundary| (-2..=2).map(move |delta| boundary.wrapping_add_signed(delta)))
        .chain(generate_words(1, 60))
        .map(|bits| bits & key_mask)
        .collect()
}

fn is_nan<K: Key>(key: K) -> bool {
    key.partial_cmp(&key).is_none()
}

fn assert_order_and_round_trip<K: Key>(total_cmp: fn(&K, &K) -> Ordering) {
    let keys: Vec<K> = generate_key_bits(K::TYPE).into_iter().map(K::from_word).collect();
    let compare_words = |codec: Codec, a: K, b: K| codec.encode(a.to_word()).cmp(&codec.encode(b.to_word()));
    for order in ORDERS {
        let apply_order =
            |ordering: Ordering| if order == Order::Ascending { ordering } else { ordering.reverse() };
        let numpy_cmp = |a: K, b: K| a.partial_cmp(&b).map_or(is_nan(a).cmp(&is_nan(b)), apply_order);
        let total_codec = Codec::new(K::TYPE, order, FloatOrder::Total);
        let numpy_codec = Codec::new(K::TYPE, order, FloatOrder::NumPy);
        let numpy_argsort_codec = Codec::for_argsort(K::TYPE, order, FloatOrder::NumPy);
        assert_eq!(Codec::for_argsort(K::TYPE, order, FloatOrder::Total), total_codec);
        for &a in &keys {
            for codec in [total_codec, numpy_codec] {
                assert!(codec.encode(a.to_word()) <= codec.max_word());
                assert_eq!(codec.decode(codec.encode(a.to_word())), a.to_word(), "{a:?}");
            }
            for &b in &keys {
                assert_eq!(compare_words(total_codec, a, b), apply_order(total_cmp(&a, &b)), "{a:?}, {b:?}");
                assert_eq!(compare_words(numpy_argsort_codec, a, b), numpy_cmp(a, b), "{a:?}, {b:?}");
                if numpy_cmp(a, b).is_ne() {
                    assert_eq!(compare_words(numpy_codec, a, b), numpy_cmp(a, b), "{a:?}, {b:?}");
                }
            }
        }
    }
}

#[test]
fn integer_encoding_preserves_order_and_round_trips() {
    assert_order_and_round_trip(u8::cmp);
    assert_order_and_round_trip(u16::cmp);
    assert_order_and_round_trip(u32::cmp);
    assert_order_and_round_trip(u64::cmp);
    assert_order_and_round_trip(i8::cmp);
    assert_order_and_round_trip(i16::cmp);
    assert_order_and_round_trip(i32::cmp);
    assert_order_and_round_trip(i64::cmp);
}

#[test]
fn float_encoding_matches_total_cmp_or_numpy_and_round_trips() {
    assert_order_and_round_trip(f16::total_cmp);
    assert_order_and_round_trip(bf16::total_cmp);
    assert_order_and_round_trip(f32::total_cmp);
    assert_order_and_round_trip(f64::total_cmp);
}

/// Returns the result of each constructor for `key_type`.
fn list_codecs(key_type: KeyType) -> Vec<Codec> {
    let mut codecs = Vec::new();
    for order in ORDERS {
        for float_order in [FloatOrder::Total, FloatOrder::NumPy] {
            codecs.push(Codec::new(key_type, order, float_order));
            codecs.push(Codec::for_argsort(key_type, order, float_order));
        }
    }
    codecs
}

/// Checks the invariant that the back ends' memory safety depends on.
fn assert_words_survive_decoding(codec: Codec, key_type: KeyType) {
    assert_eq!(codec.key_bits(), key_type.bits());
    assert!(codec.negative_flip() <= codec.max_word() >> 1, "{codec:?}");
    assert!(codec.flip() <= codec.max_word() && codec.offset() <= codec.max_word(), "{codec:?}");
    for bits in generate_key_bits(key_type) {
        let word = codec.encode(bits);
        assert_eq!(codec.encode(codec.decode(word)), word, "{codec:?} on {bits:#x}");
    }
}

#[test]
fn reversed_codec_complements_every_word() {
    for key_type in KeyType::ALL {
        for codec in list_codecs(key_type) {
            let reversed = codec.to_reversed();
            assert_words_survive_decoding(reversed, key_type);
            for bits in generate_key_bits(key_type) {
                assert_eq!(reversed.encode(bits), codec.max_word() - codec.encode(bits), "{codec:?}");
            }
        }
    }
}

#[test]
fn any_offset_rotates_the_words_within_the_key_width() {
    for key_type in KeyType::ALL {
        for codec in list_codecs(key_type) {
            for delta in [0, 1, 1 << 40, u64::MAX] {
                let rotated = codec.with_offset(codec.offset().wrapping_add(delta));
                assert_words_survive_decoding(rotated, key_type);
                for bits in generate_key_bits(key_type) {
                    let expected = codec.encode(bits).wrapping_add(delta) & codec.max_word();
                    assert_eq!(rotated.encode(bits), expected, "{codec:?} plus {delta}");
                }
            }
        }
    }
}
