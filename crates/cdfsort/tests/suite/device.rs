//! What only the device interface has: streams, raw addresses and scratch.

use crate::{
    case::{Case, FANOUT_4, KEY_TYPE_PER_WIDTH, SortOutput},
    fixture::{create_stream, lock_gpu_shared, run_on_gpu},
    inputs::{Pattern, generate_dense_words},
};
use cdfsort::{
    DeviceSorter, Error, GpuError, KeyType, Options, Payload, RawSort, Shape, Shrink,
    cudarc::driver::{CudaContext, DevicePtr},
};

#[test]
#[ignore = "needs a GPU"]
fn sort_runs_after_pending_work_and_completes_before_returning() {
    let _gpu = lock_gpu_shared();
    let (stream, other_stream) = (create_stream(), create_stream());
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    let case = Case::new(Pattern::Uniform, KeyType::U64, 1 << 20);
    sorter.reserve(case.shape()).unwrap();
    let (input, mut keys) =
        (stream.clone_htod(&case.words).unwrap(), stream.alloc_zeros::<u64>(1 << 20).unwrap());
    let address = keys.device_ptr(&stream).0;
    for _ in 0..100 {
        stream.memset_zeros(&mut keys).unwrap();
    }
    stream.memcpy_dtod(&input, &mut keys).unwrap();
    sorter.sort(&mut keys).unwrap();

    // Read on a stream that does not wait for the first.
    let mut sorted = vec![0u64; 1 << 20];
    // SAFETY: `keys` is alive and as long as `sorted`, which outlives the wait.
    unsafe {
        cdfsort::cudarc::driver::result::memcpy_dtoh_async(&mut sorted, address, other_stream.cu_stream())
    }
    .unwrap();
    other_stream.synchronize().unwrap();
    assert!(sorted == case.compute_expected().keys);
}

#[test]
#[ignore = "needs a GPU"]
fn out_of_place_sort_in_unaligned_scratch_on_another_stream() {
    let _gpu = lock_gpu_shared();
    let stream = create_stream();
    let mut sorter = DeviceSorter::new(create_stream(), Options::default()).unwrap();
    for key in KEY_TYPE_PER_WIDTH {
        for (len, misalignment) in [(1, 0), (1000, 1), (50_000, 255), (100_001, 16), (300_000, 0)] {
            let guard_bytes = 256 + misalignment;
            let case = Case::new(Pattern::HalfOneValue, key, len);
            let to_bytes = |words: &[u64]| -> Vec<u8> {
                words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(key.bytes())).collect()
            };
            let needed = sorter.scratch_bytes(case.shape());
            let source = stream.clone_htod(&to_bytes(&case.words)).unwrap();
            let destination = stream.alloc_zeros::<u8>(source.len()).unwrap();
            let scratch = stream.clone_htod(&vec![0xffu8; needed + 2 * guard_bytes]).unwrap();
            let [source_address, destination_address, scratch_address] =
                [&source, &destination, &scratch].map(|buffer| buffer.device_ptr(&stream).0);
            let sort = RawSort::copied_keys(key, len, source_address, destination_address)
                .scratch(scratch_address + guard_bytes as u64, needed);
            // SAFETY: the three buffers are alive, have these sizes, and are used on this stream only.
            unsafe { sorter.sort_raw(sort.stream(stream.cu_stream())) }.unwrap();

            let [source, destination, scratch] =
                [source, destination, scratch].map(|buffer| stream.clone_dtoh(&buffer).unwrap());
            assert!(
                source == to_bytes(&case.words) && destination == to_bytes(&case.compute_expected().keys),
                "{case}"
            );
            assert!(
                scratch[..guard_bytes]
                    .iter()
                    .chain(&scratch[guard_bytes + needed..])
                    .all(|&byte| byte == 0xff),
                "{case}"
            );
        }
    }
    assert_eq!(sorter.reserved_bytes(), 0);
}

