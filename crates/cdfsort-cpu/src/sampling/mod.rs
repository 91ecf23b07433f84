//! The sampling phase: draws a sample of a node, chooses its route, and fits the classifier.

mod route;
mod sampler;
#[cfg(test)]
mod tests;
mod trainer;
mod uniformity;

pub(crate) use route::Route;
pub(crate) use sampler::Sampler;
pub(crate) use trainer::Trainer;
