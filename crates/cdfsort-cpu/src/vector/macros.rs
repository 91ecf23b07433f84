//! Macros that define vector methods from intrinsics.

/// Defines each `$method` as one two-operand `$intrinsic`.
macro_rules! binary_methods {
    ($($method:ident = $intrinsic:ident),* $(,)?) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            // SAFETY: `self` exists, which proves that the processor supports its instruction set.
            Self(unsafe { $intrinsic(self.0, other.0) })
        }
    )*};
}
pub(super) use binary_methods;

/// Defines the given methods as inlined, with each body in an `unsafe` block.
macro_rules! intrinsic_methods {
    ($(
        $(#[$attribute:meta])*
        $($keyword_or_name:ident)+ $(<const $constant:ident: usize>)? ($($parameters:tt)*) $(-> $output:ty)?
        $body:block
    )*) => {$(
        $(#[$attribute])*
        #[cfg_attr(not(unoptimised), inline(always))]
        $($keyword_or_name)+ $(<const $constant: usize>)? ($($parameters)*) $(-> $output)? {
            // SAFETY: `self`, or else the caller of an `unsafe` constructor, guarantees that the processor supports
            // the instruction set. A body accesses only memory that its method's safety contract provides.
            unsafe { $body }
        }
    )*};
}
pub(super) use intrinsic_methods;
