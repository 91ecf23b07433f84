//! Sorts that are enqueued with no wait, and captured in graphs.

use crate::{
    case::{Case, OVERFLOWING_BUCKETS},
    fixture::{Fixture, Target, create_stream, lock_gpu_shared},
    inputs::{Pattern, generate_adversarial_words},
};
use cdfsort::{
    DeviceSorter, Error, GpuError, KeyType, Options, Payload, RawSort, Report, Result, Shape,
    cudarc::driver::{
        CudaContext, CudaGraph, CudaStream, CudaViewMut, DevicePtr, DevicePtrMut,
        sys::{CUgraphInstantiate_flags, CUstreamCaptureMode},
    },
};
use std::sync::Arc;

/// One length for each of the rank sort, the merge sort, the gather pass, and one and two partition passes.
const ROUTE_LENGTHS: [usize; 5] = [1_000, 30_001, 300_001, 3_000_001, 5_000_001];

/// Captures the work that `enqueue` adds to `stream`. The driver fails any allocation or wait meanwhile.
fn capture_graph(stream: &Arc<CudaStream>, enqueue: impl FnOnce() -> Result<()>) -> Result<CudaGraph> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    let enqueued = enqueue();
    let graph =
        stream.end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?;
    enqueued.map(|()| graph.unwrap())
}

/// Captures the sort of `case`, and launches the graph twice: on keys that are all zero, and then on those of the case.
/// A sort that cannot be captured is enqueued instead.
pub fn sort_by_replay(
    sorter: &mut DeviceSorter,
    case: &Case,
    keys: &mut CudaViewMut<u8>,
    values: &mut CudaViewMut<u8>,
) -> Result<Report> {
    let stream = sorter.stream().clone();
    let Shape { len, key, payload } = case.shape();
    let (key_address, value_address) = (keys.device_ptr_mut(&stream).0, values.device_ptr_mut(&stream).0);
    let sort = match payload {
        Payload::None => RawSort::keys(key, len, key_address),
        Payload::Index => RawSort::argsort(key, len, key_address, value_address, case.value_bytes()),
        _ => RawSort::pairs(key, len, key_address, value_address, case.value_bytes()),
    };
    sorter.reserve(case.shape())?;
    // SAFETY: the buffers hold the case, and outlive the wait below.
    let mut enqueue = || unsafe { sorter.enqueue_raw(sort) };
    match capture_graph(&stream, &mut enqueue) {
        Err(Error::Gpu(GpuError::HostFitInCapture { .. })) => enqueue()?,
        graph => {
            let graph = graph?;
            let (input_keys, input_values) = (stream.clone_dtoh(keys)?, stream.clone_dtoh(values)?);
            stream.memset_zeros(keys)?;
            graph.launch()?;
            stream.memcpy_htod(&input_keys, keys)?;
            stream.memcpy_htod(&input_values, values)?;
            graph.launch()?;
            stream.synchronize()?;
        }
    }
    sorter.wait()
}

fn generate_sorted(words: &[u64]) -> Vec<u64> {
    let mut sorted = words.to_vec();
    sorted.sort_unstable();
    sorted
}

