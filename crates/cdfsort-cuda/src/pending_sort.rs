//! A sort that has been enqueued, and whose report has not been read.

use crate::{
    Error, Result,
    driver::{Event, StreamRef},
    pipeline::DeviceCounters,
};
use cdfsort_model::{Report, Stage};
use cudarc::driver::result;
use std::time::Duration;

/// What [`wait`](Self::wait) needs. Dropping it does not wait.
pub struct PendingSort {
    pub(crate) stream: StreamRef,
    /// The part of the report that is known on the host.
    pub(crate) report: Report,
    pub(crate) counters: DeviceCounters,
    /// An event at the start, then one at the end of each stage's work. Empty unless stages are timed.
    pub(crate) stage_events: Vec<(Stage, Event)>,
}

impl PendingSort {
    /// Synchronises the sort's stream, and returns its report. On Windows, and wherever else the device lacks
    /// concurrent managed access, the host may touch managed memory only after such a synchronisation.
    ///
    /// # Safety
    /// The sort's stream, context and scratch are still live.
    pub unsafe fn wait(&self) -> Result<Report> {
        let mut report = self.report.clone();
        // SAFETY: the caller guarantees the stream, its context and the scratch.
        unsafe {
            let _guard = self.stream.enter_context()?;
            self.check_not_capturing()?;
            self.counters.add_to_report(self.stream, &mut report)?;
        }
        for [(_, start), (stage, end)] in self.stage_events.array_windows() {
            // SAFETY: both events were recorded with timing, and have completed.
            let milliseconds = unsafe { result::event::elapsed(start.handle(), end.handle()) }?;
            report.add_time(*stage, Duration::from_secs_f32(milliseconds.max(0.0) / 1e3));
        }
        Ok(report)
    }

    /// # Safety
    /// The sort's stream and context are still live.
    pub(crate) unsafe fn check_not_capturing(&self) -> Result<()> {
        // SAFETY: the caller guarantees both.
        unsafe {
            let _guard = self.stream.enter_context()?;
            if self.stream.is_capturing()? { Err(Error::WaitInCapture) } else { Ok(()) }
        }
    }
}
