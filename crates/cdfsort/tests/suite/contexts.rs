//! Sorting inside a host program that has CUDA contexts and work of its own.
// The tests create green contexts, which cudarc's `cuda-12000` bindings lack.
#![cfg(feature = "cuda-13000")]

use crate::{
    case::{Case, FANOUT_4, KEY_TYPE_PER_WIDTH, SortOutput},
    fixture::{create_stream, lock_gpu_shared},
    inputs::Pattern,
    subprocess::{assert_commands_pass, build_rerun_command, get_subprocess_role},
};
use cdfsort::{
    Backend, DeviceSorter, Error, GpuError, KeyType, Options, Payload, RawSort, Report, Sorter,
    cudarc::driver::{
        CudaContext, DevicePtr, LaunchConfig, PushKernelArg,
        result::{self, stream::StreamKind},
        sys,
    },
};
use cdfsort_cuda::Source;
use std::{mem, ptr, sync::Arc, thread};

fn get_current_context() -> Option<sys::CUcontext> {
    result::ctx::get_current().unwrap()
}

/// Calls every GPU entry point, successfully or not, with `caller_context` current, and checks that it stays so.
fn assert_context_is_preserved(caller_context: Option<&CudaContext>) {
    let stream = create_stream();
    let case = Case::new(Pattern::Uniform, KeyType::U64, 2_000_000);
    let mut keys = stream.clone_htod(&case.words).unwrap();
    let mut indices = stream.alloc_zeros::<u32>(case.words.len()).unwrap();
    let owned_stream = create_stream();
    let expected = caller_context.map(CudaContext::cu_ctx);
    // SAFETY: the handle is null or a live context.
    unsafe { result::ctx::set_current(expected.unwrap_or(ptr::null_mut())) }.unwrap();
    let assert_preserved = |step: &str| assert_eq!(get_current_context(), expected, "after {step}");

    cdfsort::open_gpu(0).unwrap();
    assert_preserved("open_gpu");
    let host_fitted = Options::default().model("pgm".parse().unwrap()).time_stages(true);
    let mut sorter = DeviceSorter::new(owned_stream, host_fitted).unwrap();
    assert_preserved("DeviceSorter::new");
    sorter.reserve(case.shape()).unwrap();
    assert_preserved("reserve");
    sorter.argsort(&keys, &mut indices).unwrap();
    assert_preserved("argsort");
    sorter.sort(&mut keys).unwrap();
    assert_preserved("sort");
    sorter.set_options(Options::default().device_memory_budget(1)).unwrap();
    sorter.sort_pairs(&mut keys, &mut indices).unwrap_err();
    assert_preserved("an error");
    drop(sorter);
    assert_preserved("dropping a DeviceSorter");

    let mut host_keys = case.words.clone();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let mut sorter = Sorter::new(Options::default().backend(Backend::Gpu));
    pool.install(|| sorter.sort(&mut host_keys)).unwrap();
    assert_eq!(pool.broadcast(|_| get_current_context().is_none()), [true; 2]);
    sorter.sort(&mut host_keys).unwrap();
    assert_preserved("Sorter::sort");
    drop(sorter);
    assert_preserved("dropping a Sorter");
    assert!(host_keys == case.compute_expected().keys && stream.clone_dtoh(&keys).unwrap() == host_keys);
}

