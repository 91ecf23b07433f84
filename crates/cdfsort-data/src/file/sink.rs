//! The destination of an output: a stream, or a file that is replaced atomically.

use super::STANDARD_STREAM;
use super::format::Compression;
use crate::Result;
use atomic_write_file::AtomicWriteFile;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

/// The Parquet writer requires `Send`.
pub(super) type Writer<'a> = dyn Write + Send + 'a;

/// Whether `path` is a pipe, a device or an open descriptor, which cannot be replaced.
pub(super) fn is_stream(path: &Path) -> bool {
    path.as_os_str() == STANDARD_STREAM
        || ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|descriptor| path.starts_with(descriptor))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Gives `path` the bytes that `write_contents` produces. A file is replaced completely or not at all.
pub(super) fn write_file(
    path: &Path,
    compression: Option<Compression>,
    write_contents: &dyn Fn(&mut Writer) -> Result<()>,
) -> Result<()> {
    if is_stream(path) {
        let mut stream = Stream { writer: open_stream(path)?, is_closed: false };
        let result =
            write_compressed(&mut stream, compression, write_contents).and_then(|()| Ok(stream.flush()?));
        return if stream.is_closed {
            Err(io::Error::from(io::ErrorKind::BrokenPipe).into())
        } else {
            result
        };
    }
    let mut file = create_replacement(path)?;
    write_compressed(&mut file, compression, write_contents)?;
    Ok(file.commit()?)
}

fn write_compressed(
    output: &mut Writer,
    compression: Option<Compression>,
    write_contents: &dyn Fn(&mut Writer) -> Result<()>,
) -> Result<()> {
    match compression {
        None => write_contents(output)?,
        Some(Compression::Gzip) => {
            let mut encoder = flate2::write::GzEncoder::new(output, flate2::Compression::default());
            write_contents(&mut encoder)?;
            encoder.finish()?;
        }
        Some(Compression::Zstd) => {
            let mut encoder = zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            write_contents(&mut encoder)?;
            encoder.finish()?;
        }
    }
    Ok(())
}

fn open_stream(path: &Path) -> io::Result<Box<Writer<'static>>> {
    // Reopening a redirected standard output would give it a second file position, so later output would overwrite
    // this output.
    if path.as_os_str() == STANDARD_STREAM || path == Path::new("/dev/stdout") {
        return Ok(Box::new(io::stdout()));
    }
    Ok(Box::new(File::options().append(true).open(path)?))
}

/// Records a broken pipe, which the CSV, Parquet and Arrow writers would each wrap in an error type of their own.
struct Stream {
    writer: Box<Writer<'static>>,
    is_closed: bool,
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer
            .write(bytes)
            .inspect_err(|error| self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().inspect_err(|error| self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// Creates the file that will replace `path`. On Linux it has no name until it is committed, so a process that is
/// killed leaves nothing behind.
pub(super) fn create_replacement(path: &Path) -> io::Result<AtomicWriteFile> {
    let existing = match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(metadata) if metadata.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // Unlike `canonicalize`, this follows a link to a file that does not exist yet. A cycle of links failed above.
    let mut target = std::path::absolute(path)?;
    while let Ok(link) = fs::read_link(&target) {
        target.pop();
        target.push(link);
    }
    open_with_attributes(&target, existing.as_ref()).map_err(|error| {
        let cause = match error.kind() {
            io::ErrorKind::NotFound => "there is no such directory".to_owned(),
            kind => kind.to_string(),
        };
        let directory = target.parent().unwrap_or(&target).display();
        io::Error::new(error.kind(), format!("cannot write in {directory}: {cause}"))
    })
}

/// Opens the replacement of `target` with the permissions and, where permitted, the owner and group of `existing`.
fn open_with_attributes(target: &Path, existing: Option<&Metadata>) -> io::Result<AtomicWriteFile> {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = AtomicWriteFile::options();
    // The crate sets the owner and the group in one call, so a user who may set only the group would keep neither.
    #[cfg(unix)]
    atomic_write_file::unix::OpenOptionsExt::preserve_owner(&mut options, false);
    let file = options.open(target)?;
    if let Some(existing) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Failures are ignored: only a member may set a group, and only root an owner.
            let _ = fchown(file.as_file(), None, Some(existing.gid()));
            let _ = fchown(file.as_file(), Some(existing.uid()), None);
        }
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok(file)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_partial_output_has_no_directory_entry_for_a_killed_process_to_leave() {
        let directory = tempfile::tempdir().unwrap();
        let count_entries = || fs::read_dir(&directory).unwrap().count();
        let write_contents = |output: &mut Writer| {
            output.write_all(b"1\n")?;
            assert_eq!(count_entries(), 0);
            Ok(())
        };
        write_file(&directory.path().join("keys.txt"), None, &write_contents).unwrap();
        assert_eq!(count_entries(), 1);
    }
}
