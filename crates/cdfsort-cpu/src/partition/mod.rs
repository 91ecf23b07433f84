//! The partition passes, which move the keys of a node to their buckets.
//!
//! A node that fits the cache is partitioned [`out_of_place`], and a larger one [`in_place`]. Both classify a
//! [`batch`] of keys at a time, and then [`distribute`] it.

pub(crate) mod batch;
mod distribute;
pub(crate) mod in_place;
pub(crate) mod out_of_place;
