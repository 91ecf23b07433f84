//! One sort of device memory, with its types known at run time.

use crate::program::kernel_struct;
use cdfsort_model::Shape;
use cudarc::driver::sys::CUdeviceptr;

/// The buffers and types of one sort. Pointers need only be aligned to their element type.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The length and types.
    pub shape: Shape,
    /// The encoding of the keys, which determines the sort order.
    pub codec: cdfsort_model::Codec,
    /// The input keys. They are only read, unless they are also the output keys.
    pub input_keys: CUdeviceptr,
    /// The output keys: the input buffer itself, or one that does not overlap it. `argsort` writes no keys.
    pub output_keys: CUdeviceptr,
    /// The values, or the output indices of `argsort`. Null for a keys-only sort.
    pub values: CUdeviceptr,
    /// The size of one output index of `argsort`, 4 or 8. Zero for any other sort.
    pub index_bytes: usize,
}

kernel_struct! {
    /// A [`cdfsort_model::Codec`] as a kernel argument. See `common/codec.cuh`.
    pub(crate) struct Codec {
        pub negative_flip: u64,
        pub flip: u64,
        pub offset: u64,
        pub nan_threshold: u64,
    }
}

impl From<cdfsort_model::Codec> for Codec {
    fn from(codec: cdfsort_model::Codec) -> Self {
        Self {
            negative_flip: codec.negative_flip(),
            flip: codec.flip(),
            offset: codec.offset(),
            nan_threshold: codec.nan_threshold().unwrap_or(0),
        }
    }
}
