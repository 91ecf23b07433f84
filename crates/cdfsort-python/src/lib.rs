//! `cdfsort._native`, the private half of the Python package.
//!
//! The Python half knows the array libraries. It allocates every array and passes it through DLPack.
//! JAX is the exception: XLA calls the handlers in `xla` with its own buffers.

mod cdf;
mod device;
mod device_sorters;
mod error;
mod host;
mod request;
mod tensor;
mod xla;

use cdfsort::{Backend, FloatOrder, KeyType, Model, Options, Order};
use error::{Error, GpuError, Result};
use pyo3::{prelude::*, types::PyTuple};

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("DTYPES", PyTuple::new(py, KeyType::ALL.map(tensor::get_dtype_name))?)?;
    module.add("MODELS", PyTuple::new(py, Model::variants().iter().map(Model::name))?)?;
    module.add("GpuError", py.get_type::<GpuError>())?;
    module.add("XLA_HANDLERS", xla::export_handlers(py)?)?;
    module.add_class::<cdf::FittedCdf>()?;
    module.add_function(wrap_pyfunction!(host::sort_host, module)?)?;
    module.add_function(wrap_pyfunction!(host::argsort_host, module)?)?;
    module.add_function(wrap_pyfunction!(normalize_model, module)?)?;
    module.add_function(wrap_pyfunction!(device::enqueue_on_device, module)?)?;
    module.add_function(wrap_pyfunction!(device::compute_scratch_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(device::call_preserving_context, module)?)?;
    module.add_function(wrap_pyfunction!(device::add_nvrtc_directory, module)?)
}

/// Checks `model`, and returns its name with its parameters.
#[pyfunction]
fn normalize_model(model: Option<&str>) -> Result<String> {
    Ok(parse_model(model)?.to_string())
}

fn parse_model(model: Option<&str>) -> Result<Model> {
    let model = model.map_or_else(|| Ok(Model::default()), str::parse);
    model.map_err(|error| Error::InvalidArgument(error.to_string()))
}

/// Host arrays stay on the CPU: initialising CUDA would take memory on GPU 0 that the caller did not ask for.
fn build_options(descending: bool, model: Option<&str>) -> Result<Options> {
    let order = if descending { Order::Descending } else { Order::Ascending };
    Ok(Options::default()
        .order(order)
        .floats(FloatOrder::NumPy)
        .model(parse_model(model)?)
        .backend(Backend::Cpu))
}
