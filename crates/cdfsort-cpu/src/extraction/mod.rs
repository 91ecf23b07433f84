//! Routes that take some keys out of a node, leave a shorter node to sort, and then [`merge`] the two.
//!
//! Either the keys that are taken out need no sorting, because they are copies of a few frequent keys
//! ([`selection`] and [`counting`]), or the keys that stay need none, because the node is [`nearly_sorted`].

pub(crate) mod counting;
pub(crate) mod merge;
pub(crate) mod nearly_sorted;
pub(crate) mod selection;
mod slot_table;
