//! Host slices that do not fit in device memory.

use crate::{
    case::{Case, KEY_TYPE_PER_WIDTH},
    conformance::ORDERS,
    fixture::{Fixture, Target, create_stream, lock_gpu_exclusive, lock_gpu_shared},
    inputs::Pattern,
    models::BadModel,
};
use cdfsort::{
    Backend, Device, DeviceSorter, Error, FloatOrder, GpuError, KeyType, Model, Options, Payload, Sorter,
};
use cdfsort_cuda::DeviceBuffer;

/// Limits the case to a fifth of the device memory that sorting it in one chunk takes.
fn limit_budget(case: Case) -> Case {
    let full_scratch = Sorter::new(case.options.clone().backend(Backend::Gpu)).scratch(case.shape()).unwrap();
    assert_eq!(full_scratch.device, Device::Gpu);
    case.with_options(|options| options.device_memory_budget(full_scratch.bytes / 5))
}

#[test]
#[ignore = "needs a GPU"]
fn slice_beyond_the_budget_is_sorted_in_chunks() {
    let _gpu = lock_gpu_shared();
    let mut fixture = Fixture::new(Target::GpuHost);
    let patterns = [Pattern::Uniform, Pattern::Constant, Pattern::NearlyOneValue, Pattern::FloatEdges];
    for (i, pattern) in patterns.into_iter().enumerate() {
        for key in KEY_TYPE_PER_WIDTH {
            for payload in Payload::ALL {
                let floats = if key.is_float() && i % 2 == 1 { FloatOrder::NumPy } else { FloatOrder::Total };
                let case = Case::new(pattern, key, 100_000 + i).with_payload(payload);
                fixture.check(&limit_budget(
                    case.with_options(|options| options.order(ORDERS[i / 2]).floats(floats)),
                ));
            }
        }
    }
    for bad_model in BadModel::ALL {
        fixture.check(&limit_budget(
            Case::new(Pattern::LogUniform, KeyType::U64, 100_000)
                .with_options(|options| options.model(Model::new(bad_model))),
        ));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn tiny_budget_is_an_error_or_a_fallback() {
    let _gpu = lock_gpu_shared();
    let case = Case::new(Pattern::Uniform, KeyType::U64, 50_000)
        .with_options(|options| options.device_memory_budget(1000));
    let (result, output) = Fixture::new(Target::GpuHost).run(&case);
    assert!(matches!(result, Err(Error::Gpu(GpuError::OutOfMemory { available: 1000, .. }))), "{result:?}");
    assert!(output.keys == case.words);

    let mut keys = case.words.clone();
    let report = Sorter::new(case.options.clone().gpu_from(0)).sort(&mut keys).unwrap();
    assert!(report.device == Device::Cpu && report.fallback.unwrap().contains("out of GPU memory"));
    assert!(keys == case.compute_expected().keys);
}

#[test]
#[ignore = "needs a GPU"]
fn nearly_full_gpu_sorts_host_slices_and_rejects_device_buffers() {
    const FREE_BYTES: usize = 128 << 20;
    let _gpu = lock_gpu_exclusive();
    let stream = create_stream();
    let case = Case::new(Pattern::Uniform, KeyType::U64, 6 << 20);
    let mut fixture = Fixture::new(Target::GpuHost);
    fixture.check(&Case::new(Pattern::Uniform, KeyType::U64, 100_000));
    let mut sorter = DeviceSorter::new(stream.clone(), Options::default()).unwrap();
    let mut keys = stream.alloc_zeros::<u64>(FREE_BYTES / 4).unwrap();
    stream.synchronize().unwrap();

    let mut blocking_allocation = DeviceBuffer::new(stream.context().clone());
    blocking_allocation.reserve(stream.context().mem_get_info().unwrap().0 - FREE_BYTES, usize::MAX).unwrap();
    let result = sorter.sort(&mut keys);
    assert!(matches!(result, Err(Error::Gpu(GpuError::OutOfMemory { .. }))), "{result:?}");
    fixture.check(&case);
    blocking_allocation.release();
    sorter.sort(&mut keys.slice_mut(..100_000)).unwrap();
}
