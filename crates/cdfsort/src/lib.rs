//! A learned-index sample sort for NVIDIA GPUs and for the CPU.
//!
//! ```
//! let mut keys = [0.8, f32::NAN, -0.5];
//! assert_eq!(cdfsort::argsort(&keys)?, [2, 0, 1]);
//! cdfsort::sort(&mut keys)?;
//! assert_eq!(keys[..2], [-0.5, 0.8]);
//! # Ok::<(), cdfsort::Error>(())
//! ```
//!
//! [`sort`], [`argsort`] and [`sort_pairs`] need no set-up. A [`Sorter`] takes [`Options`], keeps its scratch
//! and gives a [`Report`]. A [`DeviceSorter`] does the same for cudarc buffers, on the caller's stream.
//!
//! # The contract
//!
//! It is the same on both back ends, which agree bit for bit.
//!
//! - **Keys** are `u8` to `u64`, `i8` to `i64`, `f16`, `bf16`, `f32` and `f64`. The output is a bit-exact
//!   permutation of the input, and no value is reserved.
//! - **Floats** follow `total_cmp`: negative NaNs come first, -0 precedes +0, and positive NaNs come last.
//!   CUB places NaNs the same way but ties the zeros. NumPy ties the zeros and puts every NaN last, which
//!   [`FloatOrder::NumPy`] gives.
//! - **Encoding.** A key is compared as an unsigned integer: its bits, with the sign bit flipped for signed
//!   types, all bits flipped for negative floats, and the result complemented when descending.
//! - **Stability.** `argsort` and `sort_pairs` keep equal keys in input order, ascending and descending.
//! - **Models** affect speed only. Any model and any input give the exact result.
//! - **Scratch** depends only on the [`Shape`] and the options, and can be asked for in advance. A sorter
//!   allocates no device or pinned memory up to its reserved size.
//! - **Errors** are typed, and `Ok` means sorted. After any error but [`Error::LostInCopyBack`], a host slice
//!   still holds all of its keys. A missing driver is an error, not a panic.
//! - **Contexts.** No call changes the thread's current CUDA context.

mod backend_selection;
mod buffer_access;
mod chunked;
mod device;
mod error;
mod options;
mod raw;
mod sorter;
mod sorter_pool;

pub use cdfsort_cuda::{Error as GpuError, add_nvrtc_folder, get_stream_context};
pub use cdfsort_model::{
    Cdf, Codec, Device, Fit, Fitter, FloatOrder, Index, Key, KeyType, Knot, LeafSort, Line, Model, Order,
    Parameter, ParseModelError, Payload, Quantiles, Report, Search, Settings, Shape, Stage, Training, Value,
    Variant, plan::Shrink, sample, with_key_type,
};
pub use device::DeviceSorter;
pub use error::{Error, Result};
pub use options::{Backend, Options};
pub use raw::RawSort;
pub use sorter::{Scratch, Sorter};
pub use {cudarc, half};

use cudarc::driver::CudaContext;
use std::sync::Arc;

/// Sorts `keys` in ascending order, on whichever back end is faster.
pub fn sort<K: Key>(keys: &mut [K]) -> Result<()> {
    Sorter::default().sort(keys).map(drop)
}

/// The indices that sort `keys` in ascending order. Equal keys stay in input order.
///
/// ```
/// assert_eq!(cdfsort::argsort(&[4, 6, 6, 4])?, [0, 3, 1, 2]);
/// # Ok::<(), cdfsort::Error>(())
/// ```
pub fn argsort<K: Key>(keys: &[K]) -> Result<Vec<usize>> {
    let mut indices = error::allocate_zeroed(keys.len())?;
    Sorter::default().argsort(keys, &mut indices)?;
    Ok(indices)
}

/// Sorts `keys` in ascending order and moves each value with its key. Equal keys stay in input order.
///
/// ```
/// let (mut keys, mut values) = ([2u8, 1, 2], [0.5f32, 1.5, 2.5]);
/// cdfsort::sort_pairs(&mut keys, &mut values)?;
/// assert_eq!((keys, values), ([1, 2, 2], [1.5, 0.5, 2.5]));
/// # Ok::<(), cdfsort::Error>(())
/// ```
pub fn sort_pairs<K: Key, V: Value>(keys: &mut [K], values: &mut [V]) -> Result<()> {
    Sorter::default().sort_pairs(keys, values).map(drop)
}

/// The primary context of GPU `ordinal`. Unlike `CudaContext::new` it leaves the current context
/// unchanged and never panics: the error says why there is no usable GPU, and what to do. From then on
/// [`Backend::Auto`] counts CUDA as started.
pub fn open_gpu(ordinal: usize) -> Result<Arc<CudaContext>> {
    Ok(cdfsort_cuda::open_gpu(ordinal)?)
}

/// Runs the examples of the manual's page on the library.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
