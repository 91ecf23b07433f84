//! The SIMD kernels: written once over [`crate::vector`], and compiled for each instruction set and word width.

mod classify;
mod comparators;
mod copies;
mod dispatch;
mod hashing;
mod instruction_set;
mod lane_layout;
mod network;
mod scan;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use copies::MAX_COMPARED_KEYS;
pub(crate) use dispatch::Kernels;
pub(crate) use hashing::SlotHash;
pub use instruction_set::InstructionSet;
pub(crate) use instruction_set::Word;
pub(crate) use scan::KeyRange;
