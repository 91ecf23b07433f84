//! The disk cache of compiled kernels. It only saves time, so a corrupt or unwritable entry is ignored.

use std::{
    env, fs, io,
    io::Write,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh3::xxh3_128;

/// The directory for compiled kernels: `CDFSORT_CACHE_DIR`, or else `cdfsort` in the user's cache directory.
pub fn get_cache_directory() -> Option<PathBuf> {
    let get_variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    get_variable("CDFSORT_CACHE_DIR").or_else(|| {
        let user_cache = get_variable("XDG_CACHE_HOME").or_else(|| get_variable("LOCALAPPDATA"));
        Some(user_cache.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("cdfsort"))
    })
}

/// The cubin stored as `name`, if its checksum matches. The driver trusts the offsets in a cubin, so it must not
/// load a corrupt one.
pub(crate) fn read_cubin(directory: &Path, name: &str) -> Option<Vec<u8>> {
    let mut cubin = fs::read(directory.join(name)).ok()?;
    let stored_checksum = cubin.split_off(cubin.len().checked_sub(size_of::<u128>())?);
    (stored_checksum == compute_checksum(name, &cubin)).then_some(cubin)
}

/// Stores `cubin` and its checksum atomically, since other processes may be reading the cache.
pub(crate) fn write_cubin(directory: &Path, name: &str, cubin: &[u8]) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    let mut builder = tempfile::Builder::new();
    // A temporary file is private by default, and one user may fill a cache for others.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let mut file = builder.tempfile_in(directory)?;
    file.write_all(cubin)?;
    file.write_all(&compute_checksum(name, cubin))?;
    file.persist(directory.join(name))?;
    Ok(())
}

fn compute_checksum(name: &str, cubin: &[u8]) -> [u8; 16] {
    (xxh3_128(cubin) ^ xxh3_128(name.as_bytes())).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renamed_truncated_and_corrupt_entries_are_ignored() {
        let directory = tempfile::tempdir().unwrap();
        let directory = directory.path();
        write_cubin(directory, "a", b"some code").unwrap();
        assert_eq!(read_cubin(directory, "a").unwrap(), b"some code");

        let entry = fs::read(directory.join("a")).unwrap();
        fs::write(directory.join("b"), &entry).unwrap();
        assert_eq!(read_cubin(directory, "b"), None);
        for offset in 0..entry.len() {
            let mut flipped = entry.clone();
            flipped[offset] ^= 1;
            for corrupt in [&entry[..offset], &flipped] {
                fs::write(directory.join("a"), corrupt).unwrap();
                assert_eq!(read_cubin(directory, "a"), None);
            }
        }
    }
}
