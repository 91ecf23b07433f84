//! The hardware that a run uses, and its description for the manifest.

use crate::contenders::cub::CubLibraries;
use crate::contenders::nvcc::CubVariant;
use crate::footprint;
use crate::measure::job::Memory;
use crate::measure::launch::Kernels;
use crate::plan::{BenchmarkCase, Plan};
use anyhow::Result;
use cdfsort::Backend;
use cdfsort::cudarc::driver::CudaStream;
use cdfsort_cpu::InstructionSet;
use cdfsort_cuda::DeviceProperties;
use cdfsort_model::{Device, KeyType, Payload, Shape};
use cdfsort_report::store::Setup;
use itertools::Itertools;
use std::{env, fmt, path::Path, sync::Arc};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// A GPU on which the runner's kernels load.
pub struct Gpu {
    /// The stream on which every contender runs.
    pub stream: Arc<CudaStream>,
    /// The CUB libraries for this device's architecture.
    pub cub_libraries: CubLibraries,
}

impl Gpu {
    /// Opens device 0, and loads one variant of the kernels to confirm that they compile for it.
    pub fn open() -> Result<Self> {
        let context = cdfsort::open_gpu(0)?;
        let cub_libraries = CubLibraries::new(DeviceProperties::from_context(&context)?.arch);
        let stream = context.new_stream()?;
        Kernels::load(&stream, Shape { len: 0, key: KeyType::U64, payload: Payload::None })?;
        Ok(Self { stream, cub_libraries })
    }
}

/// The hardware on which a run's sorts execute.
pub struct Machine {
    /// The GPU, if one is in use.
    pub gpu: Option<Gpu>,
    /// If `Backend::Auto` fell back to the CPU, a message with the cause and the remedy.
    pub fallback_note: Option<String>,
}

impl Machine {
    /// The machine for `backend`.
    pub fn open(backend: Backend) -> Result<Self> {
        let (gpu, fallback_note) = match backend {
            Backend::Cpu => (None, None),
            Backend::Gpu => (Some(Gpu::open()?), None),
            Backend::Auto => match Gpu::open() {
                Ok(gpu) => (Some(gpu), None),
                Err(cause) => (None, Some(format_fallback_note(cause))),
            },
        };
        Ok(Self { gpu, fallback_note })
    }

    /// The device on which cdfsort runs.
    pub fn get_device(&self) -> Device {
        if self.gpu.is_some() { Device::Gpu } else { Device::Cpu }
    }

    /// Checks that the buffers of `case` fit in host and device memory, before any keys are generated.
    pub fn check_memory(&self, case: &BenchmarkCase) -> Result<()> {
        footprint::check_host_memory(case)?;
        match &self.gpu {
            Some(gpu) if case.memory == Memory::Device => {
                footprint::check_device_memory(case, gpu.stream.context())
            }
            _ => Ok(()),
        }
    }

    /// Builds the CUB variants that `plan` needs, in parallel, and returns the description for the run's manifest.
    pub fn prepare_run(&mut self, plan: &Plan) -> Result<Setup> {
        let section_titles = plan.section_titles.iter().filter(|title| !title.is_empty());
        let versions = env!("CDFSORT_VERSIONS").split(',').filter_map(|pair| pair.split_once('='));
        let mut setup = Setup {
            command: format_command_line()?,
            sections: section_titles.unique().cloned().collect(),
            seeds: plan.iter_cases().map(|case| case.input.seed).unique().collect(),
            version: env!("CARGO_PKG_VERSION").into(),
            commit: option_env!("CDFSORT_COMMIT").map(String::from),
            cpu: describe_cpu(),
            cpu_threads: std::thread::available_parallelism()?.get(),
            os: format!("{} {}", env::consts::OS, env::consts::ARCH),
            versions: versions.map(|(name, version)| (name.into(), version.into())).collect(),
            ..Setup::default()
        };
        if let Some(gpu) = &mut self.gpu {
            setup.gpu = Some(gpu.stream.context().name()?);
            let driver_version = cdfsort_cuda::get_driver_version()?;
            setup.driver = Some(format!("CUDA {}.{}", driver_version / 1000, driver_version % 1000 / 10));
            // With every kernel in the cache, a run needs no NVRTC.
            let nvrtc_version = cdfsort_cuda::get_nvrtc_version(gpu.stream.context()).ok();
            let nvrtc_version = nvrtc_version.map(|(major, minor)| format!("{major}.{minor}"));
            setup.versions.extend(nvrtc_version.map(|version| ("NVRTC".into(), version)));
            gpu.cub_libraries.load_variants(list_cub_variants(plan));
            setup.versions.extend(gpu.cub_libraries.list_versions());
        }
        Ok(setup)
    }
}

/// The CUB variant of each case in `plan` that has a CUB contender.
fn list_cub_variants(plan: &Plan) -> impl Iterator<Item = CubVariant> {
    plan.iter_cases()
        .filter(|case| case.entries.iter().any(|entry| entry.contender.is_cub()))
        .map(|case| CubVariant::new(case.get_shape(), case.order))
}

/// The command line of this process, quoted for a shell.
fn format_command_line() -> Result<String> {
    let mut arguments = env::args_os();
    let program_name = arguments.next().and_then(|path| Some(Path::new(&path).file_stem()?.to_owned()));
    let words = program_name.into_iter().chain(arguments).map(|word| word.to_string_lossy().into_owned());
    Ok(shlex::try_join(words.collect_vec().iter().map(String::as_str))?)
}

/// The CPU's brand and instruction set. Virtual machines report one brand for CPUs with different sets.
fn describe_cpu() -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let brand = system.ok().and_then(|system| Some(system.cpus().first()?.brand().trim().to_owned()));
    format!("{} ({})", brand.as_deref().unwrap_or("unknown"), InstructionSet::default().name())
}

/// The one-line message for a fallback to the CPU. `cause` includes the remedy.
pub fn format_fallback_note(cause: impl fmt::Display) -> String {
    format!("No usable GPU, so cdfsort runs on the CPU: {cause}.")
}
