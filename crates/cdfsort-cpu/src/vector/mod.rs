//! The SIMD abstraction over which the kernels are written, with one implementation for each instruction set.
//!
//! Every method is inlined into a kernel that is compiled with the target features of its instruction set.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
mod codec;
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
mod macros;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub(crate) mod neon;
pub(crate) mod portable;
mod traits;

pub(crate) use codec::{PrefixCodec, VectorCodec, WindowCodec, is_xor_only};
pub(crate) use traits::{Bounds, CellVector, MAX_LANES, ShuffleIndices, Vector, shuffle_indices};
