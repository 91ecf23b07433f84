//! The XLA FFI handlers that JAX calls, on XLA's threads and without the GIL.
//!
//! A call has the keys as its argument, the output and the scratch as its results, and the attributes `operation`,
//! `descending` and `model`.

mod abi;
mod call_frame;

use crate::{
    build_options, device,
    error::{Error, Result},
    request::{Operation, RawArray, Request, SortArguments},
};
use abi::Status;
use call_frame::CallFrame;
use cdfsort::{Key, KeyType, Sorter};
use cdfsort_model::with_key_type;
use pyo3::{ffi, prelude::*, types::PyDict};
use std::{
    ffi::c_void,
    panic::{self, AssertUnwindSafe},
    ptr,
};

type Handler = unsafe extern "C" fn(*const abi::CallFrame) -> Status;

/// The handlers as capsules for `jax.ffi.register_ffi_target`, by JAX's name for the platform.
pub(crate) fn export_handlers(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let capsules = PyDict::new(py);
    for (platform, handler) in [("cpu", handle_cpu_call as Handler), ("cuda", handle_cuda_call)] {
        // SAFETY: the function is static, so the capsule needs no destructor, and the result is a new reference.
        let capsule = unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(handler as *mut c_void, ptr::null(), None))
        };
        capsules.set_item(platform, capsule?)?;
    }
    Ok(capsules)
}

unsafe extern "C" fn handle_cpu_call(frame: *const abi::CallFrame) -> Status {
    // SAFETY: XLA passes the frame of this call.
    let frame = unsafe { CallFrame::from_raw(frame) };
    if frame.answer_metadata_query() {
        return ptr::null_mut();
    }
    // SAFETY: on this platform the buffers are in host memory, and the results are this call's alone.
    run_request(&frame, |request| unsafe { sort_on_host(request) })
}

unsafe extern "C" fn handle_cuda_call(frame: *const abi::CallFrame) -> Status {
    // SAFETY: XLA passes the frame of this call.
    let frame = unsafe { CallFrame::from_raw(frame) };
    if frame.answer_metadata_query() {
        return ptr::null_mut();
    }
    match frame.get_stream() {
        // SAFETY: XLA keeps the buffers, which are on the stream's GPU, for the work that a handler enqueues there.
        Ok(stream) => run_request(&frame, |request| unsafe { device::enqueue_request(request, stream) }),
        Err(status) => status,
    }
}

/// Calls `run` with the frame's request, and converts an error or a panic to XLA's error.
fn run_request(frame: &CallFrame<'_>, run: impl FnOnce(&Request<'_>) -> Result<()>) -> Status {
    match panic::catch_unwind(AssertUnwindSafe(|| run(&decode_request(frame)?))) {
        Ok(Ok(())) => ptr::null_mut(),
        Ok(Err(error)) => {
            let code = match error {
                Error::Sort(cdfsort::Error::Gpu(_)) => abi::ERROR_INTERNAL,
                Error::Sort(cdfsort::Error::OutOfHostMemory { .. }) => abi::ERROR_RESOURCE_EXHAUSTED,
                _ => abi::ERROR_INVALID_ARGUMENT,
            };
            frame.create_error(code, &error.to_string())
        }
        Err(payload) => {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            let message = message.or(payload.downcast_ref().copied()).unwrap_or("no message");
            frame.create_error(abi::ERROR_INTERNAL, &format!("panicked: {message}"))
        }
    }
}

fn decode_request<'a>(frame: &CallFrame<'a>) -> Result<Request<'a>> {
    let ([keys], [output, scratch]) = (frame.get_arguments()?, frame.get_results()?);
    let operation = frame.get_string_attribute("operation")?.parse()?;
    let descending = frame.get_bool_attribute("descending")?;
    let model = Some(frame.get_string_attribute("model")?);
    Ok(Request { operation, arguments: SortArguments { descending, model }, keys, output, scratch })
}

/// Runs `request` in rayon's global pool. The pool of `host` needs the GIL, and JAX does not run in a forked child.
///
/// # Safety
/// The arrays are live host memory, and nothing else accesses `output` or writes to `keys` during the call.
unsafe fn sort_on_host(request: &Request<'_>) -> Result<()> {
    request.check_output()?;
    let Request { keys, output, arguments, .. } = *request;
    let mut sorter = Sorter::new(build_options(arguments.descending, arguments.model)?);
    if keys.len == 0 {
        return Ok(());
    }
    if keys.address == output.address {
        return Err(Error::InvalidArgument("the output must not alias the keys".into()));
    }
    // SAFETY: XLA's buffers are aligned, and distinct ones are disjoint. `check_output` has checked the output's
    // length and element size, and that a 32-bit index has the same bits whether signed or not.
    with_key_type!(keys.element, K => unsafe {
        let keys = &*get_slice_pointer::<K>(keys);
        match (request.operation, output.element) {
            (Operation::Sort, _) => {
                let output = &mut *get_slice_pointer::<K>(output);
                output.copy_from_slice(keys);
                sorter.sort(output)
            }
            (Operation::Argsort, KeyType::I32) => sorter.argsort(keys, &mut *get_slice_pointer::<u32>(output)),
            (Operation::Argsort, _) => sorter.argsort(keys, &mut *get_slice_pointer::<i64>(output)),
        }
    })?;
    Ok(())
}

fn get_slice_pointer<K: Key>(array: RawArray) -> *mut [K] {
    ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(array.address), array.len)
}
