//! The subcommands: each one's options and implementation.

mod benchmark;
mod build_peers;
mod generate;
mod sort;
mod stored;
mod study;
mod trace;

pub use benchmark::Benchmark;
pub use build_peers::BuildPeers;
pub use generate::Generate;
pub use sort::Sort;
pub use stored::{Compare, Report};
pub use study::Study;
pub use trace::Trace;
