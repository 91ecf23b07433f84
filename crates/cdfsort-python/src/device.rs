//! Enqueues sorts of device arrays on the caller's stream, in its context, and in scratch from its memory pool.

use crate::{
    device_sorters::{DeviceStream, call_with_sorter},
    error::{Error, Result},
    request::{Operation, RawArray, Request, SortArguments},
    tensor::{Tensor, parse_dtype_name},
};
use cdfsort::{DeviceSorter, RawSort};
use cdfsort_cuda::ContextGuard;
use pyo3::prelude::*;
use std::path::PathBuf;

/// Enqueues `request` on `stream`.
///
/// # Safety
/// `stream` is a live stream of its GPU, or a default stream handle. The arrays are memory of its context, which is
/// not released or written until the work now on the stream, and this sort, are complete.
pub(crate) unsafe fn enqueue_request(request: &Request<'_>, stream: DeviceStream) -> Result<()> {
    request.check_output()?;
    let Request { keys, output, scratch, .. } = *request;
    let (key, len, source, destination) =
        (keys.element, keys.len, keys.address as u64, output.address as u64);
    let sort = match request.operation {
        Operation::Sort => RawSort::copied_keys(key, len, source, destination),
        Operation::Argsort => RawSort::argsort(key, len, source, destination, output.element.bytes()),
    };
    let scratch_bytes = scratch.len * scratch.element.bytes();
    let sort = sort.scratch(scratch.address as u64, scratch_bytes).stream(stream.handle());
    // SAFETY: the caller guarantees the arrays and the stream, and `output` has the length of `keys`.
    let enqueue = |sorter: &mut DeviceSorter| unsafe { sorter.enqueue_raw(sort) };
    // SAFETY: the caller guarantees the stream.
    unsafe { call_with_sorter(stream, request.arguments, enqueue) }
}

/// Enqueues `operation` of `keys` into `output`, on a stream of GPU `ordinal`.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "grouping them would cost a Python object in every call")]
pub(crate) fn enqueue_on_device(
    py: Python<'_>,
    operation: Operation,
    keys: Tensor,
    output: Tensor,
    scratch: Option<Tensor>,
    ordinal: usize,
    stream: usize,
    descending: bool,
    model: Option<&str>,
) -> PyResult<()> {
    let request = Request {
        operation,
        arguments: SortArguments { descending, model },
        keys: keys.as_device_array(ordinal)?,
        output: output.as_device_array(ordinal)?,
        scratch: scratch.as_ref().map_or(Ok(RawArray::EMPTY), |scratch| scratch.as_device_array(ordinal))?,
    };
    // SAFETY: the Python half passes the current stream of GPU `ordinal`, which holds the three tensors. It allocates
    // from a pool that reuses released memory only for later work on that stream.
    Ok(py.detach(|| unsafe { enqueue_request(&request, DeviceStream { ordinal, address: stream }) })?)
}

/// The scratch for `operation` of `length` keys in either direction, on any stream of GPU `ordinal`. `stream` selects
/// the context in which to query the GPU.
#[pyfunction]
pub(crate) fn compute_scratch_bytes(
    py: Python<'_>,
    operation: Operation,
    dtype_name: &str,
    length: usize,
    ordinal: usize,
    stream: usize,
    model: Option<&str>,
) -> PyResult<usize> {
    let shape = operation.build_shape(parse_dtype_name(dtype_name)?, length);
    let (stream, arguments) =
        (DeviceStream { ordinal, address: stream }, SortArguments { descending: false, model });
    // SAFETY: the Python half passes the current stream of GPU `ordinal`, or null.
    Ok(py.detach(|| unsafe {
        call_with_sorter(stream, arguments, |sorter| Ok(sorter.scratch_bytes(shape)))
    })?)
}

/// Calls `function`, and then restores the thread's current CUDA context. The array libraries make a primary context
/// current whenever they switch devices.
#[pyfunction]
pub(crate) fn call_preserving_context<'py>(function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: querying the version initialises the driver, and the Python half destroys no context.
    let guard = cdfsort_cuda::get_driver_version().and_then(|_| unsafe { ContextGuard::save() });
    let _guard = guard.map_err(|error| Error::Sort(error.into()))?;
    function.call0()
}

/// Adds a directory in which to look for NVRTC.
#[pyfunction]
pub(crate) fn add_nvrtc_directory(directory: PathBuf) {
    cdfsort::add_nvrtc_folder(directory);
}
