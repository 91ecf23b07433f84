//! The rules on contexts and synchronisation, checked without a GPU against `stub_driver.c`. `contexts.rs` checks
//! them against a real driver.
#![cfg(target_os = "linux")]

use crate::{
    faults::{get_driver_counter, set_driver_variable},
    nvrtc::build_stub_nvrtc,
    subprocess::{
        assert_commands_pass, build_rerun_command_with_libraries, build_shared_library, get_subprocess_role,
    },
};
use cdfsort::{
    Backend, DeviceSorter, Error, GpuError, KeyType, Options, Payload, RawSort, Report, Shape, Sorter,
    cudarc::driver::{result, sys::CUstream},
};
use std::ptr;
use tempfile::tempdir;

/// The handles in `stub_driver.c`.
const NO_CONTEXT: usize = 0;
const PRIMARY_CONTEXT: usize = 0x100;
const GREEN_CONTEXT: usize = 0x200;
const USER_CONTEXT: usize = 0x300;

/// A counting sort, a rank sort, merged runs, a gather pass and two partition passes.
const SHAPE_PER_ROUTE: [(KeyType, usize); 5] = [
    (KeyType::U8, 999),
    (KeyType::U32, 999),
    (KeyType::U32, 30_000),
    (KeyType::U64, 999_999),
    (KeyType::U32, 5_000_000),
];

/// Reruns the current test with the stub driver and a stub NVRTC, unless this process is that rerun.
fn run_with_stub_driver(test: fn()) {
    if get_subprocess_role().is_some() {
        return test();
    }
    let directory = tempdir().unwrap();
    let directory = directory.path();
    build_shared_library(include_str!("stub_driver.c"), &directory.join("libcuda.so"), &[]);
    build_stub_nvrtc(&directory.join("libnvrtc.so.12"), 12, 0, "90");
    let mut command = build_rerun_command_with_libraries("child", directory);
    assert_commands_pass([command.env("CDFSORT_NVRTC", directory).env("CDFSORT_CACHE_DIR", directory)]);
}

/// Runs `action` with `context` current, and checks that it is still current afterwards.
#[track_caller]
fn run_in_context<T>(context: usize, action: impl FnOnce() -> T) -> T {
    // SAFETY: the stub driver only stores the handle.
    unsafe { result::ctx::set_current(ptr::without_provenance_mut(context)) }.unwrap();
    let result = action();
    assert_eq!(result::ctx::get_current().unwrap().map_or(NO_CONTEXT, |context| context.addr()), context);
    result
}

fn get_stream_of(context: usize) -> CUstream {
    ptr::without_provenance_mut(context + 1)
}

fn sort_on_stream(
    sorter: &mut DeviceSorter,
    key: KeyType,
    len: usize,
    stream: CUstream,
) -> Result<Report, Error> {
    set_driver_variable("launch_contexts", 0);
    set_driver_variable("launch_streams", 0);
    // SAFETY: the stub driver runs no kernel, so the address is never accessed.
    unsafe { sorter.sort_raw(RawSort::keys(key, len, 1 << 60).stream(stream)) }
}

fn create_sorter() -> DeviceSorter {
    DeviceSorter::new(cdfsort::open_gpu(0).unwrap().default_stream(), Options::default()).unwrap()
}

#[test]
fn kernels_are_launched_in_the_context_of_the_stream() {
    run_with_stub_driver(|| {
        let mut sorter = create_sorter();
        for (current_context, stream, expected_context) in [
            (NO_CONTEXT, ptr::null_mut(), PRIMARY_CONTEXT),
            (USER_CONTEXT, ptr::null_mut(), PRIMARY_CONTEXT),
            (GREEN_CONTEXT, ptr::null_mut(), GREEN_CONTEXT),
            (GREEN_CONTEXT, get_stream_of(PRIMARY_CONTEXT), PRIMARY_CONTEXT),
            (PRIMARY_CONTEXT, get_stream_of(GREEN_CONTEXT), GREEN_CONTEXT),
        ] {
            for (key, len) in SHAPE_PER_ROUTE {
                run_in_context(current_context, || sort_on_stream(&mut sorter, key, len, stream)).unwrap();
                let counters =
                    ["launch_contexts", "launch_streams", "pending_launches"].map(get_driver_counter);
                let expected_bit = 1 << (expected_context >> 8);
                assert_eq!(
                    counters,
                    [expected_bit, expected_bit, 0],
                    "{current_context:#x}, {stream:?}, {len} {key}"
                );
            }
        }
        assert_eq!(get_driver_counter("context_synchronizations"), 0);
        let result = sort_on_stream(&mut sorter, KeyType::U32, 999, get_stream_of(USER_CONTEXT));
        assert_eq!(result, Err(Error::Gpu(GpuError::ForeignStream)));
    });
}

