//! Finds the context that owns a stream.

use super::{
    ContextGuard, context_guard::get_current_context, green_context::GreenContext, open_gpu, startup,
};
use crate::{Error, Result};
use cudarc::driver::{
    CudaContext,
    sys::{self, CUcontext, CUdevice, CUstream},
};
use std::{
    collections::BTreeMap,
    ptr,
    sync::{Arc, Mutex, PoisonError},
};

/// The context in which one sort launches its kernels.
#[derive(Clone, Copy)]
pub(crate) struct ExecutionContext {
    pub handle: CUcontext,
    /// Set for a green context, which owns only this many of the device's multiprocessors.
    pub multiprocessor_limit: Option<usize>,
}

impl ExecutionContext {
    /// The context that owns `stream`: `owner`, or a green context that shares `owner`'s memory.
    ///
    /// A default stream belongs to the current context if that is one of those, and otherwise to `owner`.
    ///
    /// # Safety
    /// `stream` is a live stream or a default stream handle.
    pub unsafe fn from_stream(owner: &CudaContext, stream: CUstream) -> Result<Self> {
        // SAFETY: the caller guarantees that `stream` is valid.
        match unsafe { StreamOwner::query(stream) }? {
            Some(StreamOwner { handle, device, green_context })
                if handle == owner.cu_ctx()
                    || green_context.is_some() && owner.is_primary() && device == owner.cu_device() =>
            {
                let multiprocessor_limit = green_context.map(GreenContext::count_multiprocessors);
                Ok(Self { handle, multiprocessor_limit: multiprocessor_limit.transpose()? })
            }
            _ if is_default_stream(stream) => Ok(Self { handle: owner.cu_ctx(), multiprocessor_limit: None }),
            _ => Err(Error::ForeignStream),
        }
    }
}

/// The context for a sorter that sorts on `stream`, a stream that another library created on GPU `ordinal`.
///
/// That is the context that owns the stream; for a green context, the primary context, whose memory it shares.
/// A default stream belongs to the current context, or to the primary context if none on that GPU is current.
///
/// # Safety
/// `stream` is a live stream or a default stream handle. A context that the caller created stays the caller's:
/// after destroying it, the caller neither uses nor drops anything that was created from the result.
pub unsafe fn get_stream_context(ordinal: usize, stream: CUstream) -> Result<Arc<CudaContext>> {
    let device = startup::get_device(ordinal)?;
    // SAFETY: the driver is initialised, and the caller guarantees that `stream` is valid.
    let owner = unsafe { StreamOwner::query(stream) }?;
    let Some(owner) = owner.filter(|owner| owner.device == device && owner.green_context.is_none()) else {
        return open_gpu(ordinal);
    };
    // Opening an inactive primary context would cost hundreds of MiB in a program that never uses it.
    if is_primary_context_active(device)? {
        let primary = open_gpu(ordinal)?;
        if primary.cu_ctx() == owner.handle {
            return Ok(primary);
        }
    }
    // SAFETY: the context owns a live stream, and the caller accepts the condition on its lifetime.
    unsafe { borrow_context(ordinal, &owner) }
}

/// Wraps a context that the caller owns. Every call for one context returns the same `Arc`.
///
/// # Safety
/// `owner.handle` is a live context on GPU `ordinal`.
unsafe fn borrow_context(ordinal: usize, owner: &StreamOwner) -> Result<Arc<CudaContext>> {
    // Entries are never dropped, because cudarc would destroy the context. They are keyed by ID, because the
    // driver reuses the handle of a destroyed context.
    static BORROWED_CONTEXTS: Mutex<BTreeMap<u64, Arc<CudaContext>>> = Mutex::new(BTreeMap::new());
    let mut context_id = 0;
    // SAFETY: the caller guarantees that the context is live, and the pointer is to a local variable.
    unsafe { sys::cuCtxGetId(owner.handle, &mut context_id) }.result()?;
    let mut contexts = BORROWED_CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(context) = contexts.get(&context_id) {
        return Ok(context.clone());
    }
    // SAFETY: the context is live and on `owner.device`, and the map keeps cudarc from destroying it. No context is
    // destroyed while the guard lives.
    let context = unsafe {
        let _guard = ContextGuard::save()?;
        CudaContext::from_raw_context(ordinal, owner.device, owner.handle)
    }?;
    contexts.insert(context_id, context.clone());
    Ok(context)
}

fn is_primary_context_active(device: CUdevice) -> Result<bool> {
    let (mut flags, mut is_active) = (0, 0);
    // SAFETY: both pointers are to local variables.
    unsafe { sys::cuDevicePrimaryCtxGetState(device, &mut flags, &mut is_active) }.result()?;
    Ok(is_active != 0)
}

/// Whether `stream` is null, `CU_STREAM_LEGACY` (1) or `CU_STREAM_PER_THREAD` (2). Every context has those.
fn is_default_stream(stream: CUstream) -> bool {
    stream.addr() <= 2
}

/// The context that a stream belongs to, as the driver reports it.
struct StreamOwner {
    handle: CUcontext,
    device: CUdevice,
    green_context: Option<GreenContext>,
}

impl StreamOwner {
    /// `None` for a default stream on a thread that has no current context.
    ///
    /// # Safety
    /// `stream` is a live stream or a default stream handle.
    unsafe fn query(stream: CUstream) -> Result<Option<Self>> {
        if is_default_stream(stream) && get_current_context()?.is_null() {
            return Ok(None);
        }
        // SAFETY: the caller guarantees that `stream` is valid, so its context is live. The other pointers are
        // to local variables.
        unsafe {
            let green_context = GreenContext::from_stream(stream)?;
            let mut handle = ptr::null_mut();
            match green_context {
                Some(green_context) => handle = green_context.to_context()?,
                None => sys::cuStreamGetCtx(stream, &mut handle).result()?,
            }
            let _guard = ContextGuard::enter_raw(handle)?;
            let mut device = 0;
            sys::cuCtxGetDevice(&mut device).result()?;
            Ok(Some(Self { handle, device, green_context }))
        }
    }
}
