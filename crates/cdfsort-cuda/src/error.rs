//! Why the GPU could not do a job, and what to do about it.

use cudarc::driver::{DriverError, sys::CUresult};

/// The result of work on the GPU.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the GPU back end. Each message gives the cause and, where there is one, the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver's library is not installed.
    #[error("no NVIDIA driver (libcuda) was found; install one, or start the container with `--gpus all`")]
    NoDriver,
    /// The library found is the toolkit's link-time stub.
    #[error(
        "the libcuda that was found is a stub, not a driver; \
         take the toolkit's `stubs` directory off LD_LIBRARY_PATH, or install an NVIDIA driver"
    )]
    StubDriver,
    /// The driver is older than this build needs. Versions are `1000 * major + 10 * minor`.
    #[error(
        "the NVIDIA driver is too old: it supports CUDA {}.{} and this build needs {}.{}; \
         update it, or for a 12.x driver build with the `cuda-12000` feature in place of the default",
        found / 1000, found % 1000 / 10, needed / 1000, needed % 1000 / 10
    )]
    OldDriver {
        /// The newest CUDA that the driver supports.
        found: i32,
        /// The oldest that this build supports.
        needed: i32,
    },
    /// The driver's library lacks a function.
    #[error(
        "the libcuda that was found has no `{0}`, so it is a stub or damaged; reinstall the NVIDIA driver"
    )]
    MissingSymbol(&'static str),
    /// The driver is installed, but its initialisation failed.
    #[error("the NVIDIA driver did not start ({}); check that `nvidia-smi` works", describe_error(.0))]
    DriverStart(DriverError),
    /// There is no GPU with this ordinal.
    #[error("there is no GPU {ordinal}: the driver sees {count}; check the ordinal and CUDA_VISIBLE_DEVICES")]
    NoDevice {
        /// The requested ordinal.
        ordinal: usize,
        /// The number of GPUs that the driver reports.
        count: usize,
    },
    /// The GPU is older than Turing.
    #[error("the GPU is sm_{arch}, and cdfsort needs sm_75 (Turing) or newer; use the CPU back end")]
    OldCard {
        /// Its compute capability, as `10 * major + minor`.
        arch: u32,
    },
    /// The shared-memory limit is below what the kernels need.
    #[error("{limit} bytes of shared memory per block are too few; the kernels need at least {needed}")]
    TooLittleSharedMemory {
        /// The limit.
        limit: usize,
        /// The minimum that the kernels support.
        needed: usize,
    },
    /// A kernel is not in the cache, and there is no compiler for it.
    #[error(
        "no usable NVRTC (libnvrtc) was found to compile the kernels: {0}; install the CUDA toolkit or the \
         `nvidia-cuda-nvrtc-cu12` wheel, and set CDFSORT_NVRTC to the library or its directory"
    )]
    NoNvrtc(String),
    /// NVRTC failed to compile a program.
    #[error("NVRTC could not compile {file}: {log}")]
    Compile {
        /// The program's file.
        file: String,
        /// The compiler's messages.
        log: String,
    },
    /// The driver rejected a cubin that was just compiled.
    #[error(
        "the driver cannot load {file} ({}); update the driver, or set CDFSORT_NVRTC to an NVRTC \
         of the driver's CUDA version", describe_error(.cause)
    )]
    Load {
        /// The program's file.
        file: String,
        /// The driver's error.
        cause: DriverError,
    },
    /// A buffer does not fit in device memory or in the budget.
    #[error(
        "out of GPU memory: {needed} bytes are needed and {available} are available; \
         free some, raise the memory budget if one is set, or use the CPU back end"
    )]
    OutOfMemory {
        /// The bytes needed.
        needed: usize,
        /// The bytes free, or left in the budget.
        available: usize,
    },
    /// The driver ran out of device or pinned memory for a context, a module or a staging buffer.
    #[error("out of GPU memory or pinned host memory inside the driver; free some, or use the CPU back end")]
    DriverOutOfMemory,
    /// The stream belongs to a context that cannot access the sorter's memory.
    #[error(
        "the stream belongs to another CUDA context than the sorter; create a sorter in the stream's context"
    )]
    ForeignStream,
    /// A model that is fitted on the host was selected for a stream that is being captured.
    #[error(
        "the model `{model}` is fitted on the host, so its sort cannot be captured in a CUDA graph; \
         use the default model"
    )]
    HostFitInCapture {
        /// The model, with its parameters.
        model: String,
    },
    /// A call that waits was made on a stream that is being captured.
    #[error(
        "the stream is being captured in a CUDA graph, so it cannot be waited for; use an `enqueue_` call"
    )]
    WaitInCapture,
    /// The sorter's scratch would have to be allocated on a stream that is being captured.
    #[error(
        "the sorter has {available} bytes of scratch and needs {needed}, which it cannot allocate while a CUDA \
         graph is being captured; call `reserve` before the capture"
    )]
    AllocationInCapture {
        /// The bytes needed.
        needed: usize,
        /// The bytes that the sorter holds.
        available: usize,
    },
    /// A partition pass read different keys than the exact count before it.
    #[error("the keys changed during the sort; let other work on the buffer finish before sorting it")]
    KeysChanged,
    /// The copy of sorted keys back to the host failed after it began. Only this error loses host keys.
    #[error("the GPU was lost while the result was copied back, so the slice is partly overwritten: {0}")]
    CopyBack(Box<Error>),
    /// Any other failure of a driver call.
    #[error("the GPU failed: {}", describe_error(.0))]
    Driver(DriverError),
}

impl Error {
    /// Whether a smaller job, or freeing memory, could succeed.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::OutOfMemory { .. } | Self::DriverOutOfMemory)
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::DriverOutOfMemory,
            CUresult::CUDA_ERROR_STUB_LIBRARY => Self::StubDriver,
            _ => Self::Driver(error),
        }
    }
}

fn describe_error(error: &DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{:?}, {}", error.0, text.to_string_lossy()),
        Err(_) => format!("{:?}", error.0),
    }
}
