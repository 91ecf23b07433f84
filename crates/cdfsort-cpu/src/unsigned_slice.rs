//! Slices of any key or value type, reinterpreted as unsigned integers of the same width.
//!
//! The generic public methods convert to these types at once, so the sorts are compiled in this crate, once for
//! each width, and not in every dependent crate for each key type.

use crate::parallel::compute_stripe_len;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use std::ops::Range;

/// A shared slice whose element width is chosen at run time.
#[derive(Clone, Copy)]
pub(crate) enum UnsignedSlice<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    U64(&'a [u64]),
}

/// A mutable slice whose element width is chosen at run time.
pub(crate) enum UnsignedSliceMut<'a> {
    U8(&'a mut [u8]),
    U16(&'a mut [u16]),
    U32(&'a mut [u32]),
    U64(&'a mut [u64]),
}

/// Evaluates `$body` with `$slice` bound to the typed slice inside `$value`, whose type is `$enum`.
macro_rules! match_width {
    ($enum:ident, $value:expr, |$slice:ident| $body:expr) => {
        match $value {
            $enum::U8($slice) => $body,
            $enum::U16($slice) => $body,
            $enum::U32($slice) => $body,
            $enum::U64($slice) => $body,
        }
    };
}
pub(crate) use match_width;

impl<'a> UnsignedSlice<'a> {
    #[inline]
    pub fn new<T: Pod>(elements: &'a [T]) -> Self {
        match size_of::<T>() {
            1 => Self::U8(cast_slice(elements)),
            2 => Self::U16(cast_slice(elements)),
            4 => Self::U32(cast_slice(elements)),
            _ => Self::U64(cast_slice(elements)),
        }
    }

    pub fn len(&self) -> usize {
        match_width!(Self, self, |elements| elements.len())
    }

    /// Returns the elements in `range`.
    pub fn get_range(self, range: Range<usize>) -> Self {
        match_width!(Self, self, |elements| Self::new(&elements[range]))
    }

    /// Divides the slice into at most `stripe_count` stripes, with the boundaries that `chunks` would give.
    pub fn split_into_stripes(self, stripe_count: usize) -> impl Iterator<Item = Self> {
        let len = self.len();
        let stripe_len = compute_stripe_len(len, stripe_count);
        (0..len).step_by(stripe_len).map(move |start| self.get_range(start..len.min(start + stripe_len)))
    }
}

impl<'a> UnsignedSliceMut<'a> {
    #[inline]
    pub fn new<T: Pod>(elements: &'a mut [T]) -> Self {
        match size_of::<T>() {
            1 => Self::U8(cast_slice_mut(elements)),
            2 => Self::U16(cast_slice_mut(elements)),
            4 => Self::U32(cast_slice_mut(elements)),
            _ => Self::U64(cast_slice_mut(elements)),
        }
    }

    pub fn as_shared(&self) -> UnsignedSlice<'_> {
        match_width!(Self, self, |elements| UnsignedSlice::new(elements))
    }
}
