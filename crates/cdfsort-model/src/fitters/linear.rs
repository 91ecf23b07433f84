//! One line from the sample's minimum to its maximum.

use crate::{Fit, Fitter, Model, Training, Variant};

const NAME: &str = "linear";

pub(super) const VARIANTS: &[Variant] = &[Variant {
    name: NAME,
    summary: "one line from the sample's minimum to its maximum, with no search",
    parameters: &[],
    build: |_| Model::new(Linear),
}];

#[derive(Debug)]
struct Linear;

impl Fitter for Linear {
    fn name(&self) -> String {
        NAME.into()
    }

    fn fit(&self, node: &Training) -> Fit {
        Fit::from_sample_range(node)
    }
}
