//! Lengths past what a float or a 32-bit integer can count, and the bound on a bad case's time.

use crate::{
    fixture::{create_stream, lock_gpu_exclusive},
    inputs::{Pattern, generate_adversarial_words},
    models::BadModel,
};
use cdfsort::{
    Backend, DeviceSorter, Key, KeyType, Model, Options, Payload, RawSort, Sorter,
    cudarc::driver::{LaunchConfig, PushKernelArg},
};
use cdfsort_cuda::{DeviceBuffer, Source};
use rayon::prelude::*;
use std::time::{Duration, Instant};

/// Generates, sorts and verifies on the device. `frequent_sixteenths` in 16 keys have one value.
fn check_on_device(key: KeyType, payload: Payload, len: usize, frequent_sixteenths: u32) {
    let stream = create_stream();
    let defines = [("KEY_BYTES", key.bytes().to_string())];
    let module =
        Source { file: "huge.cu", text: include_str!("huge.cu"), defines: &defines }.load(stream.context());
    let [generate, verify] =
        ["generate_keys", "verify_output"].map(|name| module.as_ref().unwrap().load_function(name).unwrap());
    let buffers = [key.bytes(), if payload == Payload::None { 0 } else { 8 }].map(|width| {
        let mut buffer = DeviceBuffer::new(stream.context().clone());
        buffer.reserve(len * width, usize::MAX).unwrap();
        buffer
    });
    let [keys, indices] = buffers.each_ref().map(DeviceBuffer::pointer);
    let sort = match payload {
        Payload::None => RawSort::keys(key, len, keys),
        Payload::Index => RawSort::argsort(key, len, keys, indices, 8),
        _ => RawSort::pairs(key, len, keys, indices, 8),
    };
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    let mut totals = stream.alloc_zeros::<u64>(2).unwrap();
    let (key_count, are_keys_sorted) = (len as u64, u32::from(payload != Payload::Index));
    let config = LaunchConfig::for_num_elems(1 << 19);
    // SAFETY: the arguments are the kernels', and the buffers hold `len` elements.
    let report = unsafe {
        stream
            .launch_builder(&generate)
            .arg(&keys)
            .arg(&indices)
            .arg(&key_count)
            .arg(&frequent_sixteenths)
            .launch(config)
            .unwrap();
        let report = sorter.sort_raw(sort).unwrap();
        let mut launch = stream.launch_builder(&verify);
        launch
            .arg(&keys)
            .arg(&indices)
            .arg(&key_count)
            .arg(&frequent_sixteenths)
            .arg(&are_keys_sorted)
            .arg(&mut totals);
        launch.launch(config).unwrap();
        report
    };
    assert_eq!(
        stream.clone_dtoh(&totals).unwrap(),
        [0, 0],
        "{:?}, {frequent_sixteenths}/16 frequent: {report:?}",
        sort.shape()
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_past_2_24() {
    let _gpu = lock_gpu_exclusive();
    for key in [KeyType::U8, KeyType::U16, KeyType::U32, KeyType::U64] {
        for (payload, frequent_sixteenths) in
            [(Payload::None, 0), (Payload::None, 16), (Payload::Index, 8), (Payload::Value64, 0)]
        {
            check_on_device(key, payload, (1 << 24) + 3, frequent_sixteenths);
        }
        // Long enough for indexed records.
        check_on_device(key, Payload::Index, (1 << 25) + 3, 1);
    }
}

#[test]
#[ignore = "needs a GPU with 64 GB"]
fn gpu_past_2_31() {
    let _gpu = lock_gpu_exclusive();
    check_on_device(KeyType::U64, Payload::Value64, (1 << 28) + 3, 1);
    // Both sides of the length at which a stable pass widens its look-back states.
    check_on_device(KeyType::U32, Payload::Value64, (1 << 30) - 1, 1);
    check_on_device(KeyType::U32, Payload::Value64, (1 << 30) + 3, 1);
    check_on_device(KeyType::U64, Payload::None, (1 << 31) + 3, 1);
    check_on_device(KeyType::U32, Payload::Index, (1 << 31) + 3, 1);
    check_on_device(KeyType::U16, Payload::Value64, (1 << 31) + 3, 1);
}

#[test]
#[ignore = "needs a GPU with 64 GB"]
fn gpu_past_2_32() {
    let _gpu = lock_gpu_exclusive();
    for key in [KeyType::U8, KeyType::U16, KeyType::U32] {
        // At 15 in 16, the one value alone has more than 2^32 keys.
        for frequent_sixteenths in [0, 15] {
            check_on_device(key, Payload::None, (9 << 29) + 3, frequent_sixteenths);
        }
    }
    check_on_device(KeyType::U8, Payload::Index, (1 << 32) + 3, 0);
}

/// Sorts a multiplicative sequence, which holds each value of `K` equally often up to rounding.
fn check_on_host<K: Key + Ord>(backend: Backend, len: usize) {
    let mut keys: Vec<K> = (0..len)
        .into_par_iter()
        .map(|i| K::from_word((i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
        .collect();
    let hash = |keys: &[K]| {
        let hashes = keys.par_iter().map(|key| fastrand::Rng::with_seed(key.to_word()).u64(..));
        hashes.reduce(|| 0, u64::wrapping_add)
    };
    let hash_before = hash(&keys);
    Sorter::new(Options::default().backend(backend)).sort(&mut keys).unwrap();
    assert!(keys.par_windows(2).all(|pair| pair[0] <= pair[1]) && hash(&keys) == hash_before);
}

#[test]
fn cpu_past_2_24() {
    check_on_host::<u32>(Backend::Cpu, (1 << 24) + 3);
    check_on_host::<u8>(Backend::Cpu, (1 << 24) + 3);
}

#[test]
#[ignore = "needs 48 GB of memory"]
fn cpu_past_2_32() {
    let _gpu = lock_gpu_exclusive();
    check_on_host::<u8>(Backend::Cpu, (1 << 32) + 3);
    check_on_host::<u32>(Backend::Cpu, (1 << 32) + 3);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_copies_past_2_32_bytes() {
    let _gpu = lock_gpu_exclusive();
    check_on_host::<u64>(Backend::Gpu, (1 << 29) + 3);
}

/// `measure_sort` gives how long a sort of these keys with these options takes.
fn check_bad_cases_cost_at_most_five_times(mut measure_sort: impl FnMut(&[u64], Options) -> Duration) {
    const LEN: usize = 1 << 24;
    let mut measure_best_of_3 =
        |keys: &[u64], options: Options| (0..3).map(|_| measure_sort(keys, options.clone())).min().unwrap();
    let uniform = Pattern::Uniform.generate_words(KeyType::U64, LEN, 0);
    let baseline = measure_best_of_3(&uniform, Options::default());
    let [constant, reversed] = [BadModel::Constant, BadModel::Reversed]
        .map(|bad_case| Options::default().model(Model::new(bad_case)));
    let adversarial =
        measure_best_of_3(&generate_adversarial_words(KeyType::U64, LEN, 0), Options::default());
    let ratios = [adversarial, measure_best_of_3(&uniform, constant), measure_best_of_3(&uniform, reversed)]
        .map(|bad_case| bad_case.div_duration_f64(baseline));
    println!(
        "baseline {baseline:?}; adversarial input, constant model, reversed model: {ratios:.2?} times that"
    );
    assert!(ratios.iter().all(|&ratio| ratio <= 5.0));
}

#[test]
#[ignore = "needs an idle machine"]
fn cpu_bad_cases_cost_at_most_five_times() {
    let (_gpu, mut sorter) = (lock_gpu_exclusive(), Sorter::default());
    check_bad_cases_cost_at_most_five_times(|keys, options| {
        sorter.set_options(options.backend(Backend::Cpu));
        let (mut keys, start) = (keys.to_vec(), Instant::now());
        sorter.sort(&mut keys).unwrap();
        start.elapsed()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bad_cases_cost_at_most_five_times() {
    let (_gpu, stream) = (lock_gpu_exclusive(), create_stream());
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    check_bad_cases_cost_at_most_five_times(|keys, options| {
        sorter.set_options(options).unwrap();
        let mut keys = stream.clone_htod(keys).unwrap();
        stream.synchronize().unwrap();
        let start = Instant::now();
        sorter.sort(&mut keys).unwrap();
        start.elapsed()
    });
}
