//! The bytes of an input: a file, a pipe or a compressed stream.

use super::STANDARD_STREAM;
use super::format::Compression;
use crate::{Error, KeyType, Keys, Result, check_memory};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

/// The number of leading bytes that format detection sees.
const PREFIX_BYTES: u64 = 4096;
/// An input of unknown length is read in chunks that start at this size and double.
const FIRST_CHUNK_BYTES: u64 = 1 << 20;
/// The window of `zstd --long=31`, which is the maximum.
const ZSTD_WINDOW_LOG: u32 = 31;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub(super) const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// Converts keys between this byte order and the native one.
    pub(super) fn convert_keys(self, key_type: KeyType, bytes: &mut [u8]) {
        if self != Self::NATIVE {
            bytes.chunks_exact_mut(key_type.bytes()).for_each(<[u8]>::reverse);
        }
    }
}

pub(super) struct Source {
    /// The buffered prefix, then the rest.
    reader: io::Chain<Cursor<Vec<u8>>, Box<dyn Read>>,
    /// The number of unread bytes, if it is known in advance.
    remaining_bytes: Option<u64>,
    /// A second handle to an uncompressed regular file, for formats that need random access.
    file: Option<File>,
}

impl Source {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        if path.as_os_str() == STANDARD_STREAM {
            return Self::new(Box::new(io::stdin()), None);
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::new(Box::new(file), None);
        }
        let source = Self::new(Box::new(file.try_clone()?), Some(metadata.len()))?;
        Ok(Self { file: Some(file), ..source })
    }

    pub(super) fn new(mut reader: Box<dyn Read>, byte_count: Option<u64>) -> io::Result<Self> {
        let mut prefix = Vec::new();
        reader.by_ref().take(PREFIX_BYTES).read_to_end(&mut prefix)?;
        Ok(Self { reader: Cursor::new(prefix).chain(reader), remaining_bytes: byte_count, file: None })
    }

    pub(super) fn decompress(self, compression: Compression) -> io::Result<Self> {
        let decoder: Box<dyn Read> = match compression {
            Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(self)),
            Compression::Zstd => {
                let mut decoder = zstd::Decoder::new(self)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
        };
        Self::new(Box::new(Decompressor { decoder, compression, decoded_bytes: 0 }), None)
    }

    /// Returns a source whose length is known, and that length. A pipe or a compressed stream is read into memory.
    pub(super) fn into_sized(self) -> Result<(Self, u64)> {
        if let Some(byte_count) = self.remaining_bytes {
            return Ok((self, byte_count));
        }
        let bytes = self.into_bytes()?;
        let byte_count = bytes.len() as u64;
        Ok((Self::new(Box::new(Cursor::new(bytes)), Some(byte_count))?, byte_count))
    }

    /// The first bytes of the input, regardless of the read position.
    pub(super) fn prefix(&self) -> &[u8] {
        self.reader.get_ref().0.get_ref()
    }

    /// Takes the file, if the input is an uncompressed regular one. Its position is unspecified.
    pub(super) fn take_file(&mut self) -> Option<File> {
        self.file.take()
    }

    /// Reads the `key_count` keys that a header declares, which must be all that remains.
    pub(super) fn read_keys(mut self, key_type: KeyType, key_count: u128, order: ByteOrder) -> Result<Keys> {
        let check_length = |actual_bytes: u64| {
            let is_expected = u128::from(actual_bytes) == key_count * key_type.bytes() as u128;
            if is_expected { Ok(()) } else { Err(Error::Length { key_type, key_count, actual_bytes }) }
        };
        self.remaining_bytes.map_or(Ok(()), check_length)?;
        let mut keys = Keys::zeroed(key_type, key_count.try_into().unwrap_or(usize::MAX))?;
        let bytes = keys.as_bytes_mut();
        let mut filled_bytes = 0;
        while filled_bytes < bytes.len() {
            match self.read(&mut bytes[filled_bytes..])? {
                0 => break,
                read_bytes => filled_bytes += read_bytes,
            }
        }
        let excess_bytes = io::copy(&mut self, &mut io::sink())?;
        check_length(filled_bytes as u64 + excess_bytes)?;
        order.convert_keys(key_type, bytes);
        Ok(keys)
    }

    /// Reads all remaining bytes, unless they do not fit in memory.
    pub(super) fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // One byte more than a known length, so that the first chunk reaches the end of the input.
        let mut chunk_bytes = self.remaining_bytes.map_or(FIRST_CHUNK_BYTES, |remaining| remaining + 1);
        loop {
            check_memory("reading it", chunk_bytes.into())?;
            bytes.try_reserve_exact(chunk_bytes as usize).map_err(io::Error::from)?;
            let read_bytes = self.reader.by_ref().take(chunk_bytes).read_to_end(&mut bytes)?;
            if (read_bytes as u64) < chunk_bytes {
                return Ok(bytes);
            }
            chunk_bytes = bytes.len() as u64;
        }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read_bytes = self.reader.read(buffer)?;
        self.remaining_bytes =
            self.remaining_bytes.map(|remaining| remaining.saturating_sub(read_bytes as u64));
        Ok(read_bytes)
    }
}

/// A decoder whose errors name the codec and the number of bytes decoded.
struct Decompressor {
    decoder: Box<dyn Read>,
    compression: Compression,
    decoded_bytes: usize,
}

impl Read for Decompressor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read_bytes = self.decoder.read(buffer).map_err(|error| {
            let codec = self.compression.name();
            let cause = format!(
                "the {codec} data is truncated or damaged after {} bytes: {error}",
                self.decoded_bytes
            );
            io::Error::new(io::ErrorKind::InvalidData, cause)
        })?;
        self.decoded_bytes += read_bytes;
        Ok(read_bytes)
    }
}
