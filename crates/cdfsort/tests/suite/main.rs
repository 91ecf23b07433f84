//! The tests of the contract, in one binary so that it is easy to copy to a machine with a GPU.
//!
//! Tests that need a GPU are ignored, and fail without one. Three groups are selected by name: `huge::` needs
//! 64 GB of memory, `soak::` runs `CDFSORT_SOAK_CASES` cases, and `sanitize::` is small enough for
//! compute-sanitizer.

#[macro_use]
mod fixture;

mod case;
mod chunked;
mod conformance;
mod contexts;
mod contract;
mod device;
mod faults;
mod graphs;
mod huge;
mod inputs;
mod models;
mod nvrtc;
mod routes;
mod sanitize;
mod simulated_contexts;
mod soak;
mod subprocess;
