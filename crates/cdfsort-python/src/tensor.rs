//! A dense one-dimensional array, imported through DLPack.

use crate::request::RawArray;
use cdfsort::{Key, KeyType};
use cdfsort_model::with_key_type;
use dlpark::{
    DlpackElement, DlpackFlags,
    ffi::{DLDataType, DLDevice, DLDeviceType},
    python::{ImportedDlpack, consumer::exchange::ExchangeApi, from_dlpack},
};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::PyCapsule,
};
use std::{ptr, slice};

/// The array's memory stays alive as long as this does. It is aligned, unless the array is empty.
pub(crate) struct Tensor {
    owner: ImportedDlpack,
    device: DLDevice,
    pub(crate) key: KeyType,
    pub(crate) len: usize,
    address: usize,
}

impl FromPyObject<'_, '_> for Tensor {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let owner = import_without_synchronizing(array)?;
        let tensor = owner.validate().map_err(|error| PyValueError::new_err(error.to_string()))?;
        let is_match = |&key: &KeyType| with_key_type!(key, K => tensor.dtype().matches(K::DTYPE));
        let key = KeyType::ALL.into_iter().find(is_match).ok_or_else(|| build_dtype_error(tensor.dtype()))?;
        let (device, len) = (tensor.device(), tensor.num_elements());
        let address = tensor.data_ptr().expose_provenance() + tensor.byte_offset() as usize;
        // Libraries leave any stride on an array of one key.
        let is_dense = len <= 1 || tensor.strides().is_none_or(|strides| strides == [1]);
        let is_aligned = len == 0 || (address != 0 && address.is_multiple_of(key.bytes()));
        if tensor.ndim() != 1 || !is_dense || !is_aligned {
            return Err(PyValueError::new_err("the array is not contiguous and aligned; pass a copy of it"));
        }
        Ok(Self { owner, device, key, len, address })
    }
}

/// `array` is a capsule or, which is faster, an array whose type has DLPack's C exchange API.
fn import_without_synchronizing(array: Borrowed<'_, '_, PyAny>) -> PyResult<ImportedDlpack> {
    if array.is_instance_of::<PyCapsule>() {
        return from_dlpack(array, None, None);
    }
    let api = ExchangeApi::from_object(array)?;
    let api = api.ok_or_else(|| PyTypeError::new_err("expected a DLPack capsule or exchange API"))?;
    Ok(ImportedDlpack::Versioned(api.import_managed_no_sync(array)?.into_parts().0))
}

impl Tensor {
    /// Its type, length and address, if it is memory of GPU `ordinal` or managed memory.
    pub(crate) fn as_device_array(&self, ordinal: usize) -> PyResult<RawArray> {
        let DLDevice { device_type, device_id } = self.device;
        let is_on_gpu = device_type == DLDeviceType::CUDA && device_id as usize == ordinal;
        if is_on_gpu || device_type == DLDeviceType::CUDAMANAGED {
            return Ok(RawArray { element: self.key, len: self.len, address: self.address });
        }
        Err(PyValueError::new_err(format!(
            "the array is not in the memory of NVIDIA GPU {ordinal}; move it there or to the CPU"
        )))
    }

    /// Its elements, if it is a host array of `K`.
    pub(crate) fn as_slice<K: Key>(&self) -> PyResult<&[K]> {
        // SAFETY: `owner` keeps `len` elements alive, and any bits are a `K`. Like NumPy, the package tells
        // users not to write to an array while a call reads it.
        Ok(unsafe { slice::from_raw_parts(self.get_host_pointer()?, self.len) })
    }

    /// Its elements, if it is a writable host array of `K`.
    pub(crate) fn as_mut_slice<K: Key>(&mut self) -> PyResult<&mut [K]> {
        if self.owner.flags().contains(DlpackFlags::READ_ONLY) {
            return Err(PyValueError::new_err("the output array is read-only"));
        }
        // SAFETY: as for `as_slice`, and the Python half passes as outputs only arrays that it has just made.
        Ok(unsafe { slice::from_raw_parts_mut(self.get_host_pointer()?, self.len) })
    }

    fn get_host_pointer<K: Key>(&self) -> PyResult<*mut K> {
        // A NumPy view of pinned or managed memory reports the device type of the array that it views.
        let host_accessible_types = [DLDeviceType::CPU, DLDeviceType::CUDAHOST, DLDeviceType::CUDAMANAGED];
        if self.key != K::TYPE || !host_accessible_types.contains(&self.device.device_type) {
            return Err(PyTypeError::new_err(format!("expected {} in host memory", get_dtype_name(K::TYPE))));
        }
        Ok(if self.len == 0 { ptr::dangling_mut() } else { ptr::with_exposed_provenance_mut(self.address) })
    }
}

fn build_dtype_error(dtype: DLDataType) -> PyErr {
    PyTypeError::new_err(format!("cdfsort cannot sort keys of DLPack type {dtype:?}"))
}

/// The name that NumPy, PyTorch and CuPy give the type.
pub(crate) fn get_dtype_name(key: KeyType) -> String {
    let family = match key {
        KeyType::Bf16 => "bfloat",
        _ if key.is_float() => "float",
        _ if key.is_signed_integer() => "int",
        _ => "uint",
    };
    format!("{family}{}", key.bits())
}

/// The inverse of [`get_dtype_name`].
pub(crate) fn parse_dtype_name(name: &str) -> PyResult<KeyType> {
    let key = KeyType::ALL.into_iter().find(|&key| get_dtype_name(key) == name);
    key.ok_or_else(|| PyTypeError::new_err(format!("cdfsort cannot sort keys of type {name}")))
}
