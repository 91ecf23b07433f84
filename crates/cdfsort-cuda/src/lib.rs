//! The GPU back end of cdfsort: compile, schedule, launch, transfer.

mod cache;
mod counting_sort;
mod device_properties;
mod driver;
mod engine;
mod error;
mod host;
mod job;
mod nvrtc;
mod owned_scratch;
mod pending_sort;
mod pipeline;
mod program;
mod queue;

pub use cache::get_cache_directory;
pub use device_properties::DeviceProperties;
pub use driver::{ContextGuard, DeviceBuffer, get_driver_version, get_stream_context, is_gpu_open, open_gpu};
pub use engine::{Engine, Scratch, compute_scratch_bytes, list_programs};
pub use error::{Error, Result};
pub use host::{HostData, HostSorter, MAX_COPY_THREADS};
pub use job::Job;
pub use nvrtc::{add_nvrtc_folder, get_nvrtc_version};
pub use owned_scratch::OwnedScratch;
pub use pending_sort::PendingSort;
pub use program::{Program, Source};
