//! The stable order of keys that start with a long monotone run: presorted keys, perhaps with others appended.
//!
//! The order of the [`leading_run`] is known, so only the keys after it are sorted, and [`merge`] combines the indices.

mod leading_run;
mod merge;

pub(crate) use leading_run::LeadingRun;
pub(crate) use merge::merge_indices;
