//! Sorting host slices on either back end.

use crate::{
    Backend, Device, Error, Index, Key, Options, Payload, Report, Result, Shape, Value,
    backend_selection::should_use_gpu,
    chunked::ChunkedSort,
    error::{check_index_range, check_lengths},
    sorter_pool::PooledSorter,
};
use cdfsort_cpu::CpuSorter;
use std::fmt;

/// Sorts host slices, and keeps its scratch between calls.
///
/// A sorter is `Send`, and any number of them can work at once. The CPU back end and the copies to and
/// from the GPU run on the current rayon pool.
///
/// ```
/// use cdfsort::{Options, Order, Sorter};
///
/// let mut sorter = Sorter::new(Options::default().order(Order::Descending));
/// let mut indices = [0u32; 4];
/// let report = sorter.argsort(&[4, 6, 6, 4], &mut indices)?;
/// assert_eq!(indices, [1, 2, 0, 3]);
/// println!("sorted on the {}", report.device);
/// # Ok::<(), cdfsort::Error>(())
/// ```
pub struct Sorter {
    options: Options,
    cpu: CpuSorter,
    gpu: PooledSorter,
}

/// The scratch that a sort of a host slice needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scratch {
    /// Where the sort would run.
    pub device: Device,
    /// The bytes of that device's memory. On the GPU they include the copy of the keys and values, and the
    /// sort works in chunks if less is available.
    pub bytes: usize,
}

impl Sorter {
    /// A sorter with no scratch yet. It does not start CUDA.
    pub fn new(options: Options) -> Self {
        Self { cpu: CpuSorter::new(options.settings.clone()), gpu: PooledSorter::default(), options }
    }

    /// The options in use.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Changes the options, and keeps the scratch.
    pub fn set_options(&mut self, options: Options) {
        self.cpu.set_settings(options.settings.clone());
        self.gpu.invalidate_options();
        self.options = options;
    }

    /// The scratch that a sort of this shape needs, whatever its keys. It starts CUDA if that sort would.
    pub fn scratch(&mut self, shape: Shape) -> Result<Scratch> {
        match self.run_on_gpu_if_selected(shape, |gpu| Ok(gpu.sorter.compute_device_bytes(shape)))? {
            GpuAttempt::Done(bytes) => Ok(Scratch { device: Device::Gpu, bytes }),
            GpuAttempt::UseCpu(_) => {
                Ok(Scratch { device: Device::Cpu, bytes: self.cpu.scratch_bytes(shape) })
            }
        }
    }

    /// Compiles and allocates on the back end that would sort this shape, so that sorts of these types and
    /// up to this length allocate no device or pinned memory.
    pub fn reserve(&mut self, shape: Shape) -> Result<()> {
        if let GpuAttempt::UseCpu(_) = self.run_on_gpu_if_selected(shape, |mut gpu| gpu.reserve(shape))? {
            self.cpu.reserve(shape)?;
        }
        Ok(())
    }

    /// Sorts `keys` in place.
    pub fn sort<K: Key>(&mut self, keys: &mut [K]) -> Result<Report> {
        let shape = Shape { len: keys.len(), key: K::TYPE, payload: Payload::None };
        self.run_on_gpu_if_selected(shape, |gpu| gpu.sort(shape, keys))?
            .or_sort_on_cpu(|| self.cpu.sort(keys))
    }

    /// Writes to `indices` the permutation that sorts `keys`. Equal keys stay in input order.
    pub fn argsort<K: Key, I: Index>(&mut self, keys: &[K], indices: &mut [I]) -> Result<Report> {
        check_lengths(keys.len(), indices.len())?;
        check_index_range(keys.len(), I::MAX_KEYS)?;
        let shape = Shape { len: keys.len(), key: K::TYPE, payload: Payload::Index };
        self.run_on_gpu_if_selected(shape, |gpu| gpu.argsort(shape, keys, indices))?
            .or_sort_on_cpu(|| self.cpu.argsort(keys, indices))
    }

    /// Sorts `keys` in place and moves each value with its key. Equal keys stay in input order.
    pub fn sort_pairs<K: Key, V: Value>(&mut self, keys: &mut [K], values: &mut [V]) -> Result<Report> {
        check_lengths(keys.len(), values.len())?;
        let shape = Shape { len: keys.len(), key: K::TYPE, payload: Payload::of::<V>() };
        self.run_on_gpu_if_selected(shape, |gpu| gpu.sort_pairs(shape, keys, values))?
            .or_sort_on_cpu(|| self.cpu.sort_pairs(keys, values))
    }

    /// Runs `operation` if the options select the GPU for `shape`.
    fn run_on_gpu_if_selected<T>(
        &mut self,
        shape: Shape,
        operation: impl FnOnce(ChunkedSort) -> Result<T>,
    ) -> Result<GpuAttempt<T>> {
        let options = &self.options;
        if !should_use_gpu(options, shape) {
            return Ok(GpuAttempt::UseCpu(None));
        }
        match self.gpu.get_configured(options).and_then(|sorter| operation(ChunkedSort { sorter, options })) {
            // Finished chunks were partitioned and sorted stably, so the CPU can continue from this state.
            Err(Error::Gpu(cause)) if options.backend == Backend::Auto => {
                Ok(GpuAttempt::UseCpu(Some(cause.to_string())))
            }
            result => result.map(GpuAttempt::Done),
        }
    }
}

enum GpuAttempt<T> {
    Done(T),
    /// With the cause, if the GPU was selected and failed.
    UseCpu(Option<String>),
}

impl GpuAttempt<Report> {
    fn or_sort_on_cpu<E: Into<Error>>(
        self,
        sort_on_cpu: impl FnOnce() -> Result<Report, E>,
    ) -> Result<Report> {
        match self {
            Self::Done(report) => Ok(report),
            Self::UseCpu(fallback) => Ok(Report { fallback, ..sort_on_cpu().map_err(Into::into)? }),
        }
    }
}

impl Default for Sorter {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl fmt::Debug for Sorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sorter").field("options", &self.options).finish_non_exhaustive()
    }
}
