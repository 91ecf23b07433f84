//! From CUDA source to loaded code, through a cache in the process and one on disk.

mod kernel_file;
mod layout;
mod source;

pub use kernel_file::Program;
pub use source::Source;

pub(crate) use kernel_file::KernelFile;
pub(crate) use layout::{format_assertion, format_struct_assertions, kernel_struct};

use crate::{Result, device_properties::query_arch, driver::Library};
use cudarc::driver::CudaContext;
use source::get_library_slot;
use std::{panic, thread};

/// NVRTC recurses deeply on templates; this is the stack that a main thread usually has.
const COMPILER_STACK_BYTES: usize = 8 << 20;

/// The libraries of `programs`, in order. Those that are in neither cache compile in parallel.
pub(crate) fn load_libraries(context: &CudaContext, programs: &[Program]) -> Result<Vec<Library>> {
    let arch = query_arch(context)?;
    thread::scope(|scope| {
        let mut tasks = Vec::new();
        for program in programs {
            let source = program.as_source();
            let slot = get_library_slot(source.compute_cache_name(arch));
            let is_loaded = slot.try_lock().is_ok_and(|library| library.is_some());
            let builder = thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
            let worker =
                (!is_loaded).then(|| builder.spawn_scoped(scope, move || source.load_library(context)));
            tasks.push((source, worker.and_then(Result::ok)));
        }
        let join_task = |(source, worker): (Source, Option<thread::ScopedJoinHandle<_>>)| match worker {
            Some(worker) => worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            None => source.load_library(context),
        };
        tasks.into_iter().map(join_task).collect()
    })
}
