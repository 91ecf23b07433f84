//! Finds the CUB headers to compile against, and reads their release.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, process::Command};

/// The environment variable that selects other headers than the toolkit's.
const DIRECTORY_VARIABLE: &str = "CDFSORT_CUB_HEADERS";

const VERSION_HEADER: &str = "cub/version.cuh";

/// The value of the macro `CUB_VERSION`. It is displayed in the form `3.0.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CubVersion(pub i32);

impl CubVersion {
    fn read(header_path: &Path) -> Result<Self> {
        let header = fs::read_to_string(header_path)
            .with_context(|| format!("cannot read {}", header_path.display()))?;
        let parse_definition = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", "CUB_VERSION", value, ..] => value.parse().ok().map(Self),
            _ => None,
        };
        let version = header.lines().find_map(parse_definition);
        version.with_context(|| format!("{} does not define CUB_VERSION", header_path.display()))
    }
}

impl fmt::Display for CubVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0 / 100_000, self.0 / 100 % 1000, self.0 % 100)
    }
}

/// The headers of one CUB release.
#[derive(Debug)]
pub struct CubHeaders {
    /// The directory to search first; `None` for the headers that nvcc finds by itself.
    pub include_directory: Option<PathBuf>,
    /// Their release.
    pub version: CubVersion,
}

impl CubHeaders {
    /// The headers in `CDFSORT_CUB_HEADERS` if it is set, and otherwise those of `nvcc`.
    pub fn find(nvcc: &Path) -> Result<Self> {
        match env::var_os(DIRECTORY_VARIABLE).filter(|value| !value.is_empty()) {
            Some(directory) => Self::from_directory(directory.as_ref()),
            None => Self::from_toolkit(nvcc),
        }
    }

    /// `directory` is an include directory, or one in which pip installed `cuda-cccl`.
    fn from_directory(directory: &Path) -> Result<Self> {
        let include_directory = [directory.to_owned(), directory.join("cuda/cccl/headers/include")]
            .into_iter()
            .find(|candidate| candidate.join(VERSION_HEADER).is_file())
            .with_context(|| {
                format!(
                    "{DIRECTORY_VARIABLE} is {}, which holds neither {VERSION_HEADER} nor the package cuda-cccl",
                    directory.display()
                )
            })?;
        let version = CubVersion::read(&include_directory.join(VERSION_HEADER))?;
        Ok(Self { include_directory: Some(include_directory), version })
    }

    /// Asks nvcc, because the directory depends on the toolkit's release and packaging, and on `CPATH`.
    fn from_toolkit(nvcc: &Path) -> Result<Self> {
        let source = tempfile::Builder::new().suffix(".cpp").tempfile()?;
        fs::write(&source, format!("#include <{VERSION_HEADER}>\n"))?;
        let output = Command::new(nvcc).args(["-std=c++17", "-E"]).arg(source.path()).output()?;
        ensure!(
            output.status.success(),
            "nvcc cannot include {VERSION_HEADER}; install the toolkit's CCCL, or set {DIRECTORY_VARIABLE}: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        // A line marker quotes the path of each included file.
        let text = String::from_utf8_lossy(&output.stdout);
        let header_path = text.split('"').map(Path::new).find(|path| path.ends_with(VERSION_HEADER));
        let header_path = header_path.with_context(|| format!("nvcc -E did not name {VERSION_HEADER}"))?;
        Ok(Self { include_directory: None, version: CubVersion::read(header_path)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_gives_its_release_or_the_cause_of_failure() {
        let root = tempfile::tempdir().unwrap();
        let get_error = || CubHeaders::from_directory(root.path()).unwrap_err().to_string();
        assert!(get_error().contains("holds neither cub/version.cuh nor the package cuda-cccl"));

        let include_directory = root.path().join("cuda/cccl/headers/include");
        fs::create_dir_all(include_directory.join("cub")).unwrap();
        let header_path = include_directory.join(VERSION_HEADER);
        fs::write(&header_path, "#define CUB_MAJOR_VERSION (CUB_VERSION / 100000)\n").unwrap();
        assert!(get_error().contains("does not define CUB_VERSION"));

        fs::write(&header_path, "// CUB_VERSION 1\n#define CUB_VERSION 301205 // a comment\n").unwrap();
        for directory in [root.path(), &include_directory] {
            let headers = CubHeaders::from_directory(directory).unwrap();
            assert_eq!(headers.version.to_string(), "3.12.5");
            assert_eq!(headers.include_directory.as_ref(), Some(&include_directory));
        }
    }
}
