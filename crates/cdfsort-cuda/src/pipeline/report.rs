//! Reads a sort's counters from the device.

use super::descriptors::Counters;
use crate::{Error, Result, driver::StreamRef};
use cdfsort_model::Report;
use cudarc::driver::sys::CUdeviceptr;

/// The address and number of the `Counters` that a sort leaves in its scratch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DeviceCounters {
    pub(super) address: CUdeviceptr,
    pub(super) count: usize,
}

impl DeviceCounters {
    /// Waits for `stream`, and adds the counters to `report`.
    ///
    /// # Safety
    /// The sort was enqueued on `stream`, whose context is current, and its scratch is live.
    pub unsafe fn add_to_report(self, stream: StreamRef, report: &mut Report) -> Result<()> {
        let mut all_counters = vec![Counters::default(); self.count];
        // SAFETY: the caller guarantees the stream, and the scratch that starts with `count` elements.
        unsafe { stream.download(self.address, &mut all_counters) }?;
        for counters in all_counters {
            if counters.have_keys_changed != 0 {
                return Err(Error::KeysChanged);
            }
            report.merge(&Report {
                passes: counters.pass_count,
                nodes: counters.node_count,
                knots: counters.knot_count,
                overflows: counters.overflow_count,
                overflowed_keys: counters.overflowed_key_count,
                rescued_keys: counters.rescued_key_count,
                recovered_keys: counters.recovered_key_count,
                leaves: counters.leaf_count,
                full_network_leaves: counters.fallback_leaf_count,
                full_network_keys: counters.fallback_key_count,
                ..Report::default()
            });
        }
        Ok(())
    }
}
