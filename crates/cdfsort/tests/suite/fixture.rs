//! Runs a case on the CPU, or on the GPU from host or device memory, between guard bytes.

use crate::{
    case::{Case, SortOutput},
    graphs::sort_by_replay,
};
use bytemuck::{cast_slice, cast_slice_mut};
use cdfsort::{
    Backend, Device, DeviceSorter, Key, Options, Payload, Report, Result, Shrink, Sorter,
    cudarc::driver::{CudaStream, CudaViewMut},
    with_key_type,
};
use std::{
    ops::Range,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

/// Defines three tests for each `fn(&mut Fixture)`: on the CPU, and on the GPU from host and from device memory.
macro_rules! test_on_every_target {
    ($($body:ident),* $(,)?) => {
        mod cpu {
            $(#[test] fn $body() { crate::fixture::run_on_cpu(super::$body) })*
        }
        test_on_every_target!(@ gpu_host GpuHost $($body)*);
        test_on_every_target!(@ gpu_device GpuDevice $($body)*);
    };
    (@ $module:ident $target:ident $($body:ident)*) => {
        mod $module {
            $(#[test] #[ignore = "needs a GPU"] fn $body() {
                let _gpu = crate::fixture::lock_gpu_shared();
                super::$body(&mut crate::fixture::Fixture::new(crate::fixture::Target::$target));
            })*
        }
    };
}

/// Runs `test` on four threads whatever the machine has, since the passes and overflows depend on their number.
pub fn run_on_cpu(test: fn(&mut Fixture)) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    pool.install(|| test(&mut Fixture::new(Target::Cpu)));
}

/// Runs `body` on keys in device memory.
pub fn run_on_gpu(body: impl FnOnce(&mut Fixture)) {
    let _gpu = lock_gpu_shared();
    body(&mut Fixture::new(Target::GpuDevice));
}

static GPU_LOCK: RwLock<()> = RwLock::new(());

/// Held by each test that uses the GPU.
pub fn lock_gpu_shared() -> RwLockReadGuard<'static, ()> {
    GPU_LOCK.read().unwrap_or_else(PoisonError::into_inner)
}

/// Held instead by a test that needs all of its memory, or that measures time.
pub fn lock_gpu_exclusive() -> RwLockWriteGuard<'static, ()> {
    GPU_LOCK.write().unwrap_or_else(PoisonError::into_inner)
}

pub fn create_stream() -> Arc<CudaStream> {
    cdfsort::open_gpu(0).unwrap_or_else(|error| panic!("{error}")).new_stream().unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Cpu,
    GpuHost,
    GpuDevice,
    /// Device memory, through a captured graph that has already run on other keys.
    GpuGraph,
}

/// One sorter, reused for every case, so that each finds the scratch as the last one left it.
pub struct Fixture {
    pub target: Target,
    sorter: AnySorter,
}

enum AnySorter {
    Host(Box<Sorter>),
    Device(Box<DeviceSorter>),
}

impl Fixture {
    pub fn new(target: Target) -> Self {
        let sorter = match target {
            Target::GpuDevice | Target::GpuGraph => {
                AnySorter::Device(DeviceSorter::new(create_stream(), Options::default()).unwrap().into())
            }
            _ => AnySorter::Host(Box::default()),
        };
        Self { target, sorter }
    }

    /// Sorts the case, and compares the result with `std`'s bit for bit. If the GPU took a short-input
    /// path or a gather pass, it sorts the case again with `always_partition`.
    #[track_caller]
    pub fn check(&mut self, case: &Case) -> Report {
        let report = self.check_single_run(case);
        let has_short_input_paths =
            self.target != Target::Cpu && case.key.bytes() > 2 && case.words.len() > 1;
        let may_have_gathered = report.passes == 1 && case.options.settings().shrink == Shrink::default();
        if has_short_input_paths && (report.passes == 0 && report.leaves != 1 || may_have_gathered) {
            self.check_single_run(&case.clone().with_options(|options| options.always_partition(true)));
        }
        report
    }

    #[track_caller]
    fn check_single_run(&mut self, case: &Case) -> Report {
        let (report, output) = self.run(case);
        let report = report.unwrap_or_else(|error| panic!("{:?}, {case}: {error}", self.target));
        assert_eq!(report.device, if self.target == Target::Cpu { Device::Cpu } else { Device::Gpu });
        let expected = case.compute_expected();
        for (element, actual, expected) in
            [("key", output.keys, expected.keys), ("value", output.values, expected.values)]
        {
            if let Some(i) = (0..expected.len()).find(|&i| actual[i] != expected[i]) {
                panic!(
                    "{:?}, {case}: {element} {i} is {:#x}, not {:#x}; {report:?}",
                    self.target, actual[i], expected[i]
                );
            }
        }
        report
    }

