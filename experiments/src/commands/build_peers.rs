//! `build-peers`.

use crate::contenders::nvcc::{CubVariant, Nvcc};
use crate::measure::launch::Kernels;
use crate::plan::values::{KeyCount, PayloadChoice};
use anyhow::Result;
use cdfsort_model::{KeyType, Order, Shape};
use clap::Args;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

const EXAMPLES: &str = "\
A benchmark compiles any missing library itself. To save that time on a GPU machine, fill a cache on another
machine with the same releases of nvcc and CUB, copy it, and set CDFSORT_CACHE_DIR to the copy.
CUB is the toolkit's unless CDFSORT_CUB_HEADERS names a directory with other headers.

Example:
  CDFSORT_CACHE_DIR=cache cdfsort-lab build-peers --arch 90 --key u32,u64 --payload none,index";

/// Compile CUB and the runner's kernels into the cache ahead of time; it needs nvcc but no GPU
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct BuildPeers {
    /// The GPU's architecture, such as 90 for sm_90
    #[arg(long)]
    arch: u32,
    /// Key types
    #[arg(long, value_delimiter = ',', default_value = "u32,u64")]
    key: Vec<KeyType>,
    /// Payloads
    #[arg(long, value_delimiter = ',', default_value = "none")]
    payload: Vec<PayloadChoice>,
    /// The number of keys; more than 2^31 need a library with 64-bit offsets
    #[arg(long, default_value = "2^28")]
    n: KeyCount,
    /// Compile for descending sorts
    #[arg(long)]
    descending: bool,
}

impl BuildPeers {
    /// Builds the variants in parallel, and prints their paths.
    pub fn run(&self) -> Result<()> {
        let nvcc = Nvcc::find()?;
        let order = if self.descending { Order::Descending } else { Order::Ascending };
        let shapes = iproduct!(&self.key, &self.payload)
            .map(|(&key, &payload)| Shape { len: self.n.0, key, payload: payload.into() })
            .unique_by(|&shape| CubVariant::new(shape, order));
        shapes.collect_vec().into_par_iter().try_for_each(|shape| {
            Kernels::compile(shape, self.arch)?;
            eprintln!("{}", nvcc.build_library(CubVariant::new(shape, order), self.arch)?.display());
            Ok(())
        })
    }
}