#[test]
#[ignore = "needs a GPU"]
fn current_context_is_preserved() {
    let _gpu = lock_gpu_shared();
    thread::spawn(|| assert_context_is_preserved(None)).join().unwrap();
    assert_context_is_preserved(Some(&CudaContext::new_non_primary(0, 0).unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn stream_of_another_context_is_rejected() {
    let _gpu = lock_gpu_shared();
    let stream = create_stream();
    let keys = stream.clone_htod(&[3u32, 1, 2]).unwrap();
    let sort = RawSort::keys(KeyType::U32, 3, keys.device_ptr(&stream).0);
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    let foreign_stream = CudaContext::new_non_primary(0, 0).unwrap().new_stream().unwrap();
    // SAFETY: the keys and the stream are live.
    let result = unsafe { sorter.sort_raw(sort.stream(foreign_stream.cu_stream())) };
    assert_eq!(result, Err(Error::Gpu(GpuError::ForeignStream)));
    assert_eq!(stream.clone_dtoh(&keys).unwrap(), [3, 1, 2]);
}

#[test]
#[ignore = "needs a GPU"]
fn stream_context_is_found_and_stays_the_callers() {
    let _gpu = lock_gpu_shared();
    let primary = cdfsort::open_gpu(0).unwrap();
    // SAFETY: each stream is live or null, and its context outlives everything that is created from the result.
    let get_context = |stream| unsafe { cdfsort::get_stream_context(0, stream) }.unwrap();
    assert!(Arc::ptr_eq(&get_context(create_stream().cu_stream()), &primary));

    let stream = CudaContext::new_non_primary(0, 0).unwrap().new_stream().unwrap();
    let context = get_context(ptr::null_mut());
    assert!(context == *stream.context() && Arc::ptr_eq(&context, &get_context(stream.cu_stream())));
    let mut keys = stream.clone_htod(&[3u32, 1, 2]).unwrap();
    DeviceSorter::new(context.default_stream(), Options::default()).unwrap().sort(&mut keys).unwrap();
    drop(context);
    assert_eq!(stream.clone_dtoh(&keys).unwrap(), [1, 2, 3]);

    // The driver may give the next context the handle of a destroyed one.
    let destroyed_context = Arc::as_ptr(&get_context(stream.cu_stream()));
    drop((keys, stream));
    let _next_context = CudaContext::new_non_primary(0, 0).unwrap();
    assert_ne!(Arc::as_ptr(&get_context(ptr::null_mut())), destroyed_context);
}

/// A green context of GPU 0.
struct GreenContext {
    handle: sys::CUgreenCtx,
    context: sys::CUcontext,
}

impl GreenContext {
    fn new(multiprocessor_count: u32) -> Self {
        let device = cdfsort::open_gpu(0).unwrap().cu_device();
        // SAFETY: all-zero bytes are valid for these C structs and handles, and each pointer is to a local variable.
        unsafe {
            let (mut all, mut subset, mut descriptor, mut handle, mut context) = mem::zeroed();
            let resource_type = sys::CUdevResourceType::CU_DEV_RESOURCE_TYPE_SM;
            sys::cuDeviceGetDevResource(device, &mut all, resource_type).result().unwrap();
            sys::cuDevSmResourceSplitByCount(
                &mut subset,
                &mut 1,
                &all,
                ptr::null_mut(),
                0,
                multiprocessor_count,
            )
            .result()
            .unwrap();
            sys::cuDevResourceGenerateDesc(&mut descriptor, &mut subset, 1).result().unwrap();
            let flags = sys::CUgreenCtxCreate_flags::CU_GREEN_CTX_DEFAULT_STREAM as u32;
            sys::cuGreenCtxCreate(&mut handle, descriptor, device, flags).result().unwrap();
            sys::cuCtxFromGreenCtx(&mut context, handle).result().unwrap();
            Self { handle, context }
        }
    }

    /// Sorts keys that pending work in this context has yet to write: on its default stream while it is current, or
    /// on a stream of its own while the primary context is.
    fn check_sort(&self, sorter: &mut DeviceSorter, case: &Case, use_default_stream: bool) -> Report {
        let primary_stream = sorter.stream().clone();
        sorter.set_options(case.options.clone()).unwrap();
        sorter.reserve(case.shape()).unwrap();
        let key_bytes = case.key.bytes();
        let input: Vec<u8> =
            case.words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(key_bytes)).collect();
        let input = primary_stream.clone_htod(&input).unwrap();
        let keys = primary_stream.alloc_zeros::<u8>(input.len()).unwrap();
        let values = primary_stream.clone_htod(&case.generate_values()).unwrap();
        let delay_buffer = primary_stream.alloc_zeros::<u8>(1 << 28).unwrap();
        primary_stream.synchronize().unwrap();
        let [input_address, keys_address, delay_address] =
            [&input, &keys, &delay_buffer].map(|buffer| buffer.device_ptr(&primary_stream).0);
        let sort = match case.payload {
            Payload::None => RawSort::keys(case.key, case.words.len(), keys_address),
            _ => RawSort::pairs(
                case.key,
                case.words.len(),
                keys_address,
                values.device_ptr(&primary_stream).0,
                8,
            ),
        };

        // SAFETY: the context and the buffers are live, and the buffers are used on one stream until it is idle.
        let report = unsafe {
            result::ctx::set_current(self.context).unwrap();
            let stream = if use_default_stream {
                ptr::null_mut()
            } else {
                result::stream::create(StreamKind::NonBlocking).unwrap()
            };
            for _ in 0..10 {
                result::memset_d8_async(delay_address, 0, delay_buffer.len(), stream).unwrap();
            }
            result::memcpy_dtod_async(keys_address, input_address, input.len(), stream).unwrap();
            if !use_default_stream {
                primary_stream.context().bind_to_thread().unwrap();
            }
            let context_before = get_current_context();
            let report = sorter.sort_raw(sort.stream(stream)).unwrap();
            assert_eq!(get_current_context(), context_before);
            if !use_default_stream {
                result::stream::destroy(stream).unwrap();
            }
            report
        };

        let to_word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let keys = primary_stream.clone_dtoh(&keys).unwrap().chunks(key_bytes).map(to_word).collect();
        assert!(
            SortOutput { keys, values: primary_stream.clone_dtoh(&values).unwrap() }
                == case.compute_expected(),
            "{case}"
        );
        report
    }
}

impl Drop for GreenContext {
    fn drop(&mut self) {
        // SAFETY: the context is live, idle, and not current.
        unsafe { sys::cuGreenCtxDestroy(self.handle) };
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sort_in_a_green_context_is_ordered_after_its_work() {
    let _gpu = lock_gpu_shared();
    let mut sorter = DeviceSorter::new(create_stream(), Options::default()).unwrap();
    // One sorter serves a context after the previous one has been destroyed.
    for (multiprocessor_count, use_default_stream) in [(8, true), (32, false), (32, true)] {
        let context = GreenContext::new(multiprocessor_count);
        for key in KEY_TYPE_PER_WIDTH {
            for payload in [Payload::None, Payload::Value64] {
                for len in [1_000, 50_000, 1_000_000] {
                    let case = Case::new(Pattern::SparseBits, key, len).with_payload(payload);
                    context.check_sort(&mut sorter, &case, use_default_stream);
                }
            }
        }
        let case = Case::new(Pattern::Uniform, KeyType::U64, 1_000_000);
        let case = case.with_options(|options| options.shrink(FANOUT_4).time_stages(use_default_stream));
        assert!(context.check_sort(&mut sorter, &case, use_default_stream).passes > 2);
    }
}

/// A rank sort, which has no leaves, takes longer inputs the more multiprocessors there are.
#[test]
#[ignore = "needs a GPU"]
fn grids_are_sized_for_the_green_context() {
    let _gpu = lock_gpu_shared();
    let mut sorter = DeviceSorter::new(create_stream(), Options::default()).unwrap();
    let case = Case::new(Pattern::Uniform, KeyType::U64, 2_000);
    assert!(GreenContext::new(8).check_sort(&mut sorter, &case, true).leaves > 0);
    let mut keys = sorter.stream().clone_htod(&case.words).unwrap();
    assert_eq!(sorter.sort(&mut keys).unwrap().leaves, 0);
}

#[test]
#[ignore = "needs a GPU"]
fn first_sort_does_not_wait_for_other_streams() {
    const SPIN_UNTIL_SET: &str = r#"
        extern "C" __global__ void spin_until_set(volatile int* flag) {
          const long long start = clock64();
          while (!*flag && clock64() - start < 40'000'000'000ll) {}
        }"#;
    if get_subprocess_role().is_none() {
        let _gpu = lock_gpu_shared();
        return assert_commands_pass([&mut build_rerun_command("child")]);
    }
    let context = cdfsort::open_gpu(0).unwrap();
    let stream = context.default_stream();
    let case = Case::new(Pattern::Uniform, KeyType::U64, 200_000);
    let mut keys = stream.clone_htod(&case.words).unwrap();
    let module = Source { file: "spin.cu", text: SPIN_UNTIL_SET, defines: &[] }.load(&context).unwrap();
    let kernel = module.load_function("spin_until_set").unwrap();
    let raw_stream = result::stream::create(StreamKind::NonBlocking).unwrap();
    // The driver itself may wait for running kernels when it loads code.
    DeviceSorter::new(stream.clone(), Options::default()).unwrap().reserve(case.shape()).unwrap();

    // SAFETY: the stream and the flag are never freed, and the kernel only reads the flag.
    unsafe {
        let flag =
            result::malloc_host(size_of::<i32>(), sys::CU_MEMHOSTALLOC_DEVICEMAP).unwrap().cast::<i32>();
        flag.write_volatile(0);
        let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        let busy_stream = context.wrap_borrowed_stream(raw_stream);
        busy_stream.launch_builder(&kernel).arg(&(flag as u64)).launch(config).unwrap();

        let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
        let status_after_new = sys::cuStreamQuery(raw_stream);
        sorter.sort(&mut keys).unwrap();
        let status_after_sort = sys::cuStreamQuery(raw_stream);
        flag.write_volatile(1);
        assert_eq!([status_after_new, status_after_sort], [sys::CUresult::CUDA_ERROR_NOT_READY; 2]);
    }
    assert!(!context.is_in_multi_stream_mode());
    assert!(stream.clone_dtoh(&keys).unwrap() == case.compute_expected().keys);
}
