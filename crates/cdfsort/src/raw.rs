//! One sort of device memory that cudarc does not own, with its types known at run time.

use crate::{Error, Index, KeyType, Payload, Result, Shape, error::check_index_range};
use cudarc::driver::sys::{CUdeviceptr, CUstream};
use std::{fmt, ops::Range};

/// The addresses and types for [`DeviceSorter::sort_raw`](crate::DeviceSorter::sort_raw).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RawSort {
    pub(crate) shape: Shape,
    pub(crate) source: CUdeviceptr,
    pub(crate) keys: CUdeviceptr,
    pub(crate) values: CUdeviceptr,
    /// The bytes in one value or index.
    pub(crate) value_bytes: usize,
    pub(crate) scratch: Option<(CUdeviceptr, usize)>,
    pub(crate) stream: Option<CUstream>,
}

impl RawSort {
    /// Sorts the `len` keys at `keys` in place.
    pub fn keys(key: KeyType, len: usize, keys: CUdeviceptr) -> Self {
        let shape = Shape { len, key, payload: Payload::None };
        Self { shape, source: keys, keys, values: 0, value_bytes: 0, scratch: None, stream: None }
    }

    /// Sorts the `len` keys at `source` into `destination`, and only reads `source`. It costs no copy.
    pub fn copied_keys(key: KeyType, len: usize, source: CUdeviceptr, destination: CUdeviceptr) -> Self {
        Self { source, ..Self::keys(key, len, destination) }
    }

    /// Writes the stable order of the keys to `indices`, as indices of 4 or 8 bytes.
    pub fn argsort(
        key: KeyType,
        len: usize,
        keys: CUdeviceptr,
        indices: CUdeviceptr,
        index_bytes: usize,
    ) -> Self {
        let shape = Shape { len, key, payload: Payload::Index };
        Self { shape, values: indices, value_bytes: index_bytes, ..Self::keys(key, len, keys) }
    }

    /// Sorts the keys in place and stably, with values of 4 or 8 bytes.
    pub fn pairs(
        key: KeyType,
        len: usize,
        keys: CUdeviceptr,
        values: CUdeviceptr,
        value_bytes: usize,
    ) -> Self {
        let payload = if value_bytes == 4 { Payload::Value32 } else { Payload::Value64 };
        Self { shape: Shape { len, key, payload }, values, value_bytes, ..Self::keys(key, len, keys) }
    }

    /// Works in the caller's scratch rather than the sorter's. It is at least
    /// [`scratch_bytes`](crate::DeviceSorter::scratch_bytes) long, with any alignment and any contents.
    pub fn scratch(self, start: CUdeviceptr, bytes: usize) -> Self {
        Self { scratch: Some((start, bytes)), ..self }
    }

    /// Runs on `stream` rather than on the sorter's stream.
    ///
    /// It belongs to the sorter's context or, if that is a primary context, to a green context of the same GPU.
    /// Null is the default stream: the current context's if that is one of those, and otherwise the sorter's.
    /// The sort makes a green context current, and CUDA allows that on one thread at a time.
    pub fn stream(self, stream: CUstream) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// The length and types.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Rejects the invalid arguments that can be detected without calling the driver.
    pub(crate) fn validate(&self, required_scratch_bytes: usize) -> Result<()> {
        let Shape { len, key, payload } = self.shape;
        let values_name = if payload == Payload::Index { "indices" } else { "values" };
        if payload != Payload::None && !matches!(self.value_bytes, 4 | 8) {
            let message =
                format!("the {values_name} are {} bytes wide, and must be 4 or 8", self.value_bytes);
            return Err(Error::InvalidBuffer(message));
        }
        if payload == Payload::Index && self.value_bytes == 4 {
            check_index_range(len, u32::MAX_KEYS)?;
        }
        if let Some((_, bytes)) = self.scratch.filter(|&(_, bytes)| bytes < required_scratch_bytes) {
            let message =
                format!("the scratch has {bytes} bytes, and this sort needs {required_scratch_bytes}");
            return Err(Error::InvalidBuffer(message));
        }
        let source_len = if self.source == self.keys { 0 } else { len };
        let (scratch, scratch_len) =
            self.scratch.map_or((0, 0), |(start, _)| (start, required_scratch_bytes));
        let buffers = [
            Buffer::new("keys", self.keys, len, key.bytes())?,
            Buffer::new("source", self.source, source_len, key.bytes())?,
            Buffer::new(values_name, self.values, len, self.value_bytes)?,
            Buffer::new("scratch", scratch, scratch_len, 1)?,
        ];
        for (index, buffer) in buffers.iter().enumerate() {
            if let Some(other) = buffers[..index].iter().find(|other| other.overlaps(buffer)) {
                return Err(Error::InvalidBuffer(format!("{other} and {buffer} overlap")));
            }
        }
        Ok(())
    }
}

/// The address range of one buffer, with its name for error messages.
struct Buffer {
    name: &'static str,
    addresses: Range<CUdeviceptr>,
}

impl Buffer {
    fn new(name: &'static str, start: CUdeviceptr, len: usize, element_bytes: usize) -> Result<Self> {
        let bytes = len.saturating_mul(element_bytes);
        let cause = match start.checked_add(bytes as u64) {
            _ if bytes == 0 => return Ok(Self { name, addresses: 0..0 }),
            _ if start == 0 => "is null".into(),
            _ if !start.is_multiple_of(element_bytes as u64) => {
                format!("is not aligned to {element_bytes} bytes")
            }
            None => format!("overflows with {len} elements of {element_bytes} bytes"),
            Some(end) => return Ok(Self { name, addresses: start..end }),
        };
        Err(Error::InvalidBuffer(format!("the address of the {name}, {start:#x}, {cause}")))
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.addresses.start < other.addresses.end && other.addresses.start < self.addresses.end
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} at {:#x}..{:#x}", self.name, self.addresses.start, self.addresses.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_name_the_buffer_and_its_values() {
        let key = KeyType::U32;
        for (sort, expected) in [
            (RawSort::keys(key, 3, 0), "the address of the keys, 0x0, is null"),
            (
                RawSort::pairs(key, 2, 0x100, 0x204, 8),
                "the address of the values, 0x204, is not aligned to 8 bytes",
            ),
            (RawSort::keys(key, 8, u64::MAX - 3), "overflows with 8 elements of 4 bytes"),
            (
                RawSort::copied_keys(key, 2, 0x100, 0x104),
                "the keys at 0x104..0x10c and the source at 0x100..0x108",
            ),
            (RawSort::argsort(key, 1, 0x100, 0x200, 2), "the indices are 2 bytes wide"),
            (
                RawSort::keys(key, 9, 0x100).scratch(0x800, 16),
                "the scratch has 16 bytes, and this sort needs 64",
            ),
            (RawSort::keys(key, 9, 0x100).scratch(0xc1, 64), "and the scratch at 0xc1..0x101 overlap"),
        ] {
            let message = sort.validate(64).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
        assert_eq!(RawSort::keys(key, 9, 0x100).scratch(0x801, 64).validate(64), Ok(()));
    }
}
