//! The kernels of the counting sort, compiled for one key width.

use super::plan::{
    BLOCK_THREADS, BLOCKS_PER_SM, FILL_VECTORS_PER_THREAD, ITEMS_PER_THREAD, LARGE_BLOCK_THREADS,
    RADIX_DIGITS,
};
use crate::{
    Program, Result,
    driver::Kernel,
    job::Codec,
    program::{KernelFile, format_assertion, kernel_struct, load_libraries},
};
use cudarc::driver::{CudaContext, sys::CUdeviceptr};

static COUNTING_SORT: KernelFile<6> = KernelFile {
    path: "counting_sort/counting_sort.cu",
    kernel_names: [
        "count_digits",
        "count_words",
        "scan_counts",
        "fill_keys",
        "scatter_with_u32_values",
        "scatter_with_u64_values",
    ],
};

kernel_struct! {
    /// See `counting_sort/scatter.cuh`.
    pub(super) struct ScatterParams {
        pub keys_in: CUdeviceptr,
        pub keys_out: CUdeviceptr,
        pub values_in: CUdeviceptr,
        pub values_out: CUdeviceptr,
        pub offsets: CUdeviceptr,
        pub len: u64,
        pub keys_per_block: u64,
        pub shift: u32,
        pub widens_values: u32,
    }
}

/// The counting sort's program for keys of `key_bytes`, 1 or 2.
pub(crate) fn create_program(key_bytes: usize) -> Program {
    let defines = [
        ("KEY_BYTES", key_bytes),
        ("BLOCK_THREADS", BLOCK_THREADS),
        ("MIN_BLOCKS_PER_SM", BLOCKS_PER_SM),
        ("LARGE_BLOCK_THREADS", LARGE_BLOCK_THREADS),
        ("ITEMS_PER_THREAD", ITEMS_PER_THREAD),
        ("FILL_VECTORS_PER_THREAD", FILL_VECTORS_PER_THREAD),
    ];
    let assertions = [
        Codec::format_layout_assertions(),
        ScatterParams::format_layout_assertions(),
        format_assertion("RADIX_DIGITS", RADIX_DIGITS),
    ];
    COUNTING_SORT
        .create_program(defines.map(|(name, value)| (name, value.to_string())).into(), &assertions.concat())
}

pub(super) struct Kernels {
    pub count_digits: Kernel,
    pub count_words: Kernel,
    pub scan_counts: Kernel,
    pub fill_keys: Kernel,
    pub scatter_with_u32_values: Kernel,
    pub scatter_with_u64_values: Kernel,
}

impl Kernels {
    /// Compiles the kernels, or takes them from a cache, and loads them. `context` is current.
    pub fn load(context: &CudaContext, key_bytes: usize) -> Result<Self> {
        let library = load_libraries(context, &[create_program(key_bytes)])?[0];
        let [
            count_digits,
            count_words,
            scan_counts,
            fill_keys,
            scatter_with_u32_values,
            scatter_with_u64_values,
        ] = COUNTING_SORT.get_kernels(library)?;
        // Sorters with different limits share the kernel, so its limit is that of the physical device.
        Ok(Self {
            count_digits,
            count_words: count_words.allow_max_shared_bytes(context)?,
            scan_counts,
            fill_keys,
            scatter_with_u32_values,
            scatter_with_u64_values,
        })
    }
}
