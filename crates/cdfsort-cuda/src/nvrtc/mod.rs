//! The run-time compiler.

mod bindings;
mod search;

pub use search::{add_nvrtc_folder, get_nvrtc_version};

pub(crate) use bindings::Nvrtc;
