//! The part of XLA's FFI C API that the handlers use. jaxlib installs its header as `xla/ffi/api/c_api.h`.
//!
//! Each struct has the layout of the one whose name is prefixed with `XLA_FFI_`. XLA only appends fields, so a struct
//! that XLA allocates is declared up to the last field in use.

use cdfsort::KeyType;
use std::{
    ffi::{c_char, c_int, c_void},
    ptr,
};

/// The version of the API that these declarations follow.
pub(super) const MAJOR_VERSION: c_int = 0;
pub(super) const MINOR_VERSION: c_int = 4;

pub(super) const EXTENSION_METADATA: c_int = 1;
pub(super) const OPERAND_BUFFER: c_int = 1;
pub(super) const ATTRIBUTE_SCALAR: c_int = 3;
pub(super) const ATTRIBUTE_STRING: c_int = 4;
pub(super) const DATA_TYPE_PRED: c_int = 1;
pub(super) const ERROR_INVALID_ARGUMENT: c_int = 3;
pub(super) const ERROR_RESOURCE_EXHAUSTED: c_int = 8;
pub(super) const ERROR_INTERNAL: c_int = 13;

/// The key type of an `XLA_FFI_DataType`.
pub(super) fn get_key_type(data_type: c_int) -> Option<KeyType> {
    Some(match data_type {
        2 => KeyType::I8,
        3 => KeyType::I16,
        4 => KeyType::I32,
        5 => KeyType::I64,
        6 => KeyType::U8,
        7 => KeyType::U16,
        8 => KeyType::U32,
        9 => KeyType::U64,
        10 => KeyType::F16,
        11 => KeyType::F32,
        12 => KeyType::F64,
        16 => KeyType::Bf16,
        _ => return None,
    })
}

/// An owned `XLA_FFI_Error`, or null for success.
pub(super) type Status = *mut c_void;

/// The first two fields of most structs.
#[repr(C)]
pub(super) struct Header {
    pub struct_size: usize,
    pub extension_start: *mut InternalExtension,
}

impl Header {
    /// The header of a `T`.
    pub const fn new<T>() -> Self {
        Self { struct_size: size_of::<T>(), extension_start: ptr::null_mut() }
    }
}

#[repr(C)]
pub(super) struct InternalExtension {
    pub struct_size: usize,
    pub extension_type: c_int,
    pub next: *mut InternalExtension,
}

#[repr(C)]
pub(super) struct MetadataExtension {
    pub base: InternalExtension,
    pub metadata: *mut Metadata,
}

#[repr(C)]
pub(super) struct Metadata {
    pub struct_size: usize,
    pub api_version: ApiVersion,
    pub traits: u32,
}

#[repr(C)]
pub(super) struct ApiVersion {
    pub header: Header,
    pub major_version: c_int,
    pub minor_version: c_int,
}

#[repr(C)]
pub(super) struct Api {
    pub header: Header,
    pub api_version: ApiVersion,
    _internal_api: *const c_void,
    pub error_create: unsafe extern "C" fn(*mut ErrorCreateArgs) -> Status,
    _error_get_details_to_handler_register: [*const c_void; 3],
    pub stream_get: ContextQuery<*mut c_void>,
    _type_register_to_run_id_get: [*const c_void; 12],
    pub device_ordinal_get: ContextQuery<i32>,
}

#[repr(C)]
pub(super) struct ErrorCreateArgs {
    pub header: Header,
    pub message: *const c_char,
    pub code: c_int,
}

pub(super) type ContextQuery<T> = unsafe extern "C" fn(*mut ContextQueryArgs<T>) -> Status;

/// `Stream_Get_Args` and `DeviceOrdinal_Get_Args`.
#[repr(C)]
pub(super) struct ContextQueryArgs<T> {
    pub header: Header,
    pub context: *mut c_void,
    pub result: T,
}

#[repr(C)]
pub(super) struct CallFrame {
    pub header: Header,
    pub api: *const Api,
    pub context: *mut c_void,
    _stage: c_int,
    pub arguments: Operands,
    pub results: Operands,
    pub attributes: Attrs,
}

/// `Args` and `Rets`.
#[repr(C)]
pub(super) struct Operands {
    _header: Header,
    pub count: i64,
    pub types: *const c_int,
    pub values: *const *const c_void,
}

#[repr(C)]
pub(super) struct Attrs {
    _header: Header,
    pub count: i64,
    pub types: *const c_int,
    pub names: *const *const ByteSpan,
    pub values: *const *const c_void,
}

#[repr(C)]
pub(super) struct Buffer {
    _header: Header,
    pub data_type: c_int,
    pub data: *mut c_void,
    pub rank: i64,
    pub dimensions: *const i64,
}

#[repr(C)]
pub(super) struct ByteSpan {
    pub start: *const u8,
    pub len: usize,
}

#[repr(C)]
pub(super) struct Scalar {
    pub data_type: c_int,
    pub value: *const c_void,
}
