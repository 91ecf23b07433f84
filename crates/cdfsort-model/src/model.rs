//! [`Model`]: a fitter together with its sample size, as callers select it and back ends use it.

use crate::parameter::SAMPLE;
use crate::{Cdf, Fitter, Quantiles, Search, Training, repair};
use std::{fmt, sync::Arc};

/// A CDF model: one of the built-in variants, parsed from `name` or `name:parameter=value,...`, or any
/// [`Fitter`]. The default is `tree`. Cloning is cheap.
///
/// ```
/// use cdfsort_model::{Model, Training};
///
/// let model: Model = "tree:knots=3".parse()?;
/// let sample: Vec<u64> = (0..100).map(|i| i * i).collect();
/// let cdf = model.fit(&Training { sample: &sample, lo: 0, hi: 10_000, buckets: 4 });
/// assert_eq!(cdf.bucket_starts(0, 10_000, 4), [0, 25 * 25, 50 * 50, 75 * 75]);
/// # Ok::<(), cdfsort_model::ParseModelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    fitter: Arc<dyn Fitter>,
    /// Set only by the built-in variants, so back ends never see values outside the parameters' ranges.
    quantiles: Option<Quantiles>,
    /// The name and value of each fitter parameter that was specified, kept for `Display`.
    arguments: Vec<(&'static str, usize)>,
    samples_per_bucket: Option<usize>,
}

impl Model {
    /// Creates a model that fits each node with `fitter`.
    pub fn new(fitter: impl Fitter + 'static) -> Self {
        Self { fitter: Arc::new(fitter), quantiles: None, arguments: Vec::new(), samples_per_bucket: None }
    }

    pub(crate) fn from_quantiles(quantiles: Quantiles) -> Self {
        Self { quantiles: Some(quantiles), ..Self::new(quantiles) }
    }

    pub(crate) fn with_arguments(self, arguments: Vec<(&'static str, usize)>) -> Self {
        Self { arguments, ..self }
    }

    /// Sets the number of samples for each bucket, like the parameter `sample`. Zero is treated as one.
    pub fn with_samples_per_bucket(self, samples_per_bucket: usize) -> Self {
        Self { samples_per_bucket: Some(samples_per_bucket.max(1)), ..self }
    }

    /// The model's name, without parameters.
    pub fn name(&self) -> String {
        self.fitter.name()
    }

    /// The number of samples to draw for each bucket, or `None` for the back end's default.
    pub fn samples_per_bucket(&self) -> Option<usize> {
        self.samples_per_bucket
    }

    /// The parameters of a built-in quantile variant, which the back ends train and search with specialised
    /// kernels. It is `None` for every other model.
    #[inline]
    pub fn quantiles(&self) -> Option<Quantiles> {
        self.quantiles
    }

    /// Fits a CDF to `node`. The result is monotone and within the node's range, whatever the fitter returns.
    ///
    /// # Panics
    /// If `node.sample` is empty.
    pub fn fit(&self, node: &Training) -> Cdf {
        // The quantile fitters already give a repeated key an equality bucket; the others need one made here.
        let fit = match self.quantiles {
            None if node.min() == node.max() => repair::fit_constant_sample(node.min()),
            _ => self.fitter.fit(node),
        };
        repair::repair_fit(fit, node)
    }
}

impl Default for Model {
    fn default() -> Self {
        Self::from_quantiles(Quantiles { search: Search::ShiftTree, knot_count: None, interpolate: true })
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sample_argument = self.samples_per_bucket.map(|value| (SAMPLE.name, value));
        let mut text = self.name();
        for (i, (name, value)) in self.arguments.iter().chain(&sample_argument).enumerate() {
            let separator = if i == 0 { ':' } else { ',' };
            text += &format!("{separator}{name}={value}");
        }
        f.pad(&text)
    }
}
