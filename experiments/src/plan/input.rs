//! The inputs that a workload names, and generating or loading their keys.

use super::values::YesOrNo;
use super::{Workload, get_list_or_default};
use anyhow::{Result, ensure};
use cdfsort_data::{Distribution, KeyType, Keys, ReadOptions, RealColumn, ShapeStatistics, Suite};
use cdfsort_model::Order;
use cdfsort_report::store;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use std::{borrow::Cow, path::Path, sync::Arc};
use xxhash_rust::xxh3::xxh3_64;

/// Keys are hashed in parallel in chunks of this size, so the hash does not depend on the thread count.
const HASH_CHUNK_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
enum Origin {
    Distribution(Distribution),
    Stored { keys: Arc<Keys>, shuffle: bool, is_real_column: bool },
}

/// One array of keys.
#[derive(Clone, Debug)]
pub struct Input {
    /// The distribution as `--dist` takes it, or the file's name.
    pub dataset: String,
    /// The keys' type.
    pub key: KeyType,
    /// The number of keys.
    pub len: usize,
    /// The seed that generates, shuffles or resamples the keys.
    pub seed: u64,
    origin: Origin,
}

impl Input {
    /// Returns every input of `workload`. Files are read now, so that an invalid one stops the run before it starts.
    pub fn from_workload(
        workload: &Workload,
        default_len: usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Self>> {
        let seeds = get_list_or_default(&workload.seed, 1);
        let sizes: Vec<_> = workload.n.iter().map(|count| count.0).collect();
        ensure!(!sizes.contains(&0), "there is nothing to time in 0 keys; give a larger n");
        let listed = workload.dist.iter().flat_map(|list| list.0.clone());
        let distributions = listed.chain(workload.suite.iter().flat_map(|suite| suite.distributions()));
        let key_types = get_list_or_default(&workload.key, KeyType::U64);
        let lengths = get_list_or_default(&sizes, default_len);
        let mut inputs: Vec<_> = iproduct!(distributions, key_types, lengths, seeds.clone())
            .map(|(distribution, key, len, seed)| Self {
                dataset: distribution.to_string(),
                key,
                len,
                seed,
                origin: Origin::Distribution(distribution),
            })
            .collect();

        for StoredKeys { name, keys, is_real_column } in read_stored_keys(workload, notes)? {
            ensure!(!keys.is_empty(), "{name} holds no keys, so there is nothing to time");
            if !workload.shuffle && keys.len() > 1 && keys.is_sorted(Order::Ascending) {
                notes.push(format!("{name} is already sorted; add --shuffle to time it in a random order."));
            }
            let (key, stored_len) = (keys.key_type(), keys.len());
            let origin = Origin::Stored { keys: Arc::new(keys), shuffle: workload.shuffle, is_real_column };
            for requested_len in get_list_or_default(&sizes, stored_len) {
                let len = if workload.resample { requested_len } else { requested_len.min(stored_len) };
                if len < requested_len {
                    notes.push(format!(
                        "{name} has {stored_len} keys and is timed as it is; --resample grows it to n."
                    ));
                } else if len < stored_len {
                    notes.push(format!("{name} has {stored_len} keys; a smaller n takes the first of them."));
                }
                let dataset = match (len > stored_len, workload.shuffle) {
                    (true, _) => format!("{name} (resampled)"),
                    (_, true) => format!("{name} (shuffled)"),
                    _ => name.clone(),
                };
                let make_input =
                    |&seed| Self { dataset: dataset.clone(), key, len, seed, origin: origin.clone() };
                inputs.extend(seeds.iter().map(make_input));
            }
        }
        ensure!(
            !inputs.is_empty(),
            "there is no input; give a distribution (dist), a suite or a file (input)"
        );
        Ok(inputs)
    }

    /// A string that is unique to this input within a run.
    pub fn format_identity(&self) -> String {
        format!("{} {} n={} seed={}", self.dataset, self.key, self.len, self.seed)
    }

    /// Whether `other`, which has the same identity, is known to have different keys.
    pub fn has_different_keys(&self, other: &Self) -> bool {
        match (&self.origin, &other.origin) {
            (Origin::Stored { keys, .. }, Origin::Stored { keys: other_keys, .. }) => keys != other_keys,
            (Origin::Distribution(_), Origin::Distribution(_)) => false,
            _ => true,
        }
    }

    /// The distribution that generates the keys, unless they are stored.
    pub fn get_distribution(&self) -> Option<&Distribution> {
        match &self.origin {
            Origin::Distribution(distribution) => Some(distribution),
            Origin::Stored { .. } => None,
        }
    }

    /// Generates or loads the keys, on the current thread pool.
    pub fn load_keys(&self) -> Result<Cow<'_, Keys>> {
        let (mut keys, shuffle) = match &self.origin {
            Origin::Distribution(distribution) => {
                return Ok(Cow::Owned(distribution.generate_keys(self.key, self.len, self.seed)?));
            }
            Origin::Stored { keys, .. } if self.len > keys.len() => {
                return Ok(Cow::Owned(keys.resample(self.len, self.seed)?));
            }
            Origin::Stored { keys, shuffle, .. } => (Cow::Borrowed(&**keys), *shuffle),
        };
        if shuffle {
            cdfsort_data::check_memory("the shuffled copy of the keys", keys.as_bytes().len() as u128)?;
            keys.to_mut().shuffle(self.seed);
        }
        if self.len < keys.len() {
            let mut prefix = Keys::zeroed(self.key, self.len)?;
            prefix.as_bytes_mut().copy_from_slice(&keys.as_bytes()[..self.len * self.key.bytes()]);
            keys = Cow::Owned(prefix);
        }
        Ok(keys)
    }

