//! The wall clock, and the order in which contenders are timed.

use anyhow::Result;
use std::time::{Duration, Instant};

/// The minimum total duration of the untimed rounds, so that clock frequencies rise before the timed ones.
const MIN_WARM_UP: Duration = Duration::from_millis(5);

/// The number of timed repetitions in [`measure_median`].
const MEDIAN_REP_COUNT: usize = 5;

/// Calls `time_entry` with each entry's index in every round, and with the repetition's if the round is timed. Returns
/// the seconds as `[entry][repetition]`. It stops at the first error.
///
/// Untimed rounds come first. Each timed round starts one entry later, so that drift affects all entries equally.
pub fn run_rounds(
    entry_count: usize,
    rep_count: usize,
    mut time_entry: impl FnMut(usize, Option<usize>) -> Result<f64>,
) -> Result<Vec<Vec<f64>>> {
    let start = Instant::now();
    loop {
        (0..entry_count).try_for_each(|entry_index| time_entry(entry_index, None).map(drop))?;
        if start.elapsed() >= MIN_WARM_UP {
            break;
        }
    }
    let mut seconds = vec![Vec::new(); entry_count];
    for rep in 0..rep_count {
        for entry_index in (0..entry_count).map(|offset| (rep + offset) % entry_count) {
            seconds[entry_index].push(time_entry(entry_index, Some(rep))?);
        }
    }
    Ok(seconds)
}

/// The median of `seconds`.
pub fn compute_median(seconds: &[f64]) -> f64 {
    use statrs::statistics::{Data, Median};
    Data::new(seconds.to_vec()).median()
}

/// The median of the seconds that `time_once` returns, after a warm-up.
pub fn measure_median(mut time_once: impl FnMut() -> Result<f64>) -> Result<f64> {
    Ok(compute_median(&run_rounds(1, MEDIAN_REP_COUNT, |_, _| time_once())?[0]))
}

/// The wall-clock seconds of `work`, and its result.
pub fn time_on_host<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = std::hint::black_box(work());
    (start.elapsed().as_secs_f64(), result)
}
