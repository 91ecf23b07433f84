//! `manifest.json`: the metadata needed to reproduce a run.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::Path};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, atomic::write_atomically};

/// The version of the stored format that this crate reads and writes.
pub const FORMAT_VERSION: u32 = 1;
pub(super) const FILE_NAME: &str = "manifest.json";

/// The type of [`Manifest::input_hashes`].
pub(super) type InputHashes = BTreeMap<String, BTreeMap<String, String>>;

/// The command, build and machine of a run, which are known before it starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// The report's title; empty for a plain benchmark.
    pub title: String,
    /// The command line, quoted for a shell.
    pub command: String,
    /// The study file's text.
    pub study: Option<String>,
    /// The titles of the study's sections, in report order.
    pub sections: Vec<String>,
    /// The seeds of the inputs.
    pub seeds: Vec<u64>,
    /// The runner's version.
    pub version: String,
    /// The commit that the runner was built from.
    pub commit: Option<String>,
    /// The processor's name.
    pub cpu: String,
    /// The number of hardware threads.
    pub cpu_threads: usize,
    /// The operating system and architecture.
    pub os: String,
    /// The GPU's name, if one is used.
    pub gpu: Option<String>,
    /// The CUDA driver's version.
    pub driver: Option<String>,
    /// Versions of peers and compilers, by name.
    pub versions: BTreeMap<String, String>,
    /// Sentences for the report, such as that a contender is unavailable or an input is already sorted.
    pub notes: Vec<String>,
}

impl Setup {
    /// Names the first property that makes rows measured under `other` incomparable with those under `self`.
    pub(super) fn find_mismatch(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            ("study file", self.study != other.study),
            ("command", self.study.is_none() && self.command != other.command),
            ("list of seeds", self.seeds != other.seeds),
            ("version of cdfsort", (&self.version, &self.commit) != (&other.version, &other.commit)),
            ("processor", (&self.cpu, self.cpu_threads) != (&other.cpu, other.cpu_threads)),
            ("GPU or driver", (&self.gpu, &self.driver) != (&other.gpu, &other.driver)),
            ("set of peer versions", self.versions != other.versions),
        ];
        differences.into_iter().find_map(|(property, differs)| differs.then_some(property))
    }
}

/// The contents of `manifest.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// [`FORMAT_VERSION`] at the time of writing.
    pub format_version: u32,
    /// The start time, in RFC 3339 format and UTC.
    pub started: String,
    /// The end time; `None` while the run is in progress, and if it was killed.
    pub finished: Option<String>,
    /// The command and the machine.
    #[serde(flatten)]
    pub setup: Setup,
    /// Hashes by dataset, then by key type, size and seed. Only `inputs.csv` is complete before the run ends.
    pub input_hashes: InputHashes,
}

impl Manifest {
    pub(super) fn load(directory: &Path) -> Result<Self> {
        /// Parsed first, because another version's remaining fields may not match `Manifest`.
        #[derive(Deserialize)]
        struct VersionField {
            format_version: u32,
        }

        let path = directory.join(FILE_NAME);
        let json = fs::read(&path).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Error::MissingManifest(directory.to_owned()),
            _ => Error::with_path(&path)(cause),
        })?;
        let to_error = |cause| Error::from_invalid_file(&path, cause);
        let VersionField { format_version } = serde_json::from_slice(&json).map_err(to_error)?;
        if format_version != FORMAT_VERSION {
            let cause =
                format!("format version {format_version}, but this build reads version {FORMAT_VERSION}");
            return Err(Error::from_invalid_file(&path, cause));
        }
        serde_json::from_slice(&json).map_err(to_error)
    }

    pub(super) fn save(&self, directory: &Path) -> Result<()> {
        let path = directory.join(FILE_NAME);
        let json =
            serde_json::to_string_pretty(self).map_err(|cause| Error::from_invalid_file(&path, cause))?;
        write_atomically(&path, (json + "\n").as_bytes())
    }
}