    /// The row of `inputs.csv` for this input and its `keys`.
    pub fn build_row(&self, keys: &Keys) -> store::Input {
        let (suite, family, parameter) = match &self.origin {
            Origin::Distribution(distribution) => (
                Suite::ALL.into_iter().find(|suite| suite.distributions().contains(distribution)),
                distribution.sweep_name(),
                distribution.parameter(),
            ),
            Origin::Stored { is_real_column, .. } => {
                (is_real_column.then_some(Suite::Real), String::new(), None)
            }
        };
        let chunk_hashes: Vec<_> =
            keys.as_bytes().par_chunks(HASH_CHUNK_BYTES).map(|chunk| xxh3_64(chunk).to_le_bytes()).collect();
        let statistics = ShapeStatistics::from_keys(keys);
        store::Input {
            dataset: self.dataset.clone(),
            key: self.key.to_string(),
            n: self.len as u64,
            seed: self.seed,
            hash: format!("{:016x}", xxh3_64(chunk_hashes.as_flattened())),
            suite: suite.map(|suite| suite.to_string()).unwrap_or_default(),
            family,
            parameter: parameter.map(|(name, _)| name.into()).unwrap_or_default(),
            value: parameter.map(|(_, value)| value),
            distinct_share: statistics.distinct_share,
            skew: statistics.skew,
            uniform_distance: statistics.distance_from_uniform,
            presortedness: statistics.presortedness,
        }
    }
}

/// Keys that were read from a file or a built-in column.
struct StoredKeys {
    name: String,
    keys: Keys,
    is_real_column: bool,
}

/// Reads the real columns and the files of `workload`. Missing values are left out, and counted in `notes`.
fn read_stored_keys(workload: &Workload, notes: &mut Vec<String>) -> Result<Vec<StoredKeys>> {
    let mut stored = Vec::new();
    if workload.suite.contains(&Suite::Real) {
        for column in RealColumn::all() {
            stored.push(StoredKeys {
                name: column.name().to_owned(),
                keys: column.read_keys()?,
                is_real_column: true,
            });
        }
    }
    ensure!(
        workload.key.len() <= 1 || workload.input.iter().all(|path| path.as_os_str() != "-"),
        "standard input can be read only once; give one key type"
    );
    let key_types: Vec<_> = workload.key.iter().copied().map(Some).collect();
    for (path, key) in iproduct!(workload.input.iter().unique(), get_list_or_default(&key_types, None)) {
        let options = ReadOptions {
            key,
            column: workload.column.clone(),
            format: workload.format,
            decimal: workload.decimal,
            header: workload.header.map(|answer| answer == YesOrNo::Yes),
            date_order: workload.date_order,
            separator: workload.separator,
            skip_lines: workload.skip_lines,
        };
        let name = format_file_label(path, workload);
        let column = cdfsort_data::read_column(path, &options)?;
        notes.extend(column.notes.iter().map(|note| format!("{name}: {note}")));
        if !column.missing_rows.is_empty() {
            let (missing_count, row_count) = (column.missing_rows.len(), column.row_count());
            notes.push(format!("{name}: Missing values are left out: {missing_count} of {row_count} rows."));
        }
        stored.push(StoredKeys { name, keys: column.keys, is_real_column: false });
    }
    Ok(stored)
}

/// Returns the file's name, or its whole path if another input has the same name. In a study the label includes the
/// column, because sections may read different columns of one file.
fn format_file_label(path: &Path, workload: &Workload) -> String {
    let is_name_shared =
        workload.input.iter().any(|other| other != path && other.file_name() == path.file_name());
    let name = match path.file_name() {
        _ if path.as_os_str() == "-" => "stdin".to_owned(),
        Some(name) if !is_name_shared => name.display().to_string(),
        _ => path.display().to_string(),
    };
    match &workload.column {
        Some(column) if workload.source.is_some() => format!("{name} [{column}]"),
        _ => name,
    }
}
