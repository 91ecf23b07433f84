//! A pool of idle GPU sorters, so that a one-shot call does not create streams and pinned buffers again.

use crate::{Options, Result};
use cdfsort_cuda::HostSorter;
use std::{
    sync::{Mutex, PoisonError},
    thread,
};

/// Each idle sorter holds up to 64 MiB of pinned memory.
const MAX_IDLE_SORTERS: usize = 2;

/// The maximum device memory of an idle sorter. A sort that needs more takes much longer than its allocation.
const MAX_IDLE_DEVICE_BYTES: usize = 32 << 20;

static IDLE_SORTERS: Mutex<Vec<HostSorter>> = Mutex::new(Vec::new());

/// A GPU sorter that is taken from the pool on first use, and returned to it when dropped.
#[derive(Default)]
pub(crate) struct PooledSorter {
    sorter: Option<HostSorter>,
    is_configured: bool,
}

impl PooledSorter {
    /// The sorter, configured with `options`.
    pub fn get_configured(&mut self, options: &Options) -> Result<&mut HostSorter> {
        let shared_limit_bytes = options.shared_memory_limit;
        let is_on_device = |sorter: &HostSorter| sorter.ordinal() == options.device;
        let sorter = match self.sorter.take().filter(is_on_device) {
            Some(sorter) => sorter,
            None => {
                self.is_configured = false;
                let idle_sorter = (IDLE_SORTERS.lock().unwrap_or_else(PoisonError::into_inner))
                    .extract_if(.., |sorter| is_on_device(sorter))
                    .next();
                match idle_sorter {
                    Some(sorter) => sorter,
                    None => HostSorter::new(options.device, options.settings.clone(), shared_limit_bytes)?,
                }
            }
        };
        let sorter = self.sorter.insert(sorter);
        if !self.is_configured {
            sorter.configure(options.settings.clone(), shared_limit_bytes)?;
            self.is_configured = true;
        }
        Ok(sorter)
    }

    /// Makes the next [`get_configured`](Self::get_configured) apply its options.
    pub fn invalidate_options(&mut self) {
        self.is_configured = false;
    }
}

impl Drop for PooledSorter {
    fn drop(&mut self) {
        let Some(mut sorter) = self.sorter.take().filter(|_| !thread::panicking()) else { return };
        sorter.trim_device_memory(MAX_IDLE_DEVICE_BYTES);
        let mut idle_sorters = IDLE_SORTERS.lock().unwrap_or_else(PoisonError::into_inner);
        if idle_sorters.len() < MAX_IDLE_SORTERS {
            idle_sorters.push(sorter);
        }
    }
}
