//! Reading, writing and sorting key files.

mod arrow_column;
mod columnar;
mod detect;
mod format;
mod int96;
mod npy;
mod read;
mod sink;
mod sort_task;
mod source;
mod write;

pub use format::Format;
pub(crate) use read::read_npy_bytes;
pub use read::{ReadOptions, read_column};
pub use sort_task::{OutputContent, SortTask};
pub use write::{check_output, write_keys};

/// The path that stands for standard input or standard output.
const STANDARD_STREAM: &str = "-";
