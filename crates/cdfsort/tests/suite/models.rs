//! The model affects speed only: every model gives the exact result in a bounded number of passes.

use crate::{
    case::{Case, SMALL_CAPACITIES, SMALL_WITH_OVERFLOWS},
    conformance::ORDERS,
    fixture::Fixture,
    inputs::{Pattern, generate_adversarial_words},
};
use cdfsort::{Fit, Fitter, KeyType, Knot, LeafSort, Model, Payload, Search, Shrink, Training};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
};

test_on_every_target!(
    every_variant_and_leaf_sort,
    extreme_parameters,
    bad_models_take_few_passes,
    adversarial_input_takes_few_passes,
    sorter_is_usable_after_a_fitter_panics,
);

/// Fitters whose models split the keys badly or not at all.
#[derive(Clone, Copy, Debug)]
pub enum BadModel {
    Constant,
    Reversed,
    NoKnots,
    /// Unordered knots outside the node's range, with fractions that are NaN or outside [0, 1].
    Noise,
    /// Splits off a tenth in each pass, which is slow but does not count as a stall.
    Unbalanced,
}

impl BadModel {
    pub const ALL: [Self; 5] = [Self::Constant, Self::Reversed, Self::NoKnots, Self::Noise, Self::Unbalanced];
}

impl Fitter for BadModel {
    fn name(&self) -> String {
        format!("{self:?}")
    }

    fn fit(&self, node: &Training) -> Fit {
        let rng = &mut fastrand::Rng::with_seed(node.lo);
        let knots = match self {
            Self::Constant => return build_line_fit(node, 0.5, 0.5),
            Self::Reversed => return build_line_fit(node, 1.0, 0.0),
            Self::NoKnots => Vec::new(),
            Self::Noise => {
                let fractions = [f64::NAN, -3.0, 0.2, 0.7, f64::INFINITY];
                (0..3000)
                    .map(|_| Knot::new(rng.u64(..) >> rng.u32(..64), fractions[rng.usize(..5)]))
                    .collect()
            }
            Self::Unbalanced => {
                vec![Knot::new(node.lo, 0.0), Knot::new(node.sample[node.sample.len() / 10], 1.0)]
            }
        };
        Fit { knots, search: Search::Binary }
    }
}

fn build_line_fit(node: &Training, lo_fraction: f64, hi_fraction: f64) -> Fit {
    Fit {
        knots: vec![Knot::new(node.lo, lo_fraction), Knot::new(node.hi, hi_fraction)],
        search: Search::Binary,
    }
}

const PATTERNS: [(Pattern, KeyType); 5] = [
    (Pattern::Uniform, KeyType::U64),
    (Pattern::NarrowNormal, KeyType::F32),
    (Pattern::LogUniform, KeyType::I64),
    (Pattern::HeavyNeighbours, KeyType::U32),
    (Pattern::Outliers, KeyType::F64),
];

fn check_model(fixture: &mut Fixture, model: &Model, leaf_sort: LeafSort) {
    for (i, (pattern, key)) in PATTERNS.into_iter().enumerate() {
        for (j, (len, shrink)) in
            [(60_000, Shrink::default()), (5_000, SMALL_CAPACITIES), (1_001, SMALL_WITH_OVERFLOWS)]
                .into_iter()
                .enumerate()
        {
            let case = Case::new(pattern, key, len).with_payload(Payload::ALL[(i + j) % 4]);
            fixture.check(&case.with_options(|options| {
                options.model(model.clone()).leaf_sort(leaf_sort).shrink(shrink).order(ORDERS[i % 2])
            }));
        }
    }
}

fn every_variant_and_leaf_sort(fixture: &mut Fixture) {
    assert_eq!(Model::variants().len(), 9);
    for model in Model::variants() {
        LeafSort::ALL.into_iter().for_each(|leaf_sort| check_model(fixture, &model, leaf_sort));
    }
}

fn extreme_parameters(fixture: &mut Fixture) {
    for model in
        ["tree:knots=0", "tree:knots=255", "tree:knots=1023", "tree:sample=1", "pgm:epsilon=1,sample=1024"]
    {
        check_model(fixture, &model.parse().unwrap(), LeafSort::Guided);
    }
}

fn bad_models_take_few_passes(fixture: &mut Fixture) {
    for bad_model in BadModel::ALL {
        check_model(fixture, &Model::new(bad_model), LeafSort::Guided);
        let case = Case::new(Pattern::Uniform, KeyType::U64, 300_000);
        let baseline = fixture.check(&case).passes;
        let report = fixture.check(&case.with_options(|options| options.model(Model::new(bad_model))));
        assert!(report.passes <= 2 * baseline + 3, "{bad_model:?}: {report:?}");
        assert!(
            report.rescued_keys > 0 || matches!(bad_model, BadModel::Noise | BadModel::NoKnots),
            "{bad_model:?}: {report:?}"
        );
    }
}

/// A linear model that records the largest key in the first sample that it sees.
#[derive(Debug)]
struct SampleRecorder(Arc<OnceLock<u64>>);

impl Fitter for SampleRecorder {
    fn name(&self) -> String {
        "sample-recorder".into()
    }

    fn fit(&self, node: &Training) -> Fit {
        self.0.get_or_init(|| node.max());
        build_line_fit(node, 0.0, 1.0)
    }
}

fn adversarial_input_takes_few_passes(fixture: &mut Fixture) {
    const LEN: usize = 1 << 19;
    let build_adversarial_case = |key| {
        Case::from_words("against the sampler", key, generate_adversarial_words(key, LEN, 7))
            .with_options(|options| options.seed(7))
    };
    let max_sample_key = Arc::new(OnceLock::new());
    fixture.check(
        &build_adversarial_case(KeyType::U64)
            .with_options(|options| options.model(Model::new(SampleRecorder(max_sample_key.clone())))),
    );
    assert!(*max_sample_key.get().unwrap() < LEN as u64, "the sample has a key that is not adversarial");

    for (key, payload) in
        [(KeyType::U32, Payload::None), (KeyType::U64, Payload::None), (KeyType::U64, Payload::Index)]
    {
        let baseline = fixture.check(&Case::new(Pattern::Uniform, key, LEN).with_payload(payload)).passes;
        let report = fixture.check(&build_adversarial_case(key).with_payload(payload));
        assert!(report.passes <= baseline + 3, "{report:?}");
    }
}

#[derive(Debug)]
struct Panicking;

impl Fitter for Panicking {
    fn name(&self) -> String {
        "panicking".into()
    }

    /// Fits the root, so that the panic comes while the keys are in the scratch.
    fn fit(&self, node: &Training) -> Fit {
        assert!(node.lo < u64::MAX / 2, "this model panics");
        build_line_fit(node, 0.0, 1.0)
    }
}

fn sorter_is_usable_after_a_fitter_panics(fixture: &mut Fixture) {
    let case = Case::new(Pattern::Uniform, KeyType::U64, 5_000)
        .with_options(|options| options.shrink(SMALL_CAPACITIES));
    let panicking_case = case.clone().with_options(|options| options.model(Model::new(Panicking)));
    assert!(catch_unwind(AssertUnwindSafe(|| fixture.run(&panicking_case))).is_err());
    fixture.check(&case);
}
