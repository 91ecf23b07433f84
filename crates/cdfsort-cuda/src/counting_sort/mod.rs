//! The counting sort for 8- and 16-bit keys. Its kernels are in `counting_sort/`.

mod kernels;
mod plan;
mod sort;

pub(crate) use kernels::create_program;
pub(crate) use plan::compute_scratch_bytes;

use crate::{DeviceProperties, Job, Result, queue::Queue};
use cdfsort_model::{Report, Shape};
use cudarc::driver::{CudaContext, sys::CUdeviceptr};
use kernels::Kernels;
use sort::Sort;

/// The loaded kernels that counting sorts reuse.
#[derive(Default)]
pub(crate) struct CountingSort {
    /// For 1- and 2-byte keys.
    kernels: [Option<Kernels>; 2],
}

impl CountingSort {
    /// Loads the kernels for `shape` into `context`, which is current.
    pub fn prepare(&mut self, context: &CudaContext, shape: Shape) -> Result<()> {
        let kernels = &mut self.kernels[shape.key.bytes() - 1];
        if kernels.is_none() {
            *kernels = Some(Kernels::load(context, shape.key.bytes())?);
        }
        Ok(())
    }

    /// Enqueues the sort of `job`, whose shape has been [prepared](Self::prepare).
    ///
    /// # Safety
    /// The job's buffers hold `job.shape.len` elements, which is at least one. `scratch` is aligned to 256 bytes and
    /// holds [`compute_scratch_bytes`]. Nothing else accesses them until the enqueued work has ended.
    pub unsafe fn enqueue(
        &self,
        device: DeviceProperties,
        job: &Job,
        scratch: CUdeviceptr,
        queue: &mut Queue,
    ) -> Result<Report> {
        let kernels = self.kernels[job.shape.key.bytes() - 1].as_ref().expect("the engine prepares each job");
        // SAFETY: the caller guarantees the buffers, and `kernels` are those for the job's key width.
        unsafe { Sort::new(device, job, kernels, scratch, queue) }.enqueue()
    }
}
