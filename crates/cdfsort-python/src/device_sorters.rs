//! The device sorters between calls: for each context, as many as have ever run at once.
//!
//! They hold loaded kernels, which are slow to create, and no scratch. None is ever dropped, as its context may have
//! been destroyed.

use crate::{build_options, error::Result, request::SortArguments};
use cdfsort::{
    DeviceSorter, GpuError,
    cudarc::driver::{CudaContext, result, sys::CUstream},
};
use std::{
    mem::ManuallyDrop,
    ptr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// A stream that a framework created.
#[derive(Clone, Copy)]
pub(crate) struct DeviceStream {
    pub(crate) ordinal: usize,
    /// The `CUstream`, as an integer so that it is `Send`.
    pub(crate) address: usize,
}

impl DeviceStream {
    pub(crate) fn handle(self) -> CUstream {
        ptr::with_exposed_provenance_mut(self.address)
    }
}

/// Calls `function` with a sorter for `stream`, whose options are those of `arguments`.
///
/// # Safety
/// `stream` is a live stream of its GPU, or a default stream handle.
pub(crate) unsafe fn call_with_sorter<T>(
    stream: DeviceStream,
    arguments: SortArguments<'_>,
    mut function: impl FnMut(&mut DeviceSorter) -> cdfsort::Result<T>,
) -> Result<T> {
    // Nearly every stream belongs to a primary context that is current. The sorter checks that before it enqueues
    // anything, so assuming it saves a second query of the stream.
    if let Some(sorter) = take_idle_sorter(|context| is_current_primary_context(context, stream.ordinal)) {
        match sorter.call_and_release(arguments, &mut function)? {
            Err(cdfsort::Error::Gpu(GpuError::ForeignStream)) => {}
            result => return Ok(result?),
        }
    }
    // SAFETY: the caller guarantees the stream. A sorter is used only for a stream of its context, so while that
    // context is live, and no sorter is dropped.
    let context = unsafe { cdfsort::get_stream_context(stream.ordinal, stream.handle()) };
    let context = context.map_err(cdfsort::Error::from)?;
    let sorter = match take_idle_sorter(|candidate| Arc::ptr_eq(candidate, &context)) {
        Some(sorter) => sorter,
        None => PooledSorter::new(&context, arguments)?,
    };
    Ok(sorter.call_and_release(arguments, &mut function)??)
}

/// A sorter, with the arguments that its options were built from.
struct PooledSorter {
    sorter: ManuallyDrop<DeviceSorter>,
    descending: bool,
    model: Option<String>,
}

impl PooledSorter {
    fn new(context: &Arc<CudaContext>, arguments: SortArguments<'_>) -> Result<Box<Self>> {
        let SortArguments { descending, model } = arguments;
        let sorter = DeviceSorter::new(context.default_stream(), build_options(descending, model)?)?;
        Ok(Box::new(Self { sorter: ManuallyDrop::new(sorter), descending, model: model.map(String::from) }))
    }

    /// Calls `function` unless `arguments` are invalid, and then makes the sorter idle.
    fn call_and_release<T>(
        mut self: Box<Self>,
        arguments: SortArguments<'_>,
        function: impl FnOnce(&mut DeviceSorter) -> T,
    ) -> Result<T> {
        let result = self.configure(arguments).map(|()| function(&mut self.sorter));
        lock_idle_sorters().push(self);
        result
    }

    fn configure(&mut self, SortArguments { descending, model }: SortArguments<'_>) -> Result<()> {
        // Setting the options discards what the sorter has prepared for its last shape.
        if (descending, model) != (self.descending, self.model.as_deref()) {
            self.sorter.set_options(build_options(descending, model)?)?;
            (self.descending, self.model) = (descending, model.map(String::from));
        }
        Ok(())
    }
}

/// Takes the most recently used match, so that a captured call gets the sorter that its warm-up call prepared.
fn take_idle_sorter(is_match: impl Fn(&Arc<CudaContext>) -> bool) -> Option<Box<PooledSorter>> {
    let mut sorters = lock_idle_sorters();
    let index = sorters.iter().rposition(|idle| is_match(idle.sorter.stream().context()))?;
    Some(sorters.remove(index))
}

#[expect(clippy::vec_box, reason = "a sorter is large, and every call moves one out and back")]
fn lock_idle_sorters() -> MutexGuard<'static, Vec<Box<PooledSorter>>> {
    static IDLE_SORTERS: Mutex<Vec<Box<PooledSorter>>> = Mutex::new(Vec::new());
    IDLE_SORTERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Only a primary context can be identified by its handle: the driver reuses the handle of a destroyed context.
fn is_current_primary_context(context: &CudaContext, ordinal: usize) -> bool {
    context.is_primary()
        && context.ordinal() == ordinal
        && result::ctx::get_current() == Ok(Some(context.cu_ctx()))
}
