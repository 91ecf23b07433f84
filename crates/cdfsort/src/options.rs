//! The options of a sorter.

use crate::{FloatOrder, LeafSort, Model, Order, Payload, Settings, Shape, Shrink};
use cdfsort_model::Codec;
use std::{fmt, str::FromStr};

/// Where a [`Sorter`](crate::Sorter) sorts host slices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Backend {
    /// Whichever is expected to be faster, copies and starting CUDA included. If the GPU is selected and
    /// fails, the CPU sorts, and [`Report::fallback`](crate::Report::fallback) says why.
    #[default]
    Auto,
    /// The current rayon pool.
    Cpu,
    /// The GPU; an error where there is none.
    Gpu,
}

impl Backend {
    /// Every choice.
    pub const ALL: [Self; 3] = [Self::Auto, Self::Cpu, Self::Gpu];

    /// The name that [`FromStr`] takes.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|backend| backend.name() == name).ok_or_else(|| {
            format!("unknown back end `{name}`; the back ends are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// How to sort. Only [`order`](Self::order) and [`floats`](Self::floats) affect the result.
///
/// ```
/// use cdfsort::{Backend, Options, Order};
///
/// let options = Options::default().order(Order::Descending).model("pgm".parse()?).backend(Backend::Cpu);
/// # Ok::<(), cdfsort::ParseModelError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) settings: Settings,
    pub(crate) backend: Backend,
    pub(crate) gpu_from: Option<usize>,
    pub(crate) device: usize,
    device_memory_budget: Option<usize>,
    pub(crate) shared_memory_limit: Option<usize>,
}

impl Options {
    /// The direction; ascending by default.
    pub fn order(mut self, order: Order) -> Self {
        self.settings.order = order;
        self
    }

    /// Where zeros and NaNs go; `total_cmp`'s order by default.
    pub fn floats(mut self, floats: FloatOrder) -> Self {
        self.settings.floats = floats;
        self
    }

    /// The CDF model; `tree` by default.
    pub fn model(mut self, model: Model) -> Self {
        self.settings.model = model;
        self
    }

    /// How leaves are sorted; guided by the model by default.
    pub fn leaf_sort(mut self, leaf_sort: LeafSort) -> Self {
        self.settings.leaf_sort = leaf_sort;
        self
    }

    /// The seed for sampling; zero by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Whether reports give the time of each stage, at some cost in speed; off by default.
    pub fn time_stages(mut self, time_stages: bool) -> Self {
        self.settings.time_stages = time_stages;
        self
    }

    /// Whether the model splits all but the shortest inputs, as a comparison of models needs. By default
    /// the GPU sorts a short input without a model, which is quicker.
    pub fn always_partition(mut self, always_partition: bool) -> Self {
        self.settings.always_partition = always_partition;
        self
    }

    /// Lowers capacities, so that small tests reach every recovery path.
    pub fn shrink(mut self, shrink: Shrink) -> Self {
        self.settings.shrink = shrink;
        self
    }

    /// Where host slices are sorted; [`Backend::Auto`] by default.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Replaces the estimate of [`Backend::Auto`]: it selects the GPU for `len` keys or more.
    pub fn gpu_from(self, len: usize) -> Self {
        Self { gpu_from: Some(len), ..self }
    }

    /// The ordinal of the GPU for host slices; zero by default.
    pub fn device(self, ordinal: usize) -> Self {
        Self { device: ordinal, ..self }
    }

    /// The maximum device memory that a sorter holds; by default, all that is free. A host slice that needs
    /// more is sorted in chunks, and a device buffer whose scratch needs more is refused.
    pub fn device_memory_budget(self, bytes: usize) -> Self {
        Self { device_memory_budget: Some(bytes), ..self }
    }

    /// Tunes the kernels as if the GPU had no more shared memory than this; at least 64 KiB.
    pub fn shared_memory_limit(self, bytes: usize) -> Self {
        Self { shared_memory_limit: Some(bytes), ..self }
    }

    /// The settings that both back ends share.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn get_budget_bytes(&self) -> usize {
        self.device_memory_budget.unwrap_or(usize::MAX)
    }

    pub(crate) fn build_codec(&self, shape: Shape) -> Codec {
        let constructor = if shape.payload == Payload::Index { Codec::for_argsort } else { Codec::new };
        constructor(shape.key, self.settings.order, self.settings.floats)
    }
}

impl From<Settings> for Options {
    fn from(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }
}
