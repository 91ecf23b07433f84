//! Sets `cfg(unoptimised)` at opt-level 0, as in a dependent crate's debug build. It disables the forced inlining of
//! the kernels, which would otherwise produce stack frames of more than a megabyte.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimised)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimised");
    }
}
