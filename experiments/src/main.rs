//! `cdfsort-lab`: benchmarks, studies and tools around cdfsort.

fn main() -> std::process::ExitCode {
    experiments::run_cli(std::env::args_os(), Vec::new())
}
