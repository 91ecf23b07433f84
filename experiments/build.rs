//! Records the commit and the versions of the compiler and the peers, for each run's manifest.

use std::{env, fs, path::Path, process::Command};

/// The trimmed standard output of `program`, if it succeeds.
fn read_command_output(program: &str, arguments: &[&str]) -> Option<String> {
    let output =
        Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn rerun_if_changed(path: &str) {
    if Path::new(path).exists() {
        println!("cargo::rerun-if-changed={path}");
    }
}

/// The hash of HEAD, with `-modified` if the sources differ from it. `None` if git does not track this crate, as
/// for a package unpacked inside another repository.
fn get_commit() -> Option<String> {
    read_command_output("git", &["ls-files", "--error-unmatch", "build.rs"])?;
    let sources = ["src", "peers", "plugins", "../crates", "../kernels"];
    sources.into_iter().for_each(rerun_if_changed);
    rerun_if_changed(&read_command_output("git", &["rev-parse", "--git-path", "logs/HEAD"])?);
    let changes = read_command_output("git", &[&["status", "--porcelain", "--"][..], &sources].concat())?;
    Some(
        read_command_output("git", &["rev-parse", "HEAD"])?
            + if changes.is_empty() { "" } else { "-modified" },
    )
}

fn get_versions() -> Vec<(&'static str, Option<String>)> {
    let lock_file = ["Cargo.lock", "../Cargo.lock"].into_iter().find(|path| Path::new(path).exists());
    lock_file.into_iter().for_each(rerun_if_changed);
    let lock_text = lock_file.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    let get_locked_version = |name: &str| {
        let entry = lock_text.split_once(&format!("name = \"{name}\""))?.1;
        entry.split('"').nth(1).map(str::to_owned)
    };
    let rustc = env::var("RUSTC").ok().and_then(|rustc| read_command_output(&rustc, &["--version"]));
    let highway = env::var_os("CARGO_FEATURE_VQSORT")
        .and_then(|_| read_command_output("pkg-config", &["--modversion", "libhwy"]));
    vec![
        ("rustc", rustc.and_then(|line| line.split(' ').nth(1).map(str::to_owned))),
        ("rayon", get_locked_version("rayon")),
        ("voracious", get_locked_version("voracious_radix_sort")),
        ("rdst", get_locked_version("rdst")),
        ("Highway", highway),
    ]
}

fn main() {
    rerun_if_changed("build.rs");
    if let Some(commit) = get_commit() {
        println!("cargo::rustc-env=CDFSORT_COMMIT={commit}");
    }
    let known_versions =
        get_versions().into_iter().filter_map(|(name, version)| Some(format!("{name}={}", version?)));
    println!("cargo::rustc-env=CDFSORT_VERSIONS={}", known_versions.collect::<Vec<_>>().join(","));
}
