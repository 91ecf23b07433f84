//! [`Variant`]: the name, parameters and constructor of a built-in model.

use crate::parameter::{Arguments, SAMPLE};
use crate::{Model, Parameter};

/// The registry entry of a built-in model.
#[derive(Debug)]
pub struct Variant {
    /// The name that [`Model`] parses.
    pub name: &'static str,
    /// A one-line description of its knots and search.
    pub summary: &'static str,
    pub(crate) parameters: &'static [Parameter],
    pub(crate) build: fn(&Arguments) -> Model,
}

impl Variant {
    /// The variant's specific parameters, followed by `sample`, which every variant accepts.
    pub fn parameters(&self) -> impl Iterator<Item = &'static Parameter> {
        self.parameters.iter().chain([&SAMPLE])
    }
}