    /// Sorts the case, and checks only that memory on both sides is untouched.
    pub fn run(&mut self, case: &Case) -> (Result<Report>, SortOutput) {
        let mut keys = GuardedBuffer::new(&case.words, case.key.bytes(), case.offset);
        let mut values = GuardedBuffer::new(&case.generate_values(), case.value_bytes().max(1), case.offset);
        let report = with_key_type!(case.key, K => self.sort::<K>(case, &mut keys, &mut values));
        assert!(
            keys.has_intact_guards() && values.has_intact_guards(),
            "{:?}, {case}: wrote outside its buffers",
            self.target
        );
        (report, SortOutput { keys: keys.read_words(), values: values.read_words() })
    }

    fn sort<K: Key>(
        &mut self,
        case: &Case,
        keys: &mut GuardedBuffer,
        values: &mut GuardedBuffer,
    ) -> Result<Report> {
        let payload_kind = (case.payload == Payload::Index, case.value_bytes());
        match &mut self.sorter {
            AnySorter::Host(sorter) => {
                let backend = if self.target == Target::Cpu { Backend::Cpu } else { Backend::Gpu };
                sorter.set_options(case.options.clone().backend(backend));
                let (keys, values) = (cast_slice_mut::<u8, K>(keys.elements_mut()), values.elements_mut());
                match payload_kind {
                    (_, 0) => sorter.sort(keys),
                    (true, 4) => sorter.argsort::<K, u32>(keys, cast_slice_mut(values)),
                    (true, _) => sorter.argsort::<K, u64>(keys, cast_slice_mut(values)),
                    (false, 4) => sorter.sort_pairs::<K, u32>(keys, cast_slice_mut(values)),
                    (false, _) => sorter.sort_pairs::<K, u64>(keys, cast_slice_mut(values)),
                }
            }
            AnySorter::Device(sorter) => {
                sorter.set_options(case.options.clone())?;
                let stream = sorter.stream().clone();
                let (mut all_keys, mut all_values) =
                    (stream.clone_htod(keys.storage_mut())?, stream.clone_htod(values.storage_mut())?);
                let key_bytes = &mut all_keys.slice_mut(keys.element_range.clone());
                let bytes = &mut all_values.slice_mut(values.element_range.clone());
                let report = match payload_kind {
                    _ if self.target == Target::GpuGraph => sort_by_replay(sorter, case, key_bytes, bytes),
                    (_, 0) => sorter.sort(&mut view_as::<K>(key_bytes)),
                    (true, 4) => sorter.argsort(&view_as::<K>(key_bytes), &mut view_as::<u32>(bytes)),
                    (true, _) => sorter.argsort(&view_as::<K>(key_bytes), &mut view_as::<u64>(bytes)),
                    (false, 4) => sorter.sort_pairs(&mut view_as::<K>(key_bytes), &mut view_as::<u32>(bytes)),
                    (false, _) => sorter.sort_pairs(&mut view_as::<K>(key_bytes), &mut view_as::<u64>(bytes)),
                };
                stream.memcpy_dtoh(&all_keys, keys.storage_mut())?;
                stream.memcpy_dtoh(&all_values, values.storage_mut())?;
                stream.synchronize()?;
                report
            }
        }
    }
}

fn view_as<'a, T: Key>(bytes: &'a mut CudaViewMut<u8>) -> CudaViewMut<'a, T> {
    // SAFETY: any bits are a valid key, and a guarded buffer starts at a whole element.
    unsafe { bytes.transmute_mut(bytes.len() / size_of::<T>()) }.unwrap()
}

/// Little-endian elements between two ranges of guard bytes.
struct GuardedBuffer {
    storage: Vec<u64>,
    element_range: Range<usize>,
    element_bytes: usize,
}

impl GuardedBuffer {
    const GUARD_BYTES: usize = 256;
    const GUARD_VALUE: u8 = 0xa5;

    fn new(words: &[u64], element_bytes: usize, offset: usize) -> Self {
        let start = Self::GUARD_BYTES + offset * element_bytes;
        let element_range = start..start + words.len() * element_bytes;
        let storage = vec![
            u64::from_le_bytes([Self::GUARD_VALUE; 8]);
            (element_range.end + Self::GUARD_BYTES).div_ceil(8)
        ];
        let mut guarded = Self { storage, element_range, element_bytes };
        for (bytes, word) in guarded.elements_mut().chunks_mut(element_bytes).zip(words) {
            bytes.copy_from_slice(&word.to_le_bytes()[..element_bytes]);
        }
        guarded
    }

    fn storage_mut(&mut self) -> &mut [u8] {
        cast_slice_mut(&mut self.storage)
    }

    fn elements_mut(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.storage)[self.element_range.clone()]
    }

    fn has_intact_guards(&self) -> bool {
        let storage: &[u8] = cast_slice(&self.storage);
        storage[..self.element_range.start]
            .iter()
            .chain(&storage[self.element_range.end..])
            .all(|&byte| byte == Self::GUARD_VALUE)
    }

    fn read_words(&mut self) -> Vec<u64> {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let element_bytes = self.element_bytes;
        self.elements_mut().chunks(element_bytes).map(word).collect()
    }
}
