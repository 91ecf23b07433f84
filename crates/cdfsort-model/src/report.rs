//! The timings and counters that a sort returns.

use std::{fmt, time::Duration};

/// The kind of processor that ran a sort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Device {
    /// The host's cores.
    #[default]
    Cpu,
    /// An NVIDIA GPU.
    Gpu,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        })
    }
}

/// A stage of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Drawing and sorting samples, and fitting models to them.
    Train,
    /// Moving keys to their predicted buckets, in every pass.
    Partition,
    /// Sorting the leaves and writing out runs of equal keys.
    Leaves,
    /// Copies between host and device.
    Transfer,
}

impl Stage {
    /// Every stage, in pipeline order.
    pub const ALL: [Self; 4] = [Self::Train, Self::Partition, Self::Leaves, Self::Transfer];

    /// The stage's name in CSV columns and plots.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Partition => "partition",
            Self::Leaves => "leaves",
            Self::Transfer => "transfer",
        }
    }
}

/// The back end, stage timings and model statistics of one sort.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The back end that ran.
    pub device: Device,
    /// The cause and the remedy, if `Backend::Auto` selected the GPU and then fell back to the CPU.
    pub fallback: Option<String>,
    /// The time spent in each of [`Stage::ALL`]. It is zero unless `time_stages` is set.
    pub stage_times: [Duration; 4],
    /// The maximum number of partition passes that any key went through.
    pub passes: u32,
    /// The number of nodes that were partitioned, each with its own fitted model.
    pub nodes: u64,
    /// The total number of inner knots in the fitted models. A model that is one line has none.
    pub knots: u64,
    /// The number of nodes in which a bucket exceeded the capacity estimated from the sample.
    pub overflows: u64,
    /// The number of keys in the nodes counted by `overflows`.
    pub overflowed_keys: u64,
    /// The number of keys that the selected model failed to split, and that a fallback strategy partitioned.
    pub rescued_keys: u64,
    /// On the GPU, the number of keys that the scheduled launches left to the slower recovery kernel.
    pub recovered_keys: u64,
    /// The number of leaves sorted.
    pub leaves: u64,
    /// The number of leaves that the narrow sorting networks did not finish. A guided leaf then takes the merge
    /// fallback, because its prediction error is too large; under `LeafSort::Network` it is the full network.
    pub full_network_leaves: u64,
    /// The number of keys in the leaves counted by `full_network_leaves`.
    pub full_network_keys: u64,
}

impl Report {
    /// The time spent in `stage`.
    pub fn time(&self, stage: Stage) -> Duration {
        self.stage_times[stage as usize]
    }

    /// Adds `elapsed` to the time of `stage`.
    pub fn add_time(&mut self, stage: Stage, elapsed: Duration) {
        self.stage_times[stage as usize] += elapsed;
    }

    /// Adds the timings and counters of `other`, the report of another part of the same sort. `passes` becomes
    /// the maximum of the two.
    pub fn merge(&mut self, other: &Self) {
        for stage in Stage::ALL {
            self.add_time(stage, other.time(stage));
        }
        self.passes = self.passes.max(other.passes);
        self.nodes += other.nodes;
        self.knots += other.knots;
        self.overflows += other.overflows;
        self.overflowed_keys += other.overflowed_keys;
        self.rescued_keys += other.rescued_keys;
        self.recovered_keys += other.recovered_keys;
        self.leaves += other.leaves;
        self.full_network_leaves += other.full_network_leaves;
        self.full_network_keys += other.full_network_keys;
    }
}
