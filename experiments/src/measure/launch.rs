//! The runner's own kernels: compiling them for a job, and launching them.

use super::job::get_payload_bytes;
use anyhow::Result;
use cdfsort::cudarc::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use cdfsort_cuda::{DeviceProperties, Source};
use cdfsort_model::Shape;
use std::sync::Arc;

const SOURCE_TEXT: &str = concat!(
    include_str!("../kernels/common.cuh"),
    include_str!("../kernels/verify.cu"),
    include_str!("../kernels/bitonic.cu"),
    include_str!("../kernels/used_bits.cu"),
);

const THREADS_PER_BLOCK: usize = 256;

/// Enough for full occupancy on any device. The kernels cover further items with grid-stride loops.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// One kernel, whose parameters are all 64 bits wide.
pub struct Kernel {
    function: CudaFunction,
    stream: Arc<CudaStream>,
    max_block_count: usize,
}

impl Kernel {
    /// Queues the kernel with one thread for each of `item_count` items, in at most `max_block_count` blocks.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters, and each buffer must have the length that they give it.
    pub unsafe fn launch(&self, item_count: usize, arguments: &[u64]) -> Result<()> {
        let block_count = item_count.div_ceil(THREADS_PER_BLOCK).clamp(1, self.max_block_count);
        let config = LaunchConfig {
            grid_dim: (block_count as u32, 1, 1),
            block_dim: (THREADS_PER_BLOCK as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        let mut launch = self.stream.launch_builder(&self.function);
        for argument in arguments {
            launch.arg(argument);
        }
        // SAFETY: the caller guarantees that `arguments` match the kernel's parameters.
        unsafe { launch.launch(config) }?;
        Ok(())
    }
}

/// The kernels in `src/kernels`, for one key width and payload width.
pub struct Kernels {
    /// Initialises the payload from the element indices.
    pub fill_values: Kernel,
    /// Verifies a keys-only output.
    pub verify_keys: Kernel,
    /// Verifies an output with a payload.
    pub verify_records: Kernel,
    /// One step of `bitonic-global`.
    pub bitonic_step: Kernel,
    /// The first pass of `cub-used-bits`.
    pub find_used_bits: Kernel,
}

impl Kernels {
    /// Compiles the kernels for `shape`, or loads them from the cache.
    pub fn load(stream: &Arc<CudaStream>, shape: Shape) -> Result<Self> {
        let module = with_source(shape, |source| source.load(stream.context()))?;
        let max_block_count = DeviceProperties::from_context(stream.context())?.multiprocessor_count
            * BLOCKS_PER_MULTIPROCESSOR;
        let load_kernel = |name| -> Result<_> {
            Ok(Kernel { function: module.load_function(name)?, stream: stream.clone(), max_block_count })
        };
        Ok(Self {
            fill_values: load_kernel("fill_values")?,
            verify_keys: load_kernel("verify_keys")?,
            verify_records: load_kernel("verify_records")?,
            bitonic_step: load_kernel("bitonic_step")?,
            find_used_bits: load_kernel("find_used_bits")?,
        })
    }

    /// Compiles the kernels for `shape` and `sm_<architecture>` into the cache. It needs no GPU.
    pub fn compile(shape: Shape, architecture: u32) -> Result<()> {
        with_source(shape, |source| source.compile(architecture))?;
        Ok(())
    }
}

fn with_source<T>(shape: Shape, action: impl FnOnce(Source) -> T) -> T {
    let get_unsigned_type = |bytes| match bytes {
        1 => "unsigned char",
        2 => "unsigned short",
        8 => "unsigned long long",
        _ => "unsigned",
    };
    let defines = [("WORD", shape.key.bytes()), ("VALUE", get_payload_bytes(shape))]
        .map(|(name, bytes)| (name, get_unsigned_type(bytes).to_owned()));
    action(Source { file: "runner.cu", text: SOURCE_TEXT, defines: &defines })
}
