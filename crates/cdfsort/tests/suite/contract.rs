//! The parts of the contract that the comparison with `std` does not already cover.

use crate::{
    case::{Case, OVERFLOWING_BUCKETS, SMALL_CAPACITIES},
    fixture::{Fixture, Target, lock_gpu_shared},
    inputs::Pattern,
};
use cdfsort::{
    Backend, Codec, Device, Error, FloatOrder, Key, KeyType, LeafSort, Options, Order, Payload, Settings,
    Shape, Shrink, Sorter, Stage,
};
use cdfsort_cuda::{DeviceProperties, compute_scratch_bytes};

test_on_every_target!(
    documented_examples_hold,
    stage_times_are_reported_only_on_request,
    report_counters_reflect_the_model
);

fn documented_examples_hold(fixture: &mut Fixture) {
    let mut argsort = |case: Case| fixture.run(&case.with_payload(Payload::Index)).1.values;
    assert_eq!(argsort(Case::from_keys(&[7, u32::MAX, 9])), [0, 2, 1]);
    assert_eq!(argsort(Case::from_keys(&[7, u64::MAX, 9])), [0, 2, 1]);
    assert_eq!(argsort(Case::from_keys(&[4, 6, 6, 4])), [0, 3, 1, 2]);
    assert_eq!(
        argsort(Case::from_keys(&[4, 6, 6, 4]).with_options(|options| options.order(Order::Descending))),
        [1, 2, 0, 3]
    );

    let floats = Case::from_keys(&[f32::NAN, 0.0, -0.0, -f32::NAN, f32::INFINITY]);
    let numpy = floats.clone().with_options(|options| options.floats(FloatOrder::NumPy));
    assert_eq!(argsort(floats), [3, 2, 1, 4, 0]);
    assert_eq!(argsort(numpy.clone()), [1, 2, 4, 0, 3]);
    assert_eq!(argsort(numpy.with_options(|options| options.order(Order::Descending))), [4, 1, 2, 0, 3]);
    assert_eq!(
        fixture.run(&Case::from_keys(&[1e-45f32, 0.0, -0.0])).1.keys,
        [-0.0f32, 0.0, 1e-45].map(Key::to_word)
    );
}

fn stage_times_are_reported_only_on_request(fixture: &mut Fixture) {
    let case = Case::new(Pattern::Uniform, KeyType::U64, 300_000);
    assert!(fixture.check(&case).stage_times.iter().all(|time| time.is_zero()));
    let report = fixture.check(&case.with_options(|options| options.time_stages(true)));
    for stage in Stage::ALL {
        let is_expected = stage != Stage::Transfer || fixture.target == Target::GpuHost;
        assert_eq!(!report.time(stage).is_zero(), is_expected, "{stage:?}: {report:?}");
    }
    let narrow = fixture.check(
        &Case::new(Pattern::Uniform, KeyType::U8, 300_000).with_options(|options| options.time_stages(true)),
    );
    assert!(narrow.stage_times.iter().any(|time| !time.is_zero()));
}

fn report_counters_reflect_the_model(fixture: &mut Fixture) {
    let case = Case::new(Pattern::Uniform, KeyType::U64, 200_000);
    let default_report = fixture.check(&case);
    assert!(
        default_report.passes > 0 && default_report.nodes > 0 && default_report.leaves > 0,
        "{default_report:?}"
    );
    assert!(
        default_report.overflows == 0
            && default_report.rescued_keys == 0
            && default_report.full_network_keys < 10_000,
        "{default_report:?}"
    );
    assert_eq!(default_report.fallback, None);

    // Few buckets make leaves wider than any narrow network.
    let wide_leaves = Shrink { max_fanout: Some(32), ..Shrink::default() };
    let unguided = fixture.check(
        &case.clone().with_options(|options| options.leaf_sort(LeafSort::Network).shrink(wide_leaves)),
    );
    assert!(unguided.full_network_leaves > 0 && unguided.full_network_keys > 50_000, "{unguided:?}");
    let overflowing = fixture.check(&case.with_options(|options| options.shrink(OVERFLOWING_BUCKETS)));
    assert!(overflowing.overflows > 0 && overflowing.overflowed_keys > 0, "{overflowing:?}");
}

#[test]
fn keys_are_encoded_as_documented() {
    fn encode<K: Key>(key: K, order: Order) -> u64 {
        Codec::new(K::TYPE, order, FloatOrder::Total).encode(key.to_word())
    }
    assert_eq!(encode(5u16, Order::Ascending), 5);
    assert_eq!(encode(-1i8, Order::Ascending), 0x7f);
    assert_eq!(encode(1.0f32, Order::Ascending), 0xbf80_0000);
    assert_eq!(encode(-1.0f32, Order::Ascending), 0x407f_ffff);
    assert_eq!(encode(1.0f32, Order::Descending), 0x407f_ffff);
}

