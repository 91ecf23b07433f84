//! The interface that a CDF model implements.

use crate::Training;
use std::fmt::Debug;

/// An algorithm that estimates a CDF from a sample. Pass one to [`Model::new`](crate::Model::new) to sort with it.
///
/// A fitter affects only speed: any [`Fit`] that it returns is repaired into a monotone function.
pub trait Fitter: Debug + Send + Sync {
    /// The model's name in reports.
    fn name(&self) -> String;

    /// Fits a CDF to the sample of `node`. A large sort calls it hundreds of times, possibly from several threads.
    fn fit(&self, node: &Training) -> Fit;
}

/// A piecewise-linear CDF, and the search that finds a key's segment.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The breakpoints, in ascending key order. Two knots with the same key form a jump discontinuity, and
    /// that key takes the later knot's value. Keys below the first knot take its value; keys at or above the
    /// last knot go to the last bucket.
    pub knots: Vec<Knot>,
    /// The search that both back ends run for each key.
    pub search: Search,
}

impl Fit {
    /// Creates one line from the minimum of the sample of `node` to its maximum.
    pub(crate) fn from_sample_range(node: &Training) -> Self {
        let (lo, hi) = (node.min(), node.max());
        Self {
            knots: vec![Knot::new(lo, 0.0), Knot::new(hi, 1.0)],
            search: Search::Direct { lo, hi, cells: 1 },
        }
    }
}

/// A breakpoint of a [`Fit`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Knot {
    /// An encoded key.
    pub key: u64,
    /// The predicted fraction of the node's keys below `key`, from 0 to 1.
    pub share: f64,
}

impl Knot {
    /// Creates the knot that predicts that the fraction `share` of the keys is below `key`.
    pub const fn new(key: u64, share: f64) -> Self {
        Self { key, share }
    }
}

/// The algorithm that finds a key's segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    /// An implicit binary tree, descended with the branchless bit-shift [`selector`](crate::selector).
    ShiftTree,
    /// An implicit binary tree, descended with the comparison operator.
    CompareTree,
    /// Binary search of the sorted knots.
    Binary,
    /// A table indexed by the key's top bits, then binary search of the knots with that prefix.
    Radix {
        /// The number of bits that index the table, at most [`Search::MAX_RADIX_BITS`].
        bits: u32,
    },
    /// Direct indexing: the segments are the `cells` equal-width buckets of
    /// [`Line::new(lo, hi)`](crate::Line::new), with the first and last extended to the outer knots. The CDF
    /// is resampled at the cell boundaries, so knots inside a cell are lost.
    Direct {
        /// The key at which the line starts.
        lo: u64,
        /// The key at which the line ends.
        hi: u64,
        /// The number of equal-width cells.
        cells: usize,
    },
}

impl Search {
    /// The index width of the largest radix table that fits in GPU shared memory together with the segments.
    pub const MAX_RADIX_BITS: u32 = 11;
}