/// Tiles of a stable pass treat any non-zero look-back state as published.
#[test]
#[ignore = "needs a GPU"]
fn stable_passes_ignore_initial_scratch_contents() {
    let _gpu = lock_gpu_shared();
    let stream = create_stream();
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    for len in [100_001, 1_000_003, 6_000_011] {
        let case = Case::new(Pattern::Uniform, KeyType::U64, len).with_payload(Payload::Value64);
        let [keys, values] =
            [&case.words, &case.generate_values()].map(|words| stream.clone_htod(words).unwrap());
        let scratch = stream.clone_htod(&vec![0xffu8; sorter.scratch_bytes(case.shape())]).unwrap();
        let [keys_address, values_address] = [&keys, &values].map(|buffer| buffer.device_ptr(&stream).0);
        let sort = RawSort::pairs(case.key, len, keys_address, values_address, 8)
            .scratch(scratch.device_ptr(&stream).0, scratch.len());
        // SAFETY: the three buffers are alive, have these sizes, and are used on this stream only.
        let report = unsafe { sorter.sort_raw(sort) }.unwrap();

        let [keys, values] = [keys, values].map(|buffer| stream.clone_dtoh(&buffer).unwrap());
        assert!(SortOutput { keys, values } == case.compute_expected(), "{case}");
        assert!(report.passes > 0 && report.overflows == 0, "{case}: {report:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn invalid_buffers_are_rejected_unchanged() {
    let _gpu = lock_gpu_shared();
    let stream = create_stream();
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    let mut keys = stream.clone_htod(&[3u32, 1, 2]).unwrap();
    let mut short_buffer = stream.alloc_zeros::<u32>(2).unwrap();
    let mismatch = Err(Error::LengthMismatch { keys: 3, values: 2 });
    assert_eq!(sorter.argsort(&keys, &mut short_buffer), mismatch);
    assert_eq!(sorter.sort_pairs(&mut keys, &mut short_buffer), mismatch);

    let (address, key) = (keys.device_ptr(&stream).0, KeyType::U32);
    // SAFETY: each of these is rejected before any memory is touched.
    let mut get_error = |sort| unsafe { sorter.sort_raw(sort) }.unwrap_err();
    for sort in [
        RawSort::keys(key, 3, 0),
        RawSort::keys(key, 2, address + 1),
        RawSort::keys(key, usize::MAX, address),
        RawSort::copied_keys(key, 2, address, address + 4),
        RawSort::pairs(key, 3, address, address, 4),
        RawSort::argsort(key, 1, address, address + 8, 2),
        RawSort::keys(key, 1 << 20, address).scratch(256, 16),
    ] {
        assert!(matches!(get_error(sort), Error::InvalidBuffer(_)), "{sort:?}");
    }
    let len = (1 << 32) + 1;
    assert_eq!(
        get_error(RawSort::argsort(key, len, address, address, 4)),
        Error::IndexTooNarrow { keys: len }
    );
    assert_eq!(stream.clone_dtoh(&keys).unwrap(), [3, 1, 2]);
}

#[test]
#[ignore = "needs a GPU"]
fn buffer_of_another_context_is_rejected() {
    let _gpu = lock_gpu_shared();
    let mut sorter = DeviceSorter::new(create_stream(), Options::default()).unwrap();
    let stream = CudaContext::new_non_primary(0, 0).unwrap().default_stream();
    let mut keys = stream.clone_htod(&[3u32, 1, 2]).unwrap();
    assert_eq!(sorter.sort(&mut keys), Err(Error::WrongContext));
    DeviceSorter::new(stream.clone(), Options::default()).unwrap().sort(&mut keys).unwrap();
    assert_eq!(stream.clone_dtoh(&keys).unwrap(), [1, 2, 3]);
}

#[test]
#[ignore = "needs a GPU"]
fn memory_limits_are_enforced() {
    let _gpu = lock_gpu_shared();
    let mut sorter = DeviceSorter::new(create_stream(), Options::default()).unwrap();
    let shape = Shape { len: 1 << 20, key: KeyType::U64, payload: Payload::Index };
    let needed = sorter.scratch_bytes(shape);
    sorter.reserve(shape).unwrap();
    assert_eq!(sorter.reserved_bytes(), needed);

    for len in [1 << 40, usize::MAX] {
        assert!(matches!(
            sorter.reserve(Shape { len, ..shape }),
            Err(Error::Gpu(GpuError::OutOfMemory { .. }))
        ));
    }
    sorter.set_options(Options::default().device_memory_budget(needed - 1)).unwrap();
    assert_eq!(
        sorter.reserve(shape),
        Err(Error::Gpu(GpuError::OutOfMemory { needed, available: needed - 1 }))
    );
    let result = sorter.set_options(Options::default().shared_memory_limit(48 << 10));
    assert!(matches!(result, Err(Error::Gpu(GpuError::TooLittleSharedMemory { .. }))));
    assert!(matches!(cdfsort::open_gpu(1 << 20), Err(Error::Gpu(GpuError::NoDevice { .. }))));
}

#[test]
#[ignore = "needs a GPU"]
fn outliers_and_unused_bits_need_no_merge_fallback() {
    run_on_gpu(|fixture| {
        let whole_numbers: Vec<f32> = generate_dense_words(4_096, 1 << 20, usize::MAX)
            .iter()
            .map(|&key| (key + (1 << 16)) as f32)
            .collect();
        let outliers = [2_000, 200_000].map(|len| Case::new(Pattern::Outliers, KeyType::U64, len));
        let stable = [Payload::Value32, Payload::Index]
            .map(|payload| Case::from_keys(&whole_numbers).with_payload(payload));
        let indexed_argsort = stable[1]
            .clone()
            .with_options(|options| options.shrink(Shrink { max_fanout: Some(16), ..FANOUT_4 }));
        for case in outliers.into_iter().chain(stable).chain([indexed_argsort]) {
            let report = fixture.check(&case.clone().with_options(|options| options.always_partition(true)));
            assert!(report.full_network_keys <= case.words.len() as u64 / 100, "{case}: {report:?}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn outlier_at_any_index_needs_no_merge_fallback() {
    run_on_gpu(|fixture| {
        for outlier in 0..500 {
            let words = (0..500).map(|i| if i == outlier { u64::MAX } else { i * 7_919 % 500 }).collect();
            let case = Case::from_words(format!("an outlier at {outlier}"), KeyType::U64, words);
            let report = fixture.check(&case.with_options(|options| options.always_partition(true)));
            assert_eq!((report.leaves, report.full_network_keys), (1, 0), "at {outlier}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn variant_partitions_above_the_short_input_limit() {
    run_on_gpu(|fixture| {
        for key in [KeyType::F32, KeyType::I64] {
            for payload in Payload::ALL {
                for len in [79_999, 80_000, 80_001] {
                    let case = Case::new(Pattern::HalfOneValue, key, len).with_payload(payload);
                    let report = fixture
                        .check(&case.with_options(|options| options.model("tree-compare".parse().unwrap())));
                    assert_eq!(report.passes > 0, len > 80_000, "{key}, {payload:?}: {report:?}");
                }
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn short_argsort_needs_no_extra_pass_for_a_frequent_key() {
    run_on_gpu(|fixture| {
        for (key, len) in [(KeyType::F32, 400_000), (KeyType::U64, 400_001)] {
            let report =
                fixture.check(&Case::new(Pattern::HalfOneValue, key, len).with_payload(Payload::Index));
            assert_eq!(report.passes, 1, "{key}: {report:?}");
        }
    });
}

/// With four buckets a pass, `argsort` uses indexed records at a length that is quick to test.
#[test]
#[ignore = "needs a GPU"]
fn indexed_argsort_with_default_leaves() {
    run_on_gpu(|fixture| {
        for limit in [usize::MAX, 64 << 10] {
            for (i, &pattern) in Pattern::ALL.iter().enumerate() {
                for key in [KeyType::F32, KeyType::I64] {
                    let case = Case::new(pattern, key, 300_000 + i).with_payload(Payload::Index);
                    fixture.check(
                        &case.with_options(|options| options.shrink(FANOUT_4).shared_memory_limit(limit)),
                    );
                }
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn few_distinct_keys_need_no_merge_fallback_in_stable_runs() {
    run_on_gpu(|fixture| {
        for (key, gap) in [(KeyType::U32, 0x0f12_3457), (KeyType::U64, 0x0f12_3456_789a_bcdf)] {
            let words =
                generate_dense_words(16, 40_000, usize::MAX).iter().map(|value| value % 16 * gap).collect();
            let case = Case::from_words("16 values", key, words);
            for payload in [Payload::Index, Payload::Value64] {
                let report = fixture.check(&case.clone().with_payload(payload));
                assert!(report.passes == 0 && report.full_network_keys <= 7_000, "{key}: {report:?}");
            }
        }
    });
}
