//! The variants of [`Quantiles`]: `tree`, `tree-compare`, `binary-search` and `tree-step`.

use crate::parameter::Arguments;
use crate::{Cdf, Model, Parameter, Quantiles, Search, Variant};

const KNOTS: Parameter = Parameter {
    name: "knots",
    summary: "inner knots; by default one at each bucket boundary, or none where a line fits",
    min: 0,
    max: Cdf::MAX_SEGMENTS - 1,
};

pub(super) const VARIANTS: &[Variant] = &[
    Variant {
        name: "tree",
        summary: "interpolated sample quantiles, in an implicit tree with the bit-shift selector",
        parameters: &[KNOTS],
        build: |arguments| build_interpolating_model(Search::ShiftTree, arguments),
    },
    Variant {
        name: "tree-compare",
        summary: "the same tree, descended by plain comparison",
        parameters: &[KNOTS],
        build: |arguments| build_interpolating_model(Search::CompareTree, arguments),
    },
    Variant {
        name: "binary-search",
        summary: "the same knots, found by binary search",
        parameters: &[KNOTS],
        build: |arguments| build_interpolating_model(Search::Binary, arguments),
    },
    Variant {
        name: "tree-step",
        summary: "a knot at each bucket boundary and no interpolation: classic sample sort",
        parameters: &[],
        build: |_| {
            Model::from_quantiles(Quantiles {
                search: Search::ShiftTree,
                knot_count: None,
                interpolate: false,
            })
        },
    },
];

fn build_interpolating_model(search: Search, arguments: &Arguments) -> Model {
    Model::from_quantiles(Quantiles { search, knot_count: arguments.get(&KNOTS), interpolate: true })
}
