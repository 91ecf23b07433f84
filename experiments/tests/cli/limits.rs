//! Resource limits and closed pipes.

use crate::{CliFixture, decode_output};
use assert_cmd::assert::OutputAssertExt;

#[test]
fn closed_stdout_is_not_an_error() {
    let fixture = CliFixture::new();
    for arguments in [
        "--dist uniform --n 100 --reps 1 --backend cpu --contenders cdfsort --out run",
        "report run",
        "compare run run",
        "study quick --print",
        "trace --keys 2,1",
        "--help",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let (_, stderr) = decode_output(fixture.build_command(arguments).stdout(writer).assert().success());
        assert_eq!(stderr, "", "{arguments}");
    }
    assert!(fixture.get_path("run/report.html").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn run_that_exceeds_ulimit_is_rejected_before_it_starts() {
    let fixture = CliFixture::new();
    let run_limited = |option: &str, key_count: &str| {
        let runner = fixture
            .build_command("--dist uniform --payload u64 --reps 1 --threads 1 --backend cpu --out run");
        std::process::Command::new("sh")
            .args(["-c", &format!("ulimit {option} {} && exec \"$@\"", 3 << 19), "sh"])
            .arg(runner.get_program())
            .args(runner.get_args())
            .args(["--n", key_count])
            .env("RAYON_NUM_THREADS", "1")
            .current_dir(fixture.get_path("."))
            .assert()
    };
    // The limit is 1.5 GiB, and each key takes 72 bytes.
    for option in ["-v", "-d"] {
        let (_, stderr) = decode_output(run_limited(option, "3e7").code(1));
        let expected =
            format!("`ulimit {option}`, timing 30000000 u64 keys with payload u64 would take 2.1 GiB");
        assert!(stderr.contains(&expected), "{stderr}");
        assert!(!fixture.get_path("run").exists());
    }
    run_limited("-v", "1000").success();
}