#[test]
#[ignore = "needs a GPU"]
fn every_payload_and_width_is_exact_in_a_graph() {
    let _gpu = lock_gpu_shared();
    let mut fixture = Fixture::new(Target::GpuGraph);
    for key in [KeyType::U8, KeyType::Bf16, KeyType::F32, KeyType::I64] {
        for payload in Payload::ALL {
            for len in [0, 1, 1_000, 30_001, 300_001] {
                fixture.check(&Case::new(Pattern::SparseBits, key, len).with_payload(payload));
            }
            let case = Case::new(Pattern::HalfOneValue, key, 200_000).with_payload(payload);
            let report = fixture.check(&case.with_options(|options| options.shrink(OVERFLOWING_BUCKETS)));
            assert!(report.overflows > 0 || key.bytes() <= 2, "{key}, {payload:?}: {report:?}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn one_graph_is_exact_on_different_keys() {
    let _gpu = lock_gpu_shared();
    let stream = create_stream();
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    // Each longer sort makes the scratch grow, and the earlier graphs must still work.
    let graphs = ROUTE_LENGTHS.map(|len| {
        let keys = stream.alloc_zeros::<u64>(len).unwrap();
        let sort = RawSort::keys(KeyType::U64, len, keys.device_ptr(&stream).0);
        sorter.reserve(sort.shape()).unwrap();
        // SAFETY: `keys` outlives every launch of the graph.
        (capture_graph(&stream, || unsafe { sorter.enqueue_raw(sort) }).unwrap(), keys)
    });
    for (graph, mut keys) in graphs {
        let len = keys.len();
        let patterns = [Pattern::Uniform, Pattern::Constant, Pattern::Sorted, Pattern::SparseBits];
        let inputs = patterns.map(|pattern| pattern.generate_words(KeyType::U64, len, 1));
        for (index, words) in
            inputs.iter().chain([&generate_adversarial_words(KeyType::U64, len, 0)]).enumerate()
        {
            stream.memcpy_htod(words, &mut keys).unwrap();
            graph.launch().unwrap();
            assert!(
                stream.clone_dtoh(&keys).unwrap() == generate_sorted(words),
                "input {index} of {len} keys"
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn graphs_of_one_sorter_run_at_once_in_their_own_scratch() {
    let _gpu = lock_gpu_shared();
    let mut sorter = DeviceSorter::new(create_stream(), Options::default()).unwrap();
    for len in ROUTE_LENGTHS {
        let shape = Shape { len, key: KeyType::U64, payload: Payload::None };
        sorter.reserve(shape).unwrap();
        let sorts = [1, 2].map(|seed| {
            let stream = create_stream();
            let words = Pattern::LogUniform.generate_words(shape.key, len, seed);
            let keys = stream.clone_htod(&words).unwrap();
            let scratch = stream.alloc_zeros::<u8>(sorter.scratch_bytes(shape)).unwrap();
            let sort = RawSort::keys(shape.key, len, keys.device_ptr(&stream).0)
                .scratch(scratch.device_ptr(&stream).0, scratch.len())
                .stream(stream.cu_stream());
            // SAFETY: both buffers outlive every launch of the graph.
            let graph = capture_graph(&stream, || unsafe { sorter.enqueue_raw(sort) }).unwrap();
            (graph, stream, words, keys, scratch)
        });
        for _ in 0..10 {
            sorts.iter().for_each(|(graph, ..)| graph.launch().unwrap());
        }
        for (_, stream, words, keys, _) in &sorts {
            assert!(stream.clone_dtoh(keys).unwrap() == generate_sorted(words), "{len} keys");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn report_of_an_enqueued_sort_equals_that_of_a_blocking_one() {
    let _gpu = lock_gpu_shared();
    let stream = create_stream();
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    assert_eq!(sorter.wait(), Err(Error::NoEnqueuedSort));
    for len in ROUTE_LENGTHS {
        let words = Pattern::LogUniform.generate_words(KeyType::U64, len, 1);
        let keys = stream.clone_htod(&words).unwrap();
        let [mut enqueued_indices, mut indices] = [(); 2].map(|()| stream.alloc_zeros::<u32>(len).unwrap());
        sorter.enqueue_argsort(&keys, &mut enqueued_indices).unwrap();
        let report = sorter.wait().unwrap();
        let expected = sorter.argsort(&keys, &mut indices).unwrap();
        let get_counts = |report: &Report| (report.passes, report.nodes, report.knots, report.leaves);
        assert_eq!(get_counts(&report), get_counts(&expected));
        assert!(stream.clone_dtoh(&enqueued_indices).unwrap() == stream.clone_dtoh(&indices).unwrap());

        // The second sort is ordered after the first, and the scratch is freed only after both.
        let mut keys = stream.clone_htod(&words).unwrap();
        sorter.enqueue_sort_pairs(&mut keys, &mut indices).unwrap();
        sorter.enqueue_sort(&mut indices).unwrap();
        sorter.release();
        assert!(stream.clone_dtoh(&keys).unwrap() == generate_sorted(&words));
        assert!(stream.clone_dtoh(&indices).unwrap().into_iter().eq(0..len as u32));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn buffers_that_cudarc_does_not_track_are_ordered_after_an_enqueued_sort() {
    let _gpu = lock_gpu_shared();
    let words = Pattern::Uniform.generate_words(KeyType::U64, 5_000_001, 1);
    // A second `CudaContext` of the same GPU, with one stream, records no events.
    let untracked_stream = CudaContext::new(0).unwrap().default_stream();
    let mut sorter = DeviceSorter::new(create_stream(), Options::default()).unwrap();
    let mut keys = untracked_stream.clone_htod(&words).unwrap();
    sorter.enqueue_sort(&mut keys).unwrap();
    assert!(untracked_stream.clone_dtoh(&keys).unwrap() == generate_sorted(&words));

    let mut sorter = DeviceSorter::new(untracked_stream.clone(), Options::default()).unwrap();
    // SAFETY: every element is written before it is read.
    let mut keys = unsafe { untracked_stream.context().alloc_unified::<u64>(words.len(), true) }.unwrap();
    keys.as_mut_slice().unwrap().copy_from_slice(&words);
    sorter.enqueue_sort(&mut keys).unwrap();
    assert!(keys.as_slice().unwrap() == generate_sorted(&words));
}
