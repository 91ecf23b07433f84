//! Each fault ends in the right result or in an error that names it, and no key is lost.
#![cfg(target_os = "linux")]

use crate::{
    case::{Case, KEY_TYPE_PER_WIDTH, SMALL_CAPACITIES},
    fixture::{Fixture, Target, lock_gpu_shared},
    inputs::{Pattern, generate_adversarial_words},
    subprocess::{
        assert_commands_pass, build_rerun_command, build_rerun_command_with_libraries, build_shared_library,
        get_subprocess_role,
    },
};
use cdfsort::{
    Backend, Device, DeviceSorter, Error, GpuError, KeyType, Options, Payload, Shape, Sorter, cudarc,
};
use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
};
use tempfile::tempdir;

/// Checks that `gpu` fails and loses nothing, and that `auto` sorts and gives the same cause. Returns it.
fn check_gpu_failure() -> GpuError {
    let case = Case::new(Pattern::ManyDuplicates, KeyType::U64, 50_000).with_payload(Payload::Value64);
    let (mut keys, mut values) = (case.words.clone(), case.generate_values());
    let result = Sorter::new(Options::default().backend(Backend::Gpu)).sort_pairs(&mut keys, &mut values);
    let Err(Error::Gpu(cause)) = result else { panic!("{result:?}") };
    assert!(keys == case.words && values == case.generate_values());

    let report = Sorter::new(Options::default().gpu_from(0)).sort_pairs(&mut keys, &mut values).unwrap();
    assert_eq!(report.device, Device::Cpu);
    assert_eq!(report.fallback.unwrap().split(':').next(), cause.to_string().split(':').next());
    assert!(keys == case.compute_expected().keys && values == case.compute_expected().values);
    cause
}

#[test]
fn missing_driver_or_device_is_reported() {
    if get_subprocess_role().is_none() {
        return assert_commands_pass([build_rerun_command("child")
            .env("CUDA_VISIBLE_DEVICES", "")
            .env_remove("LD_LIBRARY_PATH")]);
    }
    let cause = check_gpu_failure();
    assert!(matches!(cause, GpuError::NoDriver | GpuError::NoDevice { ordinal: 0, count: 0 }), "{cause}");
}

