//! Expands the user's options into a list of benchmark cases, all validated before any of them runs.

mod case;
mod expand;
mod input;
mod models;
pub mod study;
mod text;
pub mod values;
mod workload;

pub use case::{BenchmarkCase, ContenderConfig};
pub use expand::Plan;
pub use models::ModelList;
use values::get_list_or_default;
pub use workload::Workload;
