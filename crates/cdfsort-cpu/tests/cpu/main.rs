//! Tests the CPU back end against `std`, on every instruction set that this processor supports.

mod checks;
mod chunking;
mod inputs;
mod memory;
mod models;
mod paths;
mod results;
