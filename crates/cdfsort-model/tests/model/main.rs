//! Seeded property tests of key encoding, the models and their primitives.

mod accuracy;
mod codec;
mod inputs;
mod parsing;
mod plan;
mod primitives;
mod quantiles;
mod repair;
mod validity;
