//! The integer parameters of the built-in variants, and the values specified for them.

/// An integer parameter of a [`Variant`](crate::Variant).
#[derive(Debug)]
pub struct Parameter {
    /// The name before the `=`.
    pub name: &'static str,
    /// A one-line description.
    pub summary: &'static str,
    /// The minimum value, inclusive.
    pub min: usize,
    /// The maximum value, inclusive.
    pub max: usize,
}

pub(crate) const SAMPLE: Parameter =
    Parameter { name: "sample", summary: "samples for each bucket", min: 1, max: 1 << 16 };

/// The name and value of each parameter that was specified. The values are within their ranges.
#[derive(Default)]
pub(crate) struct Arguments(Vec<(&'static str, usize)>);

impl Arguments {
    pub fn insert(&mut self, parameter: &Parameter, value: usize) {
        self.0.push((parameter.name, value));
    }

    pub fn get(&self, parameter: &Parameter) -> Option<usize> {
        self.0.iter().find(|(name, _)| *name == parameter.name).map(|&(_, value)| value)
    }
}
