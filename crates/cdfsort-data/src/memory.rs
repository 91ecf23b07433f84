//! Rejects work that cannot fit in memory, before an allocation aborts the process or the system kills it.

use crate::{Error, Result};
use std::{fmt, fs};
use sysinfo::{CGroupLimits, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// Querying the system costs more than an allocation of this size.
const MAX_UNCHECKED_BYTES: u128 = 16 << 20;
/// The largest allocation that Rust permits. It applies where the system reports no memory size.
const MAX_ALLOCATION_BYTES: u64 = isize::MAX as u64;

/// Checks that `required_bytes` more bytes fit in the free memory, in the control group's limit and, on Linux,
/// in the limits of `ulimit -v` and `ulimit -d`.
///
/// # Errors
/// [`Error::Memory`], which names `purpose`.
pub fn check_memory(purpose: impl fmt::Display, required_bytes: u128) -> Result<()> {
    if required_bytes <= MAX_UNCHECKED_BYTES {
        return Ok(());
    }
    let (available_bytes, ulimit_option) = find_tightest_limit();
    if required_bytes <= available_bytes.into() {
        return Ok(());
    }
    let purpose = match ulimit_option {
        Some(option) => format!("under the limit of `ulimit {option}`, {purpose}"),
        None => purpose.to_string(),
    };
    Err(Error::Memory { purpose, required_bytes, available_bytes })
}

/// The bytes that this process can still allocate.
pub(crate) fn get_available_bytes() -> u64 {
    find_tightest_limit().0
}

/// The bytes left under the tightest limit, and the `ulimit` option that sets that limit, if one does.
fn find_tightest_limit() -> (u64, Option<&'static str>) {
    let address_space_bytes = get_rlimit_headroom("Max address space", "VmSize:");
    let data_bytes = get_rlimit_headroom("Max data size", "VmData:");
    [(address_space_bytes, "-v"), (data_bytes, "-d")]
        .into_iter()
        .filter_map(|(bytes, option)| Some((bytes?, Some(option))))
        .fold((get_available_ram_bytes(), None), Ord::min)
}

/// The soft limit `limit_label` less the current usage `usage_label`, in bytes. `None` if it is unlimited.
fn get_rlimit_headroom(limit_label: &str, usage_label: &str) -> Option<u64> {
    let limit_bytes = read_labelled_number("/proc/self/limits", limit_label)?;
    let used_kib = read_labelled_number("/proc/self/status", usage_label)?;
    Some(limit_bytes.saturating_sub(used_kib * 1024))
}

/// The number that follows `label` at the start of a line of the file at `path`.
fn read_labelled_number(path: &str, label: &str) -> Option<u64> {
    let text = fs::read_to_string(path).ok()?;
    let fields = text.lines().find_map(|line| line.strip_prefix(label))?;
    fields.split_whitespace().next()?.parse().ok()
}

fn get_available_ram_bytes() -> u64 {
    let Ok(mut system) = System::new() else { return MAX_ALLOCATION_BYTES };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    if system.total_memory() == 0 {
        return MAX_ALLOCATION_BYTES;
    }
    // `CGroupLimits::free_memory` counts the page cache as used, although the kernel reclaims it on demand.
    let cgroup_bytes = get_cgroup_limits(&mut system)
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(cgroup_bytes)
}

/// The limits of this process's control group, as set by a container or a batch scheduler.
fn get_cgroup_limits(system: &mut System) -> Option<CGroupLimits> {
    let pid = sysinfo::get_current_pid().ok()?;
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
    system.process(pid)?.cgroup_limits()
}

/// A number of bytes, displayed in binary units.
pub(crate) struct ByteSize(pub u128);

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let unit_index = (self.0.max(1).ilog(1024) as usize).min(UNITS.len() - 1);
        let amount = self.0 as f64 / 1024f64.powi(unit_index as i32);
        write!(f, "{amount:.*} {}", usize::from(unit_index > 0), UNITS[unit_index])
    }
}