#[test]
fn rank_sort_has_a_block_for_each_multiprocessor_of_the_context() {
    run_with_stub_driver(|| {
        let mut sorter = create_sorter();
        for (context, multiprocessor_count) in
            [(PRIMARY_CONTEXT, 132), (GREEN_CONTEXT, 32), (PRIMARY_CONTEXT, 132)]
        {
            sort_on_stream(&mut sorter, KeyType::U32, 132 * 16, get_stream_of(context)).unwrap();
            assert_eq!(get_driver_counter("first_grid_blocks"), multiprocessor_count);
        }
    });
}

#[test]
fn every_call_restores_the_current_context() {
    run_with_stub_driver(|| {
        // Loads the driver, and creates no context.
        cdfsort_cuda::get_driver_version().unwrap();
        for context in [USER_CONTEXT, GREEN_CONTEXT, NO_CONTEXT] {
            let mut sorter = run_in_context(context, create_sorter);
            set_driver_variable("fail_launches", 1);
            run_in_context(context, || sort_on_stream(&mut sorter, KeyType::U64, 999_999, ptr::null_mut()))
                .unwrap_err();
            set_driver_variable("fail_launches", 0);
            run_in_context(context, || drop(sorter));

            let mut host_sorter = Sorter::new(Options::default().backend(Backend::Gpu));
            run_in_context(context, || host_sorter.sort(&mut vec![0u64; 2_000_000])).unwrap();
            run_in_context(context, || drop(host_sorter));

            // SAFETY: the stub driver never destroys a context.
            let found =
                run_in_context(context, || unsafe { cdfsort::get_stream_context(0, ptr::null_mut()) });
            let expected = if context == USER_CONTEXT { USER_CONTEXT } else { PRIMARY_CONTEXT };
            assert_eq!(found.unwrap().cu_ctx().addr(), expected);
        }
    });
}

#[test]
fn enqueue_neither_waits_nor_reads_back() {
    run_with_stub_driver(|| {
        let mut sorter = create_sorter();
        sorter.reserve(Shape { len: 5_000_000, key: KeyType::U64, payload: Payload::None }).unwrap();
        for (key, len) in SHAPE_PER_ROUTE {
            set_driver_variable("blocking_calls", 0);
            for _ in 0..2 {
                // SAFETY: the stub driver runs no kernel, so the address is never accessed.
                unsafe { sorter.enqueue_raw(RawSort::keys(key, len, 1 << 60)) }.unwrap();
            }
            assert_eq!(get_driver_counter("blocking_calls"), 0, "{len} {key}");
            assert!(get_driver_counter("pending_launches") >= 2);
            sorter.wait().unwrap();
            assert_eq!(get_driver_counter("pending_launches"), 0);
        }
    });
}

#[test]
fn scratch_is_neither_freed_nor_shared_while_a_sort_may_use_it() {
    run_with_stub_driver(|| {
        let sort = RawSort::keys(KeyType::U32, 30_000, 1 << 60);
        // SAFETY: the stub driver runs no kernel and destroys no stream.
        let enqueue = |sorter: &mut DeviceSorter, sort| unsafe { sorter.enqueue_raw(sort) }.unwrap();
        let mut sorter = create_sorter();
        enqueue(&mut sorter, sort);
        assert_eq!(["event_records", "stream_waits"].map(get_driver_counter), [1, 0]);
        enqueue(&mut sorter, sort.stream(get_stream_of(PRIMARY_CONTEXT)));
        assert_eq!(["event_records", "stream_waits"].map(get_driver_counter), [2, 1]);
        enqueue(
            &mut sorter,
            RawSort::keys(KeyType::U32, 39_000, 1 << 60).stream(get_stream_of(PRIMARY_CONTEXT)),
        );
        drop(sorter);
        assert_eq!(get_driver_counter("frees_with_pending_launches"), 0);
    });
}

#[test]
fn calls_that_would_break_a_capture_are_refused() {
    run_with_stub_driver(|| {
        let sort = RawSort::keys(KeyType::U32, 999_999, 1 << 60);
        let linear = Options::default().model("linear".parse().unwrap());
        let mut host_fitted_sorter = DeviceSorter::new(create_sorter().stream().clone(), linear).unwrap();
        host_fitted_sorter.reserve(sort.shape()).unwrap();
        let mut sorter = create_sorter();
        set_driver_variable("is_capturing", 1);
        set_driver_variable("blocking_calls", 0);
        // SAFETY: the stub driver runs no kernel, so the address is never accessed.
        let errors = unsafe {
            [sorter.enqueue_raw(sort), sorter.sort_raw(sort).map(drop), host_fitted_sorter.enqueue_raw(sort)]
        };
        let [not_reserved, blocking, host_fitted] = errors.map(|result| result.unwrap_err().to_string());
        assert!(not_reserved.contains("call `reserve` before the capture"), "{not_reserved}");
        assert!(blocking.contains("use an `enqueue_` call"), "{blocking}");
        assert!(host_fitted.contains("`linear` is fitted on the host"), "{host_fitted}");
        assert_eq!(["blocking_calls", "pending_launches"].map(get_driver_counter), [0, 0]);
    });
}
