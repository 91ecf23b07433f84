//! Timing sorts, verifying their outputs, and evaluating models.

pub mod bandwidth;
pub mod device;
pub mod host;
pub mod job;
pub mod launch;
pub mod quality;
pub mod summary;
pub mod timing;
pub mod verify;

/// The keys in one parallel task. A shorter input stays on the calling thread, and in its cache.
pub const CHUNK_LEN: usize = 1 << 16;
