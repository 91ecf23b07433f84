//! Compile-time checks that the host and the kernels agree on struct layouts and constants.
//!
//! The host formats its own sizes, offsets and values as `static_assert`s, which are appended to the kernel source.

use std::fmt::Display;

/// Declares a `repr(C)` struct that has a CUDA counterpart with the same name and field names, and gives it a
/// `format_layout_assertions` function.
macro_rules! kernel_struct {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident { $(pub $field:ident: $field_type:ty,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default)]
        #[repr(C)]
        $visibility struct $name { $(pub $field: $field_type,)* }

        impl $name {
            /// CUDA C++ that compiles only if the counterpart has this size, and these field offsets and sizes.
            pub fn format_layout_assertions() -> String {
                let fields = [$((stringify!($field), std::mem::offset_of!(Self, $field), size_of::<$field_type>())),*];
                $crate::program::format_struct_assertions(stringify!($name), size_of::<Self>(), &fields)
            }
        }
    };
}
pub(crate) use kernel_struct;

/// CUDA C++ that compiles only if the constant `expression` equals `expected`.
pub(crate) fn format_assertion(expression: &str, expected: impl Display) -> String {
    format!("static_assert({expression} == {expected}, \"the host expects {expression} == {expected}\");\n")
}

/// The assertions for one struct. Each of `fields` is a name, an offset and a size in bytes.
pub(crate) fn format_struct_assertions(name: &str, bytes: usize, fields: &[(&str, usize, usize)]) -> String {
    let mut assertions = format_assertion(&format!("sizeof({name})"), bytes);
    for (field, offset, field_bytes) in fields {
        // NVRTC has no `offsetof`. `__INTADDR__` is the intrinsic with which its front end implements it.
        assertions += &format_assertion(&format!("__INTADDR__(&(({name}*)0)->{field})"), offset);
        assertions += &format_assertion(&format!("sizeof({name}::{field})"), field_bytes);
    }
    assertions
}
