//! The sorts that a benchmark times, and the inputs that each supports.

pub mod cpu;
pub mod cub;
pub mod cub_headers;
pub mod gpu;
pub mod learned;
mod library_cache;
pub mod nvcc;
pub mod plugin;

use crate::measure::job::Job;
use crate::measure::verify::ZeroOrder;
use cdfsort_model::{Device, KeyType, Payload};
use cdfsort_peers::Peer;
use clap::ValueEnum;
use plugin::adapter::{self, Adapter};
use plugin::{Plugin, SortKind};
use std::fmt;

const NAN_REASON: &str = "it compares with `<`, which does not order NaNs";

/// A sort that can be timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Contender {
    /// This project's learned sort
    Cdfsort,
    /// CUB's radix sort, in its DoubleBuffer form (GPU, needs nvcc)
    CubRadix,
    /// CUB's merge sort (GPU, needs nvcc)
    CubMerge,
    /// CUB's radix sort on only the bits in which keys differ, which it finds first (GPU, needs nvcc)
    CubUsedBits,
    /// The bitonic network in global memory, with one launch per step (GPU)
    BitonicGlobal,
    /// Rust's sort_unstable (one thread)
    Std,
    /// rayon's par_sort_unstable_by
    Rayon,
    /// The voracious_radix_sort crate
    Voracious,
    /// The rdst crate
    Rdst,
    /// Highway's vectorised quicksort (one thread, needs the cargo feature `vqsort`)
    Vqsort,
    /// IPS4o, the in-place parallel sample sort (needs c++, and libips4o-dev or CDFSORT_IPS4O_DIR)
    Ips4o,
    /// LearnedSort 2 (one thread, needs c++ and CDFSORT_LEARNED_SORT_DIR)
    LearnedSort,
    /// The sort in a library that `--plugin` names.
    #[value(skip)]
    Plugin(&'static Plugin),
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plugin(plugin) => f.pad(&plugin.name),
            _ => f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name()),
        }
    }
}

impl Contender {
    /// The contenders for `device` when the user names none.
    pub fn get_defaults(device: Device) -> Vec<Self> {
        let is_default = |contender: &Self| match contender {
            Self::Cdfsort => true,
            Self::CubUsedBits | Self::Ips4o | Self::LearnedSort => false,
            Self::Vqsort if !cfg!(feature = "vqsort") => false,
            peer => peer.is_gpu_only() == (device == Device::Gpu),
        };
        Self::value_variants().iter().copied().filter(is_default).collect()
    }

    /// Whether it calls CUB.
    pub fn is_cub(self) -> bool {
        matches!(self, Self::CubRadix | Self::CubMerge | Self::CubUsedBits)
    }

    /// Whether it runs only on a GPU.
    pub fn is_gpu_only(self) -> bool {
        self.is_cub() || self == Self::BitonicGlobal
    }

    /// The corresponding CPU peer, if there is one in this build.
    pub fn to_cpu_peer(self) -> Option<Peer> {
        match self {
            Self::Std => Some(Peer::Std),
            Self::Rayon => Some(Peer::Rayon),
            Self::Voracious => Some(Peer::Voracious),
            Self::Rdst => Some(Peer::Rdst),
            #[cfg(feature = "vqsort")]
            Self::Vqsort => Some(Peer::Vqsort),
            _ => None,
        }
    }

    /// The adapter from which its plugins are built, if it has one.
    pub fn get_adapter(self) -> Option<&'static Adapter> {
        match self {
            Self::Ips4o => Some(&adapter::IPS4O),
            Self::LearnedSort => Some(&adapter::LEARNED_SORT),
            _ => None,
        }
    }

    /// If it runs through the C interface, its plugin for `kind` or the reason why that is unavailable.
    pub fn get_plugin(self, kind: SortKind) -> Option<Result<&'static Plugin, String>> {
        match self {
            Self::Plugin(plugin) => Some(Ok(plugin)),
            _ => Some(self.get_adapter()?.get_plugin(kind)),
        }
    }

    /// How it orders -0 and +0 in `job`. With a payload, CPU peers sort encoded keys, which keep them distinct.
    pub fn get_zero_order(self, job: &Job) -> ZeroOrder {
        let compares_floats =
            matches!(self, Self::Voracious | Self::Vqsort) && job.shape.payload == Payload::None;
        if self.is_cub() || compares_floats { ZeroOrder::Tied } else { ZeroOrder::Signed }
    }

    /// The reason why it cannot sort `job`, if there is one.
    pub fn get_unsupported_reason(self, job: &Job) -> Option<String> {
        if let Some(plugin) = self.get_plugin(SortKind::new(job.shape, job.order)) {
            return plugin.map_or_else(Some, |plugin| plugin.get_unsupported_reason(job));
        }
        let key = job.shape.key;
        let is_keys_only = job.shape.payload == Payload::None;
        let is_16_bit_float = matches!(key, KeyType::F16 | KeyType::Bf16);
        match self {
            Self::Vqsort if !cfg!(feature = "vqsort") => {
                Some("this build lacks the cargo feature `vqsort`; scripts/vqsort.sh sets it up".into())
            }
            Self::Voracious | Self::Rdst | Self::Vqsort if is_keys_only && is_16_bit_float => {
                Some(format!("it has no {key} sort"))
            }
            Self::Vqsort if is_keys_only && key.bytes() == 1 => Some(format!("it has no {key} sort")),
            Self::Vqsort if is_keys_only && job.summary.has_nan => Some(NAN_REASON.into()),
            Self::CubMerge if job.summary.has_nan => Some(NAN_REASON.into()),
            Self::BitonicGlobal if !is_keys_only => Some("it is not stable, so it takes no payload".into()),
            _ => None,
        }
    }
}