#[test]
fn stub_old_and_incomplete_drivers_are_reported() {
    if let Some(expected) = get_subprocess_role() {
        let cause = check_gpu_failure();
        assert!(cause.to_string().contains(&expected), "{cause}");
        return assert_eq!(cdfsort::open_gpu(0).unwrap_err(), Error::Gpu(cause));
    }
    let build_driver_source = |init_status: i32, version: i32| {
        format!(
            "int cuInit(unsigned flags) {{ return {init_status}; }}
             int cuDriverGetVersion(int* version) {{ *version = {version}; return 0; }}
             int cuGetErrorString(int error, const char** text) {{ return 1; }}"
        )
    };
    for (source, expected) in [
        (build_driver_source(34, 13000), "is a stub, not a driver"),
        (build_driver_source(100, 13000), "there is no GPU 0"),
        (build_driver_source(803, 13000), "did not start (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        (build_driver_source(0, 11040), "too old: it supports CUDA 11.4"),
        (build_driver_source(0, 13000), "has no `cuDeviceGet`"),
        ("int nothing;".into(), "has no `cuInit`"),
    ] {
        let directory = tempdir().unwrap();
        build_shared_library(&source, &directory.path().join("libcuda.so"), &[]);
        assert_commands_pass([&mut build_rerun_command_with_libraries(expected, directory.path())]);
    }
}

#[test]
fn small_sort_does_not_load_the_driver() {
    if get_subprocess_role().is_some() {
        let mut keys = Pattern::Uniform.generate_words(KeyType::U64, 1_000_000, 1);
        let report = Sorter::default().sort(&mut keys).unwrap();
        return assert!(keys.is_sorted() && report.device == Device::Cpu && report.fallback.is_none());
    }
    let directory = tempdir().unwrap();
    let exit_on_load =
        "#include <stdlib.h>\n__attribute__((constructor)) static void loaded(void) { exit(3); }";
    build_shared_library(exit_on_load, &directory.path().join("libcuda.so"), &[]);
    assert_commands_pass([
        build_rerun_command_with_libraries("child", directory.path()).env("RAYON_NUM_THREADS", "1")
    ]);
}

#[test]
#[ignore = "needs a GPU"]
fn auto_selects_an_open_gpu_over_one_cpu_thread() {
    let _gpu = lock_gpu_shared();
    cdfsort::open_gpu(0).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (len, device) in [(1_000_000, Device::Gpu), (1_000, Device::Cpu)] {
        let mut keys = Pattern::Uniform.generate_words(KeyType::U64, len, 1);
        let report = pool.install(|| Sorter::default().sort(&mut keys)).unwrap();
        assert!(keys.is_sorted() && report.device == device, "{report:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn missing_nvrtc_is_reported() {
    if get_subprocess_role().is_some() {
        let cause = check_gpu_failure();
        return assert!(matches!(cause, GpuError::NoNvrtc(_)), "{cause}");
    }
    let (_gpu, empty) = (lock_gpu_shared(), tempdir().unwrap());
    assert_commands_pass([build_rerun_command("child")
        .env("CDFSORT_NVRTC", empty.path())
        .env("CDFSORT_CACHE_DIR", empty.path())]);
}

/// The current test, with its kernel cache in `directory`.
fn build_command_with_cache(directory: &Path) -> Command {
    let mut command = build_rerun_command("child");
    command.env("CDFSORT_CACHE_DIR", directory);
    command
}

/// Sorts with the kernels that compile fastest.
fn sort_u8_keys() {
    Fixture::new(Target::GpuHost).check(&Case::new(Pattern::Uniform, KeyType::U8, 10_000));
}

#[test]
#[ignore = "needs a GPU"]
fn cache_survives_concurrent_writers_and_corruption() {
    if get_subprocess_role().is_some() {
        return sort_u8_keys();
    }
    let (_gpu, cache) = (lock_gpu_shared(), tempdir().unwrap());
    let without_nvrtc =
        || assert_commands_pass([build_command_with_cache(cache.path()).env("CDFSORT_NVRTC", cache.path())]);
    assert_commands_pass([
        &mut build_command_with_cache(cache.path()),
        &mut build_command_with_cache(cache.path()),
    ]);
    without_nvrtc();

    let files: Vec<_> = fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()).collect();
    let [file] = &files[..] else { panic!("the cache holds {files:?}") };
    let mut corrupt = fs::read(file).unwrap();
    corrupt[100] ^= 1;
    fs::write(file, &corrupt).unwrap();
    assert_commands_pass([&mut build_command_with_cache(cache.path())]);
    assert!(fs::read(file).unwrap() != corrupt);
}

#[test]
#[ignore = "needs a GPU"]
fn unwritable_cache_is_ignored() {
    if get_subprocess_role().is_some() {
        return sort_u8_keys();
    }
    let (_gpu, read_only) = (lock_gpu_shared(), tempdir().unwrap());
    // Root ignores permissions, but cannot create a directory inside a file.
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::set_permissions(&read_only, Permissions::from_mode(0o555)).unwrap();
    assert_commands_pass([
        &mut build_command_with_cache(read_only.path()),
        &mut build_command_with_cache(&file.path().join("cache")),
    ]);
}

/// Runs the current test with `faulty_driver.c`.
fn rerun_with_faulty_driver() {
    let (_gpu, directory, link_stub_directory) = (lock_gpu_shared(), tempdir().unwrap(), tempdir().unwrap());
    // Depending on the real driver makes its other symbols this library's too.
    let link_stub = link_stub_directory.path().join("libcuda.so.1");
    build_shared_library("int nothing;", &link_stub, &["-Wl,-soname,libcuda.so.1"]);
    let flags = ["-Wl,--no-as-needed", link_stub.to_str().unwrap(), "-ldl"];
    build_shared_library(include_str!("faulty_driver.c"), &directory.path().join("libcuda.so"), &flags);
    assert_commands_pass([&mut build_rerun_command_with_libraries("child", directory.path())]);
}

pub fn set_driver_variable(name: &str, value: usize) {
    // SAFETY: the test driver defines each name as a `size_t`, and no other thread is in the driver.
    unsafe { **cudarc::driver::sys::culib().get::<*mut usize>(name).unwrap() = value }
}

#[test]
#[ignore = "needs a GPU"]
fn only_a_failed_copy_back_loses_keys() {
    if get_subprocess_role().is_none() {
        return rerun_with_faulty_driver();
    }
    set_driver_variable("fail_allocations", 1);
    assert!(check_gpu_failure().is_out_of_memory());
    set_driver_variable("fail_allocations", 0);
    for (fault, value) in [("fail_launches", 1), ("fail_uploads_of_size", 400_000)] {
        set_driver_variable(fault, value);
        assert!(matches!(check_gpu_failure(), GpuError::Driver(_)), "{fault}");
        set_driver_variable(fault, 0);
    }
    for (len, copy_bytes) in [(50_000, 400_000), (1 << 20, 2 << 20)] {
        set_driver_variable("fail_downloads_of_size", copy_bytes);
        let case = Case::new(Pattern::Uniform, KeyType::U64, len);
        let mut sorter = Sorter::new(Options::default().gpu_from(0));
        assert!(matches!(sorter.sort(&mut case.words.clone()), Err(Error::LostInCopyBack(_))));

        // `argsort` overwrites no keys, so it can still fall back.
        let mut indices = vec![0u64; len];
        assert!(sorter.argsort(&case.words, &mut indices).unwrap().fallback.is_some());
        assert!(indices == case.with_payload(Payload::Index).compute_expected().values);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn reserved_sorter_allocates_nothing() {
    const RESERVED_LEN: usize = 600_000;
    if get_subprocess_role().is_none() {
        return rerun_with_faulty_driver();
    }
    let stream = cdfsort::open_gpu(0).unwrap().default_stream();
    let mut device_keys = stream.alloc_zeros::<u64>(RESERVED_LEN).unwrap();
    let mut device_sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    let mut host_sorter = Sorter::new(Options::default().backend(Backend::Gpu));
    device_sorter.reserve(Shape { len: RESERVED_LEN, key: KeyType::U64, payload: Payload::None }).unwrap();
    for key in KEY_TYPE_PER_WIDTH {
        host_sorter.reserve(Shape { len: RESERVED_LEN, key, payload: Payload::Index }).unwrap();
    }
    let mut indexed_sorter = Sorter::new(Options::default().backend(Backend::Gpu).shrink(SMALL_CAPACITIES));
    indexed_sorter.reserve(Shape { len: 4_097, key: KeyType::U32, payload: Payload::Index }).unwrap();

    set_driver_variable("fail_allocations", 1);
    for len in [4_096, 4_097, 20] {
        let (keys, mut indices): (Vec<u32>, _) = ((0..len).rev().collect(), vec![0u32; len as usize]);
        indexed_sorter.argsort(&keys, &mut indices).unwrap();
        assert!(indices == keys);
    }
    for len in [RESERVED_LEN, 3, 5_000, 40_000, RESERVED_LEN - 1] {
        for words in [
            Pattern::SparseBits.generate_words(KeyType::U64, len, 0),
            generate_adversarial_words(KeyType::U64, len.max(8), 0),
        ] {
            let mut view = device_keys.slice_mut(..words.len());
            stream.memcpy_htod(&words, &mut view).unwrap();
            device_sorter.sort(&mut view).unwrap();
            let sorted = stream.clone_dtoh(&view).unwrap();

            let mut indices = vec![0usize; words.len()];
            host_sorter
                .argsort(&words.iter().map(|&word| word as i16).collect::<Vec<_>>(), &mut indices)
                .unwrap();
            host_sorter.argsort(&words, &mut indices).unwrap();
            assert!(sorted.is_sorted() && indices.iter().map(|&i| words[i]).eq(sorted));
        }
    }
}

pub fn get_driver_counter(name: &str) -> usize {
    // SAFETY: the test driver defines each name as a `size_t`, and no other thread is in the driver.
    unsafe { **cudarc::driver::sys::culib().get::<*const usize>(name).unwrap() }
}

#[test]
#[ignore = "needs a GPU"]
fn sorts_synchronize_after_uploads_and_before_returning() {
    if get_subprocess_role().is_none() {
        return rerun_with_faulty_driver();
    }
    let stream = cdfsort::open_gpu(0).unwrap().default_stream();
    for model in ["tree", "pgm"] {
        let mut sorter =
            DeviceSorter::new(stream.clone(), Options::default().model(model.parse().unwrap())).unwrap();
        // A rank sort, one run, several runs, and a partition pass.
        for len in [100, 6_000, 50_000, 200_000] {
            sorter.set_options(sorter.options().clone().always_partition(len == 6_000)).unwrap();
            let mut keys = stream.clone_htod(&Pattern::Uniform.generate_words(KeyType::U64, len, 0)).unwrap();
            stream.synchronize().unwrap();
            let uploads_before = get_driver_counter("total_uploads");
            sorter.sort(&mut keys).unwrap();
            assert_eq!(get_driver_counter("pending_launches"), 0, "{model}, {len} keys");
            assert_eq!(get_driver_counter("launches_with_pending_upload"), 0, "{model}, {len} keys");
            assert_eq!(
                get_driver_counter("total_uploads") > uploads_before,
                model == "pgm" && len == 200_000
            );
        }
    }
}
