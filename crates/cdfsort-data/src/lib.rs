//! Key distributions and key files for cdfsort's runner.
//!
//! ```
//! use cdfsort_data::{Distribution, KeyType, ShapeStatistics};
//!
//! let zipf: Distribution = "zipf:s=1.5".parse()?;
//! let keys = zipf.generate_keys(KeyType::U32, 10_000, 1)?;
//! assert!(keys.as_slice::<u32>().iter().all(|rank| (1..=10_000).contains(rank)));
//! assert!(ShapeStatistics::from_keys(&keys).distinct_share < 0.1);
//! # Ok::<(), cdfsort_data::Error>(())
//! ```

mod column;
mod dist;
mod error;
mod file;
mod keys;
mod memory;
mod random;
mod real;
mod statistics;
mod suite;
mod text;
mod time;

pub use cdfsort_model::{Key, KeyType, with_key_type};
pub use column::Column;
pub use dist::{Distribution, Family, parse_integer_sweep};
pub use error::{Error, Result};
pub use file::{Format, OutputContent, ReadOptions, SortTask, check_output, read_column, write_keys};
pub use keys::Keys;
pub use memory::check_memory;
pub use real::RealColumn;
pub use statistics::ShapeStatistics;
pub use suite::Suite;
pub use text::{DateOrder, Decimal, Separator};
