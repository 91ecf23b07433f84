//! The CPU back end of cdfsort: a learned sample sort on rayon, with SIMD sorting networks as its base case.
//!
//! ```
//! use cdfsort_cpu::CpuSorter;
//!
//! let mut sorter = CpuSorter::default();
//! let mut keys = [2.5f32, -1.0, 0.0];
//! sorter.sort(&mut keys)?;
//! assert_eq!(keys, [-1.0, 0.0, 2.5]);
//!
//! let mut indices = [0u32; 4];
//! sorter.argsort(&[4u64, 6, 6, 4], &mut indices)?;
//! assert_eq!(indices, [0, 3, 1, 2]);
//! # Ok::<(), cdfsort_cpu::Error>(())
//! ```

// The phases of a pass, in order, are `sampling`, `classifier`, `partition` and `base_case`. `worker` runs them
// on one node after another, and `scheduler` assigns nodes to threads. `monotone`, `extraction` and `counting_sort`
// are the shortcuts that let a node skip the pass.
mod arenas;
mod base_case;
mod chunking;
mod classifier;
mod context;
mod counting_sort;
mod error;
mod extraction;
mod kernels;
mod monotone;
mod parallel;
mod partition;
mod prefetch;
mod presorted_argsort;
mod recorder;
mod sampling;
mod scheduler;
mod scratch;
mod short_input;
mod sorter;
mod stable_sort;
mod tree;
mod tuning;
mod unsigned_slice;
mod vector;
mod worker;

pub use error::{Error, Result};
pub use kernels::InstructionSet;
pub use sorter::{Chunks, CpuSorter};
