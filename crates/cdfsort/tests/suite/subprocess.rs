//! Runs a test again in a process of its own, since a driver, a compiler and a kernel are loaded only once.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    thread,
};

const ROLE_VARIABLE: &str = "CDFSORT_TEST_ROLE";

/// What this process was started to check, if a test started it.
pub fn get_subprocess_role() -> Option<String> {
    env::var(ROLE_VARIABLE).ok()
}

/// The command that runs the current test alone, in `role`.
pub fn build_rerun_command(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args([thread::current().name().unwrap(), "--exact", "--include-ignored"])
        .env(ROLE_VARIABLE, role);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs the commands concurrently, and fails unless each passes its one test.
#[track_caller]
pub fn assert_commands_pass<const N: usize>(commands: [&mut Command; N]) {
    for child in commands.map(|command| command.spawn().unwrap()) {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(
            output.status.success() && stdout.contains("1 passed"),
            "{}\n{stdout}\n{stderr}",
            output.status
        );
    }
}

/// Builds the C `source` into the shared library `output`.
pub fn build_shared_library(source: &str, output: &Path, flags: &[&str]) {
    let file = output.with_extension("c");
    fs::write(&file, source).unwrap();
    let status =
        Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([output, &file]).args(flags).status();
    assert!(status.expect("these tests need a C compiler").success());
}

/// [`build_rerun_command`], with `directory` first on the library path.
pub fn build_rerun_command_with_libraries(role: &str, directory: &Path) -> Command {
    let library_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let directories = [directory.to_path_buf()].into_iter().chain(env::split_paths(&library_path));
    let mut command = build_rerun_command(role);
    command.env("LD_LIBRARY_PATH", env::join_paths(directories).unwrap());
    command
}
