//! An array of keys whose type is known only at run time.

use crate::memory::get_available_bytes;
use crate::random::{PortableRng, StreamId, create_rng};
use crate::{Error, Key, KeyType, Result, check_memory};
use cdfsort_model::{Codec, FloatOrder, Order, with_key_type};
use rand::{RngExt, seq::SliceRandom};
use rayon::prelude::*;
use std::fmt;

/// Like [`with_key_type!`](crate::with_key_type), but binds the unsigned integer type of the key's width, so
/// that the body is compiled four times rather than twelve.
#[macro_export]
macro_rules! with_key_width {
    ($key_type:expr, $W:ident => $body:expr) => {
        $crate::with_key_width!(@match $key_type, $W, $body, 1 u8, 2 u16, 4 u32, _ u64)
    };
    (@match $key_type:expr, $W:ident, $body:expr, $($bytes:tt $type:ty),*) => {
        match $crate::KeyType::bytes($key_type) {
            $($bytes => {
                type $W = $type;
                $body
            })*
        }
    };
}

/// The number of keys in a generated block. Each block has its own random stream, so the keys do not depend on
/// the thread count.
pub(crate) const BLOCK_LEN: usize = 4096;

/// An array of keys of one type. Equality compares bits.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    key_type: KeyType,
    len: usize,
    /// `u64` elements align it for every key type. The bytes after the last key are zero, as `PartialEq` requires.
    storage: Vec<u64>,
}

impl Keys {
    /// Allocates `len` keys whose bits are zero, or returns an error if they do not fit in the available memory.
    pub fn zeroed(key_type: KeyType, len: usize) -> Result<Self> {
        let purpose = format!("{len} {key_type} keys");
        let required_bytes = len as u128 * key_type.bytes() as u128;
        check_memory(&purpose, required_bytes)?;
        let storage = bytemuck::try_zeroed_vec(required_bytes.div_ceil(8) as usize).map_err(|()| {
            Error::Memory { purpose, required_bytes, available_bytes: get_available_bytes() }
        })?;
        Ok(Self { key_type, len, storage })
    }

    /// Copies `keys`.
    pub fn from_slice<K: Key>(keys: &[K]) -> Self {
        let mut copy =
            Self { key_type: K::TYPE, len: keys.len(), storage: vec![0; size_of_val(keys).div_ceil(8)] };
        copy.as_mut_slice().copy_from_slice(keys);
        copy
    }

    /// Generates `len` keys in parallel. `fill_block(block_index, rng, key_bits)` writes the zero-extended bits of
    /// one block's keys. It is a trait object, so that the parallel loop is compiled once for all distributions.
    pub(crate) fn from_blocks(
        key_type: KeyType,
        len: usize,
        seed: u64,
        fill_block: &(dyn Fn(usize, &mut PortableRng, &mut [u64]) + Sync),
    ) -> Result<Self> {
        let mut keys = Self::zeroed(key_type, len)?;
        keys.as_bytes_mut().par_chunks_mut(BLOCK_LEN * key_type.bytes()).enumerate().for_each_init(
            || vec![0; BLOCK_LEN],
            |buffer, (block_index, output)| {
                let key_bits = &mut buffer[..output.len() / key_type.bytes()];
                fill_block(block_index, &mut create_rng(seed, StreamId::Block(block_index)), key_bits);
                store_truncated(key_type, key_bits, output);
            },
        );
        Ok(keys)
    }

    /// The type of the keys.
    pub fn key_type(&self) -> KeyType {
        self.key_type
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Views the keys as `K`, which may be their own type or any other of the same width.
    ///
    /// # Panics
    /// If the width of `K` differs from that of the keys.
    pub fn as_slice<K: Key>(&self) -> &[K] {
        assert_eq!(size_of::<K>(), self.key_type.bytes(), "{} keys viewed as {}", self.key_type, K::TYPE);
        &bytemuck::cast_slice(&self.storage)[..self.len]
    }

    /// The mutable form of [`Self::as_slice`].
    pub fn as_mut_slice<K: Key>(&mut self) -> &mut [K] {
        assert_eq!(size_of::<K>(), self.key_type.bytes(), "{} keys viewed as {}", self.key_type, K::TYPE);
        &mut bytemuck::cast_slice_mut(&mut self.storage)[..self.len]
    }

    /// The keys' bytes, in native byte order.
    pub fn as_bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.storage)[..self.len * self.key_type.bytes()]
    }

    /// The mutable form of [`Self::as_bytes`].
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.storage)[..self.len * self.key_type.bytes()]
    }

    /// Returns the bits of the key at `index`, zero-extended.
    #[inline]
    pub fn get_word(&self, index: usize) -> u64 {
        with_key_width!(self.key_type, W => self.as_slice::<W>()[index].to_word())
    }

    /// Sets the bits of the key at `index` to the low bits of `word`.
    #[inline]
    pub(crate) fn set_word(&mut self, index: usize, word: u64) {
        with_key_width!(self.key_type, W => self.as_mut_slice()[index] = W::from_word(word));
    }

    /// Removes the keys from index `len` on. Their bits must be zero, because some may remain in `storage`.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = len;
        self.storage.truncate((len * self.key_type.bytes()).div_ceil(8));
    }

    /// Whether the keys are sorted in `order`, with floats compared by `total_cmp`.
    pub fn is_sorted(&self, order: Order) -> bool {
        let codec = Codec::new(self.key_type, order, FloatOrder::Total);
        with_key_width!(self.key_type, W => self.as_slice::<W>().is_sorted_by_key(|key| codec.encode(key.to_word())))
    }

    /// Applies a random permutation that depends only on `seed` and the length.
    pub fn shuffle(&mut self, seed: u64) {
        let mut rng = create_rng(seed, StreamId::Indices);
        with_key_width!(self.key_type, W => self.as_mut_slice::<W>().shuffle(&mut rng));
    }

    /// Draws `len` keys from these with replacement. That preserves the distribution but not the order, and adds
    /// no new values.
    pub fn resample(&self, len: usize, seed: u64) -> Result<Self> {
        if self.is_empty() && len > 0 {
            return Err(Error::NothingToResample);
        }
        Self::from_blocks(self.key_type, len, seed, &|_, rng, key_bits| {
            key_bits.fill_with(|| self.get_word(rng.random_range(0..self.len)));
        })
    }
}

/// Truncates each of `key_bits` to the width of `key_type` and stores it in `output`, which must be aligned for it.
fn store_truncated(key_type: KeyType, key_bits: &[u64], output: &mut [u8]) {
    with_key_width!(key_type, W => {
        for (key, &bits) in bytemuck::cast_slice_mut(output).iter_mut().zip(key_bits) {
            *key = W::from_word(bits);
        }
    });
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let preview_len = self.len.min(16);
        write!(f, "{} {} keys, starting ", self.len, self.key_type)?;
        with_key_type!(self.key_type, K => self.as_slice::<K>()[..preview_len].fmt(f))
    }
}
