//! Compiles every kernel variant with NVRTC into the kernel cache. It needs no GPU.
//!
//! `cargo run -p cdfsort-cuda --example compile_kernels -- 90` compiles for sm_90; with no argument, for sm_75,
//! sm_80, sm_90 and sm_120. `--min-shared-memory` adds the variants for the lowest `shared_memory_limit`, which the
//! GPU tests use, and `--subset` compiles only every ninth variant. Set
//! `CDFSORT_CACHE_DIR` to fill a directory that can be copied to another machine.

use cdfsort_cuda::{DeviceProperties, list_programs};
use rayon::prelude::*;
use std::{collections::HashSet, env, process::ExitCode};

/// `--subset` compiles one variant in this many. It is odd, so that it does not skip every variant of one key width.
const SUBSET_STRIDE: usize = 9;

fn main() -> ExitCode {
    let mut requested_archs: Vec<String> = env::args().skip(1).collect();
    let mut take_flag = |flag| requested_archs.extract_if(.., |argument| argument == flag).count() > 0;
    let include_min_shared = take_flag("--min-shared-memory");
    let variant_stride = if take_flag("--subset") { SUBSET_STRIDE } else { 1 };
    let known_archs = DeviceProperties::REFERENCE_DEVICES.map(|device| device.arch.to_string());
    if let Some(unknown) = requested_archs.iter().find(|arch| !known_archs.contains(arch)) {
        eprintln!("unknown architecture `{unknown}`; the known ones are {}", known_archs.join(", "));
        return ExitCode::FAILURE;
    }
    let is_requested = |device: &DeviceProperties| {
        requested_archs.is_empty() || requested_archs.contains(&device.arch.to_string())
    };
    for device in DeviceProperties::REFERENCE_DEVICES.into_iter().filter(is_requested) {
        let limited_device = device.with_shared_limit(Some(DeviceProperties::MIN_SHARED_BYTES)).ok();
        let devices = limited_device.filter(|_| include_min_shared).into_iter().chain([device]);
        let programs: HashSet<_> = devices.flat_map(list_programs).step_by(variant_stride).collect();
        let result = programs.par_iter().try_for_each(|program| {
            program.compile(device.arch).map(drop).map_err(|error| format!("{:?}: {error}", program.defines))
        });
        if let Err(error) = result {
            eprintln!("sm_{}: {error}", device.arch);
            return ExitCode::FAILURE;
        }
        println!("sm_{}: {} variants", device.arch, programs.len());
    }
    ExitCode::SUCCESS
}
