//! Restores the thread's current context at the end of a scope.

use crate::Result;
use cudarc::driver::{CudaContext, result, sys::CUcontext};
use std::ptr;

/// When dropped, makes the context current that was current when the guard was created.
#[must_use]
#[derive(Debug)]
pub struct ContextGuard {
    /// Null if the thread had no current context; `None` if the context did not change.
    previous: Option<CUcontext>,
}

impl ContextGuard {
    /// Makes `context` current for the guard's lifetime.
    pub(crate) fn enter(context: &CudaContext) -> Result<Self> {
        // SAFETY: a `CudaContext` keeps its handle valid, and this crate destroys no context.
        unsafe { Self::enter_raw(context.cu_ctx()) }
    }

    /// Records the current context without changing it, for code that may change it.
    ///
    /// # Safety
    /// The driver is initialised, and the current context outlives the guard.
    pub unsafe fn save() -> Result<Self> {
        Ok(Self { previous: Some(get_current_context()?) })
    }

    /// Makes the context `handle` current for the guard's lifetime.
    ///
    /// # Safety
    /// `handle` is a live context. If another context is current, that one outlives the guard.
    pub unsafe fn enter_raw(handle: CUcontext) -> Result<Self> {
        let previous = get_current_context()?;
        if previous == handle {
            return Ok(Self { previous: None });
        }
        // SAFETY: the caller guarantees that `handle` is live.
        unsafe { result::ctx::set_current(handle) }?;
        Ok(Self { previous: Some(previous) })
    }
}

impl Drop for ContextGuard {
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: `previous` was current on this thread, and outlives the guard; a null handle unbinds the current context.
            let _ = unsafe { result::ctx::set_current(previous) };
        }
    }
}

pub(super) fn get_current_context() -> Result<CUcontext> {
    Ok(result::ctx::get_current()?.unwrap_or(ptr::null_mut()))
}