#[test]
fn one_shot_calls_sort() {
    let case = Case::new(Pattern::ManyDuplicates, KeyType::U64, 100_000).with_payload(Payload::Value64);
    let (mut keys_only, mut keys, mut values) =
        (case.words.clone(), case.words.clone(), case.generate_values());
    let order = cdfsort::argsort(&keys).unwrap();
    cdfsort::sort(&mut keys_only).unwrap();
    cdfsort::sort_pairs(&mut keys, &mut values).unwrap();
    let expected = case.compute_expected();
    assert!(keys_only == expected.keys && keys == expected.keys && values == expected.values);
    assert!(
        order.into_iter().map(|i| i as u64).eq(case.with_payload(Payload::Index).compute_expected().values)
    );
}

#[test]
fn unequal_lengths_are_rejected() {
    let mut keys = [3, 1, 2];
    let mismatch = Err(Error::LengthMismatch { keys: 3, values: 2 });
    assert_eq!(Sorter::default().sort_pairs(&mut keys, &mut [0u32; 2]), mismatch);
    assert_eq!(Sorter::default().argsort(&keys, &mut [0u32; 2]), mismatch);
    assert_eq!(keys, [3, 1, 2]);
}

#[test]
fn too_little_host_memory_is_an_error() {
    let mut sorter = Sorter::new(Options::default().backend(Backend::Cpu));
    for len in [1 << 50, usize::MAX] {
        let shape = Shape { len, key: KeyType::U64, payload: Payload::Value64 };
        assert!(matches!(sorter.reserve(shape), Err(Error::OutOfHostMemory { .. })));
        let scratch = sorter.scratch(shape).unwrap();
        assert!(scratch.device == Device::Cpu && scratch.bytes >= len);
    }
}

/// The scratch beyond five times the input that the smallest sorts may take.
const TABLE_BYTES: usize = 8 << 10;

#[test]
fn device_scratch_is_bounded_and_grows_with_the_length() {
    let mut lengths: Vec<usize> =
        (0..=36).flat_map(|bits| (8..16).map(move |eighths| (eighths << bits) / 8)).collect();
    lengths.extend(lengths.clone().iter().flat_map(|len| [len - 1, len + 1]));
    lengths.sort();
    for device in DeviceProperties::REFERENCE_DEVICES {
        for key in [KeyType::U8, KeyType::U16, KeyType::U32, KeyType::U64] {
            for payload in Payload::ALL {
                let mut previous_scratch = 0;
                for &len in &lengths {
                    let shape = Shape { len, key, payload };
                    let data_bytes = len * (key.bytes() + payload.value_bytes() + shape.index_bytes());
                    let bound =
                        if len >= 1 << 28 { data_bytes / 2 * 3 } else { 5 * data_bytes + TABLE_BYTES };
                    let scratch = compute_scratch_bytes(device, &Settings::default(), shape);
                    assert!(scratch <= bound, "{device:?}, {shape:?}: {scratch} is over {bound}");
                    assert!(
                        scratch >= previous_scratch,
                        "{device:?}, {shape:?}: {scratch} is under a shorter sort's {previous_scratch}"
                    );
                    previous_scratch = scratch;
                    // A sort in a green context runs in scratch that was sized for the whole device.
                    for limit in [1, 8, device.multiprocessor_count - 1] {
                        let subset = device.with_multiprocessor_limit(Some(limit));
                        assert!(
                            compute_scratch_bytes(subset, &Settings::default(), shape) <= scratch,
                            "{shape:?}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn device_scratch_does_not_shrink_where_argsort_switches_to_indexed_records() {
    let settings =
        Settings { model: "pgm".parse().unwrap(), shrink: SMALL_CAPACITIES, ..Settings::default() };
    for device in DeviceProperties::REFERENCE_DEVICES {
        for key in [KeyType::U32, KeyType::U64] {
            let scratch =
                |len| compute_scratch_bytes(device, &settings, Shape { len, key, payload: Payload::Index });
            assert!((4_000..4_200).map(scratch).is_sorted(), "{device:?}, {key}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn back_ends_agree_bit_for_bit() {
    let _gpu = lock_gpu_shared();
    let (mut cpu, mut gpu) = (Fixture::new(Target::Cpu), Fixture::new(Target::GpuHost));
    for key in KeyType::ALL {
        for (payload, floats) in
            Payload::ALL.into_iter().zip([FloatOrder::NumPy, FloatOrder::Total].repeat(2))
        {
            let case = Case::new(Pattern::FloatEdges, key, 3_000).with_payload(payload);
            let case = case.with_options(|options| options.floats(floats).shrink(SMALL_CAPACITIES));
            let ((cpu_result, cpu_output), (gpu_result, gpu_output)) = (cpu.run(&case), gpu.run(&case));
            assert!(cpu_result.is_ok() && gpu_result.is_ok() && cpu_output == gpu_output, "{case}");
        }
    }
}
