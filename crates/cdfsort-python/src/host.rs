//! Sorting host arrays on the CPU.

use crate::{build_options, error::Error, tensor::Tensor};
use cdfsort::{Report, Sorter};
use cdfsort_model::with_key_type;
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::{
    process,
    sync::{Mutex, PoisonError},
};

/// Below this length the CPU back end uses no thread pool.
const MIN_PARALLEL_LEN: usize = 1 << 16;

/// Sorts `keys` in place.
#[pyfunction]
pub(crate) fn sort_host(
    py: Python<'_>,
    mut keys: Tensor,
    descending: bool,
    model: Option<&str>,
) -> PyResult<()> {
    let (mut sorter, len) = (Sorter::new(build_options(descending, model)?), keys.len);
    with_key_type!(keys.key, K => {
        let keys = keys.as_mut_slice::<K>()?;
        run_without_gil(py, len, &mut || sorter.sort(keys))
    })
}

/// Writes the stable order of `keys` to `indices`.
#[pyfunction]
pub(crate) fn argsort_host(
    py: Python<'_>,
    keys: Tensor,
    mut indices: Tensor,
    descending: bool,
    model: Option<&str>,
) -> PyResult<()> {
    let mut sorter = Sorter::new(build_options(descending, model)?);
    let indices = indices.as_mut_slice::<i64>()?;
    with_key_type!(keys.key, K => {
        let keys = keys.as_slice::<K>()?;
        run_without_gil(py, keys.len(), &mut || sorter.argsort(keys, indices))
    })
}

/// Runs a sort of `len` keys without the GIL. Waking a pool would take longer than a small sort.
fn run_without_gil(
    py: Python<'_>,
    len: usize,
    sort: &mut (dyn FnMut() -> cdfsort::Result<Report> + Send),
) -> PyResult<()> {
    let result = if len < MIN_PARALLEL_LEN {
        py.detach(sort)
    } else {
        let pool = get_thread_pool(py)?;
        py.detach(|| pool.install(sort))
    };
    Ok(result.map(drop).map_err(Error::Sort)?)
}

/// This process's threads. A forked child has none of its parent's, so rayon's global pool would hang there.
///
/// The lock is taken only under the GIL, which `os.fork` holds too, so no child finds it locked.
fn get_thread_pool(_gil: Python<'_>) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut cached = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((process_id, pool)) = *cached
        && process_id == process::id()
    {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().thread_name(|i| format!("cdfsort-{i}")).build();
    let pool = pool.map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
    Ok(cached.insert((process::id(), Box::leak(Box::new(pool)))).1)
}
