//! The options that apply to both back ends.

use crate::{FloatOrder, Model, Order, plan::Shrink};
use std::{fmt, str::FromStr};

/// The algorithm that sorts the leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LeafSort {
    /// Scatters keys to their predicted positions, then runs sorting networks sized to the prediction error.
    #[default]
    Guided,
    /// Runs the full bitonic network, with no prediction.
    Network,
}

impl LeafSort {
    /// Every leaf sort.
    pub const ALL: [Self; 2] = [Self::Guided, Self::Network];

    /// The name that [`FromStr`] parses.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Guided => "guided",
            Self::Network => "network",
        }
    }
}

impl fmt::Display for LeafSort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for LeafSort {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|leaf_sort| leaf_sort.name() == name).ok_or_else(|| {
            format!("unknown leaf sort `{name}`; the leaf sorts are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// The sort order and the algorithm's options. Only `order` and `floats` affect the result.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The sort direction.
    pub order: Order,
    /// The ordering of signed zeros and NaNs.
    pub floats: FloatOrder,
    /// The CDF model that partitions each node.
    pub model: Model,
    /// The algorithm that sorts the leaves.
    pub leaf_sort: LeafSort,
    /// The seed for sampling.
    pub seed: u64,
    /// Whether to record [`Report::stage_times`](crate::Report::stage_times), at some cost in speed.
    pub time_stages: bool,
    /// Whether the GPU partitions with the model even for short inputs, which it otherwise sorts directly.
    pub always_partition: bool,
    /// Lowers the back end's capacities, for tests.
    pub shrink: Shrink,
}

impl Settings {
    /// Whether leaves scatter keys to their predicted positions. They do not under `tree-step`, the control
    /// that uses no interpolation at any level.
    #[inline]
    pub fn is_leaf_sort_guided(&self) -> bool {
        self.leaf_sort == LeafSort::Guided
            && self.model.quantiles().is_none_or(|quantiles| quantiles.interpolate)
    }
}
