//! Checked access to the call frame that XLA passes to a handler.

use super::abi::{self, Header, Status};
use crate::{
    device_sorters::DeviceStream,
    error::{Error, Result},
    request::RawArray,
};
use std::{
    ffi::{CString, c_int, c_void},
    ptr, slice, str,
};

/// A call frame whose pointers are valid for `'a`.
pub(super) struct CallFrame<'a>(&'a abi::CallFrame);

impl<'a> CallFrame<'a> {
    /// # Safety
    /// `frame` is the argument of a handler call that lasts for `'a`.
    pub unsafe fn from_raw(frame: *const abi::CallFrame) -> Self {
        // SAFETY: XLA passes a valid frame.
        Self(unsafe { &*frame })
    }

    /// If this call is XLA's query for the handler's metadata, answers it and returns true.
    pub fn answer_metadata_query(&self) -> bool {
        let extension = self.0.header.extension_start;
        // SAFETY: an extension's type identifies the struct that it starts, and XLA provides `metadata` to be written.
        unsafe {
            if extension.is_null() || (*extension).extension_type != abi::EXTENSION_METADATA {
                return false;
            }
            // XLA rejects a handler that is newer than itself, and every field in use is older than this version.
            let runtime_version =
                if self.0.api.is_null() { 1 } else { (*self.0.api).api_version.minor_version };
            let metadata = (*extension.cast::<abi::MetadataExtension>()).metadata;
            (*metadata).api_version = abi::ApiVersion {
                header: Header::new::<abi::ApiVersion>(),
                major_version: abi::MAJOR_VERSION,
                minor_version: abi::MINOR_VERSION.min(runtime_version),
            };
            // No command buffers: XLA may capture a handler's first call, which compiles kernels.
            (*metadata).traits = 0;
        }
        true
    }

    pub fn get_arguments<const COUNT: usize>(&self) -> Result<[RawArray; COUNT]> {
        // SAFETY: the operands are those of a valid frame.
        unsafe { decode_arrays(&self.0.arguments, "argument") }
    }

    pub fn get_results<const COUNT: usize>(&self) -> Result<[RawArray; COUNT]> {
        // SAFETY: the operands are those of a valid frame.
        unsafe { decode_arrays(&self.0.results, "result") }
    }

    pub fn get_string_attribute(&self, name: &str) -> Result<&'a str> {
        self.find_attribute(name, abi::ATTRIBUTE_STRING)
            // SAFETY: a string attribute is a byte span.
            .and_then(|span| str::from_utf8(unsafe { get_bytes(span.cast()) }).ok())
            .ok_or_else(|| Error::InvalidArgument(format!("expected a string attribute `{name}`")))
    }

    pub fn get_bool_attribute(&self, name: &str) -> Result<bool> {
        self.find_attribute(name, abi::ATTRIBUTE_SCALAR)
            // SAFETY: a scalar attribute is a `Scalar`.
            .map(|scalar| unsafe { &*scalar.cast::<abi::Scalar>() })
            .filter(|scalar| scalar.data_type == abi::DATA_TYPE_PRED)
            // SAFETY: a predicate is one byte.
            .map(|scalar| unsafe { *scalar.value.cast::<u8>() } != 0)
            .ok_or_else(|| Error::InvalidArgument(format!("expected a bool attribute `{name}`")))
    }

    fn find_attribute(&self, name: &str, attribute_type: c_int) -> Option<*const c_void> {
        let abi::Attrs { count, types, names, values, .. } = self.0.attributes;
        // SAFETY: the three arrays have `count` elements, and each name is a valid span.
        (0..count as usize).find_map(|index| unsafe {
            let is_match =
                *types.add(index) == attribute_type && get_bytes(*names.add(index)) == name.as_bytes();
            is_match.then(|| *values.add(index))
        })
    }

    /// The stream on which a GPU handler enqueues its work, or XLA's error.
    pub fn get_stream(&self) -> Result<DeviceStream, Status> {
        // SAFETY: a frame that is not a metadata query has a function table, which starts with its size.
        let table_bytes = unsafe { (*self.0.api).header.struct_size };
        if table_bytes < size_of::<abi::Api>() {
            return Err(self.create_error(abi::ERROR_INTERNAL, "this jaxlib is too old; upgrade JAX"));
        }
        // SAFETY: the table has every declared field.
        let api = unsafe { &*self.0.api };
        let ordinal = self.query_context(api.device_ordinal_get, 0)? as usize;
        let address = self.query_context(api.stream_get, ptr::null_mut())?.expose_provenance();
        Ok(DeviceStream { ordinal, address })
    }

    fn query_context<T>(&self, query: abi::ContextQuery<T>, initial_result: T) -> Result<T, Status> {
        let header = Header::new::<abi::ContextQueryArgs<T>>();
        let mut arguments = abi::ContextQueryArgs { header, context: self.0.context, result: initial_result };
        // SAFETY: `query` is from the frame's table, and the context is the frame's.
        let status = unsafe { query(&mut arguments) };
        if status.is_null() { Ok(arguments.result) } else { Err(status) }
    }

    /// An error for the handler to return. XLA raises it in Python, with `message`.
    pub fn create_error(&self, code: c_int, message: &str) -> Status {
        let message = CString::new(format!("cdfsort: {message}").replace('\0', "\\0")).unwrap_or_default();
        let header = Header::new::<abi::ErrorCreateArgs>();
        let mut arguments = abi::ErrorCreateArgs { header, message: message.as_ptr(), code };
        // SAFETY: every version of the table has this function, and it copies the message.
        unsafe { ((*self.0.api).error_create)(&mut arguments) }
    }
}

/// # Safety
/// `operands` belongs to a valid call frame.
unsafe fn decode_arrays<const COUNT: usize>(
    operands: &abi::Operands,
    role: &str,
) -> Result<[RawArray; COUNT]> {
    if operands.count != COUNT as i64 {
        return Err(Error::InvalidArgument(format!("expected {COUNT} {role}s, and got {}", operands.count)));
    }
    let mut arrays = [RawArray::EMPTY; COUNT];
    for (index, array) in arrays.iter_mut().enumerate() {
        // SAFETY: `types` and `values` have `count` elements, and an operand's type identifies its struct.
        let decoded = unsafe {
            let is_buffer = *operands.types.add(index) == abi::OPERAND_BUFFER;
            is_buffer.then(|| decode_buffer(&*(*operands.values.add(index)).cast())).flatten()
        };
        *array = decoded.ok_or_else(|| {
            Error::InvalidArgument(format!("{role} {index} is not a one-dimensional array of a key type"))
        })?;
    }
    Ok(arrays)
}

/// # Safety
/// `buffer` belongs to a valid call frame.
unsafe fn decode_buffer(buffer: &abi::Buffer) -> Option<RawArray> {
    let element = abi::get_key_type(buffer.data_type)?;
    // SAFETY: `dimensions` has `rank` elements.
    let len = (buffer.rank == 1).then(|| unsafe { *buffer.dimensions } as usize)?;
    Some(RawArray { element, len, address: buffer.data.expose_provenance() })
}

/// # Safety
/// `span` and its bytes are valid for `'a`.
unsafe fn get_bytes<'a>(span: *const abi::ByteSpan) -> &'a [u8] {
    // SAFETY: the caller guarantees the span. An empty one may be null, which a slice may not.
    unsafe { if (*span).len == 0 { &[] } else { slice::from_raw_parts((*span).start, (*span).len) } }
}
