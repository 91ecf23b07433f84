//! Memory use, under a global allocator that counts bytes and can fail on request.

use crate::checks::{check_sort, convert_to_bits, convert_to_keys, run_on_pool};
use crate::inputs::generate_input;
use cdfsort_cpu::{CpuSorter, Error, InstructionSet};
use cdfsort_model::{FloatOrder, KeyType, Order, Payload, Settings, Shape, with_key_type};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// A larger allocation fails on this thread.
    static MAX_ALLOCATION_BYTES: Cell<usize> = const { Cell::new(usize::MAX) };
    /// The running total of this thread's allocations.
    static ALLOCATED_BYTES: Cell<usize> = const { Cell::new(0) };
}

struct LimitingAllocator;

// SAFETY: each call either returns null or is forwarded to the system allocator.
unsafe impl GlobalAlloc for LimitingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MAX_ALLOCATION_BYTES.get() {
            return std::ptr::null_mut();
        }
        ALLOCATED_BYTES.set(ALLOCATED_BYTES.get().wrapping_add(layout.size()));
        // SAFETY: the caller guarantees that `layout` has a non-zero size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller guarantees that `memory` came from `alloc` with `layout`, and so from `System`.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: LimitingAllocator = LimitingAllocator;

fn run_with_allocation_limit<T>(max_bytes: usize, operation: impl FnOnce() -> T) -> T {
    MAX_ALLOCATION_BYTES.set(max_bytes);
    let result = operation();
    MAX_ALLOCATION_BYTES.set(usize::MAX);
    result
}

#[test]
fn short_sort_does_not_allocate() {
    let settings = Settings::default();
    // The longest single leaf is 16 windows, and a NEON window has 32 of these keys.
    let key_count = if InstructionSet::default().name() == "neon" { 512 } else { 1000 };
    let mut keys = generate_input("uniform", KeyType::U64, key_count).bits;
    let bytes_before = ALLOCATED_BYTES.get();
    CpuSorter::new(settings).sort(&mut keys).unwrap();
    assert!(ALLOCATED_BYTES.get() == bytes_before && keys.is_sorted());
}

#[test]
fn failed_allocation_leaves_keys_and_values_unchanged() {
    run_on_pool(1, &|| {
        let input = generate_input("uniform", KeyType::F64, 300_000);
        let mut keys = convert_to_keys::<f64>(&input.bits);
        let mut values: Vec<usize> = (0..keys.len()).collect();
        let mut sorter = CpuSorter::default();
        let results = run_with_allocation_limit(1 << 20, || {
            [sorter.sort(&mut keys), sorter.sort_pairs(&mut keys, &mut values)]
        });
        assert!(results.iter().all(|result| matches!(result, Err(Error::OutOfMemory { .. }))));
        assert!(convert_to_bits(&keys) == input.bits && values.is_sorted());

        sorter.reserve(Shape { len: keys.len(), key: KeyType::F64, payload: Payload::Value64 }).unwrap();
        run_with_allocation_limit(1 << 20, || sorter.sort_pairs(&mut keys, &mut values)).unwrap();
        assert!((values, convert_to_bits(&keys)) == input.sort_reference(&Settings::default()));
    });
}

/// After `reserve`, the only fallible allocations are the block tables of the in-place pass.
#[test]
fn large_nodes_are_partitioned_in_place() {
    for (thread_count, key, len) in
        [(1, KeyType::U64, 131_073), (2, KeyType::U64, 131_072), (7, KeyType::U32, 270_003)]
    {
        run_on_pool(thread_count, &|| {
            let input = generate_input("uniform", key, len);
            let mut sorter = CpuSorter::default();
            sorter.reserve(Shape { len, key, payload: Payload::None }).unwrap();
            let result = with_key_type!(key, K => {
                let mut keys = convert_to_keys::<K>(&input.bits);
                let result = run_with_allocation_limit(1024, || sorter.sort(&mut keys));
                assert!(convert_to_bits(&keys) == input.bits, "{input}: keys moved before the error");
                result
            });
            assert!(
                matches!(result, Err(Error::OutOfMemory { bytes }) if bytes < len),
                "{input}: {result:?}"
            );
        });
    }
}

/// The counting sort makes one allocation for all its histograms, whose size shows how many threads count.
#[test]
fn narrow_keys_are_counted_in_parallel() {
    let settings = Settings { order: Order::Descending, floats: FloatOrder::NumPy, ..Settings::default() };
    // An 8-bit sort has four histograms for each thread, and this 16-bit input is long enough for two threads.
    for (key_type, len, histogram_count) in [(KeyType::I8, 140_003, 3 * 4), (KeyType::F16, 1_100_003, 2)] {
        run_on_pool(3, &|| {
            for name in ["uniform", "one frequent value"] {
                let input = generate_input(name, key_type, len);
                assert!(
                    check_sort(&input, &settings)
                        .iter()
                        .all(|report| report.passes == 0 && report.leaves == 0)
                );
            }
            let mut sorter = CpuSorter::default();
            let result = with_key_type!(key_type, K => {
                let mut keys = convert_to_keys::<K>(&vec![0; len]);
                run_with_allocation_limit(1024, || sorter.sort(&mut keys))
            });
            let bytes = (histogram_count << key_type.bits()) * size_of::<usize>();
            assert_eq!(result, Err(Error::OutOfMemory { bytes }));
        });
    }
}

#[test]
fn keys_only_scratch_estimate_is_at_most_1_6_times_the_input() {
    for thread_count in [1, 16] {
        run_on_pool(thread_count, &|| {
            for len in (10..36).flat_map(|exponent| [(1usize << exponent) + 1, 3 << exponent]) {
                for key in [KeyType::U32, KeyType::F64] {
                    let bytes =
                        CpuSorter::default().scratch_bytes(Shape { len, key, payload: Payload::None });
                    assert!(bytes <= len * key.bytes() * 8 / 5, "{bytes} bytes for {len} {key} keys");
                }
            }
        });
    }
}
