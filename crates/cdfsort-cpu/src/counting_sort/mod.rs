//! Counting sorts, for keys with so few possible values that a histogram of them fits the cache.

pub(crate) mod dense;
pub(crate) mod narrow;
