//! The built-in fitters. To add one, create a module that defines `VARIANTS` and list it in `register_fitters!`.

mod error_bounded;

use crate::Variant;

/// Declares each module, and defines `iter_variants` over their `VARIANTS` in the listed order.
macro_rules! register_fitters {
    ($($module:ident,)*) => {
        $(mod $module;)*

        pub(crate) fn iter_variants() -> impl Iterator<Item = &'static Variant> {
            [$($module::VARIANTS),*].into_iter().flatten()
        }
    };
}

register_fitters! {
    quantiles,
    linear,
    histogram,
    rmi,
    radix_spline,
    pgm,
}
