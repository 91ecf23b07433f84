//! Assertions that compare a sort with the reference.
//!
//! Keys are held as zero-extended bits with a run-time [`KeyType`], so that this code is compiled once.

use cdfsort_cpu::{CpuSorter, InstructionSet};
use cdfsort_model::plan::Shrink;
use cdfsort_model::{Codec, Key, KeyType, Report, Settings, with_key_type};

/// Limits under which a few thousand keys take several passes and overflow their bucket regions.
pub const SMALL_LIMITS: Shrink =
    Shrink { leaf_capacity: Some(32), max_fanout: Some(8), room_percent: Some(30) };

/// Keys of one type, with a name for assertion messages.
#[derive(Clone)]
pub struct Input {
    pub name: &'static str,
    pub key_type: KeyType,
    pub bits: Vec<u64>,
}

impl Input {
    /// Truncates each of `bits` to the width of `key_type`.
    pub fn new(name: &'static str, key_type: KeyType, mut bits: Vec<u64>) -> Self {
        bits.iter_mut().for_each(|bits| *bits &= u64::MAX >> (u64::BITS - key_type.bits()));
        Self { name, key_type, bits }
    }

    /// Returns the indices and the bits of the keys, in the order of `sort_pairs`.
    pub fn sort_reference(&self, settings: &Settings) -> (Vec<usize>, Vec<u64>) {
        let indices = self.argsort_reference(Codec::new(self.key_type, settings.order, settings.floats));
        let sorted_bits = indices.iter().map(|&index| self.bits[index]).collect();
        (indices, sorted_bits)
    }

    fn argsort_reference(&self, codec: Codec) -> Vec<usize> {
        let mut pairs: Vec<_> = self.bits.iter().map(|&bits| codec.encode(bits)).zip(0..).collect();
        pairs.sort_by_key(|&(word, _)| word);
        pairs.into_iter().map(|(_, index)| index).collect()
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}, {} {} keys", self.name, self.bits.len(), self.key_type)
    }
}

#[inline(never)]
pub fn convert_to_keys<K: Key>(bits: &[u64]) -> Vec<K> {
    bits.iter().map(|&bits| K::from_word(bits)).collect()
}

#[inline(never)]
pub fn convert_to_bits<K: Key>(keys: &[K]) -> Vec<u64> {
    keys.iter().map(|key| key.to_word()).collect()
}

/// Runs `operation` on a new rayon pool of `thread_count` threads.
pub fn run_on_pool(thread_count: usize, operation: &(dyn Fn() + Sync)) {
    rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(operation);
}

/// Checks `sort` on each instruction set, and returns their reports. The last is that of the portable kernels.
pub fn check_sort(input: &Input, settings: &Settings) -> Vec<Report> {
    // Canaries on both sides, each longer than a register, detect out-of-bounds stores. AddressSanitizer also detects
    // loads, but only outside the allocation, so its script disables them.
    let canary_len = if option_env!("CDFSORT_TEST_NO_CANARIES").is_some() { 0 } else { 17 };
    let canary = Input::new("canary", input.key_type, vec![0x5a5a_5a5a_5a5a_5a5a; canary_len]).bits;
    let codec = Codec::new(input.key_type, settings.order, settings.floats);
    let mut sorted_words: Vec<u64> = input.bits.iter().map(|&bits| codec.encode(bits)).collect();
    sorted_words.sort_unstable();
    let sorted_bits: Vec<u64> = sorted_words.into_iter().map(|word| codec.decode(word)).collect();
    let expected = [&canary[..], &sorted_bits, &canary].concat();
    let padded_input = [&canary[..], &input.bits, &canary].concat();

    let mut reports = Vec::new();
    for instruction_set in InstructionSet::iter_available() {
        let mut sorter = CpuSorter::new(settings.clone());
        sorter.set_instruction_set(instruction_set);
        let actual = with_key_type!(input.key_type, K => {
            let mut keys = convert_to_keys::<K>(&padded_input);
            reports.push(sorter.sort(&mut keys[canary_len..][..input.bits.len()]).unwrap());
            convert_to_bits(&keys)
        });
        assert!(actual == expected, "sort: {input}, {sorter:?}");
    }
    reports
}

/// Checks `argsort`, with both index widths, and `sort_pairs`.
pub fn check_stable_sorts(input: &Input, settings: &Settings) {
    let key_count = input.bits.len();
    let mut sorter = CpuSorter::new(settings.clone());
    let mut wide_indices = vec![usize::MAX; key_count];
    let mut narrow_indices = vec![u32::MAX; key_count];
    let mut values: Vec<usize> = (0..key_count).collect();
    let sorted_bits = with_key_type!(input.key_type, K => {
        let mut keys = convert_to_keys::<K>(&input.bits);
        sorter.argsort(&keys, &mut wide_indices).unwrap();
        sorter.argsort(&keys, &mut narrow_indices).unwrap();
        sorter.sort_pairs(&mut keys, &mut values).unwrap();
        convert_to_bits(&keys)
    });

    let (mut expected_indices, expected_bits) = input.sort_reference(settings);
    assert!(values == expected_indices && sorted_bits == expected_bits, "sort_pairs: {input}, {sorter:?}");
    let argsort_codec = Codec::for_argsort(input.key_type, settings.order, settings.floats);
    if argsort_codec != Codec::new(input.key_type, settings.order, settings.floats) {
        expected_indices = input.argsort_reference(argsort_codec);
    }
    assert!(wide_indices == expected_indices, "argsort to usize: {input}, {sorter:?}");
    let widened_indices = narrow_indices.iter().map(|&index| index as usize);
    assert!(widened_indices.eq(expected_indices), "argsort to u32: {input}, {sorter:?}");
}
