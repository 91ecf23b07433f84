//! The CUDA driver API, wrapped so that every call leaves the thread's current context as it found it.
//!
//! cudarc's own wrappers do not suit a library inside a host program: each one makes its context current and
//! leaves it so, also when it is dropped, and the first `new_stream` synchronises the whole context.

mod context_guard;
mod green_context;
mod library;
mod memory;
mod startup;
mod stream;
mod stream_context;
mod stream_ref;

pub use context_guard::ContextGuard;
pub use memory::DeviceBuffer;
pub use startup::{get_driver_version, is_gpu_open, open_gpu};
pub use stream_context::get_stream_context;

pub(crate) use library::{Kernel, Library};
pub(crate) use memory::{ALIGNMENT_BYTES, PinnedBuffer, align_up};
pub(crate) use stream::{Event, Stream};
pub(crate) use stream_context::ExecutionContext;
pub(crate) use stream_ref::StreamRef;
