//! The code that cdfsort's CPU and GPU back ends share: key encoding, CDF models, sampling and pass planning.
//!
//! | term | meaning |
//! |---|---|
//! | word | a key encoded by a [`Codec`] as an unsigned integer. Models see only words, and call them keys. |
//! | node | a key range that one pass partitions into buckets |
//! | leaf | a bucket small enough to be sorted without another pass |
//! | fan-out | the number of buckets that a pass creates from one node |
//! | knot | a breakpoint of a piecewise-linear CDF |
//! | segment | the linear part of a CDF between two knots |
//! | position | a value of the CDF as a 32-bit fixed-point fraction, in `0..2^32` |

#![forbid(unsafe_code)]

mod cdf;
mod codec;
mod fit;
mod fitters;
mod key;
mod line;
mod model;
mod parameter;
pub mod plan;
mod quantiles;
mod registry;
mod repair;
mod report;
pub mod sample;
mod search;
pub mod selector;
mod settings;
mod shape;
mod training;
mod variant;

pub use cdf::Cdf;
pub use codec::{Codec, FloatOrder, Order};
pub use fit::{Fit, Fitter, Knot, Search};
pub use half;
pub use key::{Index, Key, KeyType, Value};
pub use line::Line;
pub use model::Model;
pub use parameter::Parameter;
pub use quantiles::Quantiles;
pub use registry::ParseModelError;
pub use report::{Device, Report, Stage};
pub use settings::{LeafSort, Settings};
pub use shape::{Payload, Shape};
pub use training::Training;
pub use variant::Variant;
