//! Builds kernels/cub.cu with nvcc into the kernel cache: one small library for each variant.

use super::cub_headers::CubHeaders;
use super::library_cache::build_cached_library;
use crate::measure::job::get_payload_bytes;
use anyhow::{Context, Result, ensure};
use cdfsort_model::{KeyType, Order, Shape};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

const SOURCE: &str = include_str!("../kernels/cub.cu");

/// The static runtime and hidden symbols let many of these libraries load in one process, and on other machines.
const FLAGS: [&str; 6] =
    ["-O3", "-std=c++17", "-shared", "-cudart=static", "-Xcompiler=-fPIC,-fvisibility=hidden", "-Xlinker=-s"];

/// The compile-time parameters of one library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CubVariant {
    key: KeyType,
    value_bytes: usize,
    order: Order,
    /// CUB is faster with 32-bit offsets, so it gets 64-bit ones only above 2^31 keys.
    has_64_bit_offsets: bool,
}

impl CubVariant {
    /// The variant that sorts `shape` in `order`.
    pub fn new(shape: Shape, order: Order) -> Self {
        Self {
            key: shape.key,
            value_bytes: get_payload_bytes(shape),
            order,
            has_64_bit_offsets: shape.len as u64 > 1 << 31,
        }
    }

    fn format_defines(self) -> Vec<String> {
        let key = match self.key {
            KeyType::F16 => "__half".into(),
            KeyType::Bf16 => "__nv_bfloat16".into(),
            KeyType::F32 => "float".into(),
            KeyType::F64 => "double".into(),
            key if key.is_signed_integer() => format!("int{}_t", key.bits()),
            key => format!("uint{}_t", key.bits()),
        };
        let mut defines = vec![
            format!("-DSHIM_KEY={key}"),
            format!("-DSHIM_COUNT=uint{}_t", if self.has_64_bit_offsets { 64 } else { 32 }),
            format!("-DSHIM_DESCENDING={}", u8::from(self.order == Order::Descending)),
        ];
        if self.value_bytes > 0 {
            defines.push(format!("-DSHIM_VALUE=uint{}_t", 8 * self.value_bytes));
        }
        defines
    }
}

/// An nvcc executable that has answered `--version`, and the CUB headers that it compiles.
pub struct Nvcc {
    program: PathBuf,
    /// Such as `13.0`.
    pub release: String,
    headers: CubHeaders,
}

impl Nvcc {
    /// The first nvcc in `CUDA_HOME`, `CUDA_PATH`, the `PATH` and `/usr/local/cuda`.
    pub fn find() -> Result<Self> {
        let get_toolkit_path = |root: &Path| root.join("bin").join("nvcc");
        let (program, release) = ["CUDA_HOME", "CUDA_PATH"]
            .into_iter()
            .filter_map(|name| Some(get_toolkit_path(env::var_os(name)?.as_ref())))
            .chain(["nvcc".into(), get_toolkit_path("/usr/local/cuda".as_ref())])
            .find_map(|program| {
                let output = Command::new(&program).arg("--version").output().ok()?;
                let text = String::from_utf8_lossy(&output.stdout);
                let release = text.split_once("release ")?.1.split_once(',')?.0.to_owned();
                Some((program, release))
            })
            .context(
                "nvcc was not found; install the CUDA toolkit, and put nvcc on the PATH or set CUDA_HOME",
            )?;
        Ok(Self { headers: CubHeaders::find(&program)?, program, release })
    }

    /// The library's name in the cache. It omits the headers' directory, so that a cache serves other machines.
    fn format_library_name(&self, variant: CubVariant, architecture: u32) -> String {
        let mut hasher = DefaultHasher::new();
        (SOURCE, FLAGS, variant.format_defines(), &self.release).hash(&mut hasher);
        format!("cub-{}-{}-sm_{architecture}-{:016x}.so", self.headers.version, variant.key, hasher.finish())
    }

    /// Builds the library for `variant` and `architecture` (90 for sm_90) unless it is cached, and returns its path.
    pub fn build_library(&self, variant: CubVariant, architecture: u32) -> Result<PathBuf> {
        build_cached_library(
            &self.format_library_name(variant, architecture),
            |build_directory, built_path| {
                let source_path = build_directory.join("cub.cu");
                fs::write(&source_path, SOURCE)?;
                let output = Command::new(&self.program)
                    .args(FLAGS)
                    .args(variant.format_defines())
                    .arg(format!("-gencode=arch=compute_{architecture},code=sm_{architecture}"))
                    .args(
                        self.headers
                            .include_directory
                            .iter()
                            .flat_map(|directory| [Path::new("-I"), directory]),
                    )
                    .arg(source_path)
                    .arg("-o")
                    .arg(built_path)
                    .output()?;
                ensure!(
                    output.status.success(),
                    "nvcc failed: {}",
                    String::from_utf8_lossy(&output.stderr).trim()
                );
                Ok(())
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contenders::cub_headers::CubVersion;
    use cdfsort_model::Payload;

    #[test]
    fn library_names_depend_on_both_releases_and_on_no_path() {
        let variant =
            CubVariant::new(Shape { len: 1, key: KeyType::U32, payload: Payload::None }, Order::Ascending);
        let format_name = |directory: &str, release: &str, cub_version| {
            let headers =
                CubHeaders { include_directory: Some(directory.into()), version: CubVersion(cub_version) };
            Nvcc { program: directory.into(), release: release.into(), headers }
                .format_library_name(variant, 90)
        };
        let name = format_name("a", "13.0", 300_600);
        assert!(name.starts_with("cub-3.6.0-u32-sm_90-"), "{name}");
        assert_eq!(name, format_name("b", "13.0", 300_600));
        assert_ne!(name, format_name("a", "13.0", 300_001));
        assert_ne!(name, format_name("a", "13.1", 300_600));
    }
}
