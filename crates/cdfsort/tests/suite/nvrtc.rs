//! Which NVRTC is selected, and for which architecture it compiles. Stub libraries stand in for each release.
#![cfg(target_os = "linux")]

use crate::subprocess::{
    assert_commands_pass, build_rerun_command, build_shared_library, get_subprocess_role,
};
use cdfsort_cuda::Source;
use std::{fs, path::Path};
use tempfile::tempdir;

/// Builds an NVRTC whose "cubin" is its major version, a space, and the last compiler option: the architecture.
pub fn build_stub_nvrtc(path: &Path, major: u32, minor: u32, archs: &str) {
    let source = format!(
        r#"#include <stdio.h>
        #include <string.h>
        static const int archs[] = {{{archs}}};
        static char cubin[64];
        int nvrtcVersion(int* major, int* minor) {{ *major = {major}; *minor = {minor}; return 0; }}
        int nvrtcGetNumSupportedArchs(int* count) {{ *count = sizeof archs / sizeof(int); return 0; }}
        int nvrtcGetSupportedArchs(int* output) {{ memcpy(output, archs, sizeof archs); return 0; }}
        int nvrtcCompileProgram(void* program, int count, char** options) {{
          sprintf(cubin, "{major} %s", options[count - 1]);
          return 0;
        }}
        int nvrtcGetCUBINSize(void* program, size_t* size) {{ *size = strlen(cubin); return 0; }}
        int nvrtcGetCUBIN(void* program, char* output) {{ memcpy(output, cubin, strlen(cubin)); return 0; }}
        int nvrtcCreateProgram() {{ return 0; }}
        int nvrtcDestroyProgram() {{ return 0; }}
        void nvrtcGetErrorString() {{}}
        void nvrtcGetProgramLogSize() {{}}
        void nvrtcGetProgramLog() {{}}"#
    );
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    build_shared_library(&source, path, &[]);
}

fn compile_for(arch: u32) -> String {
    match (Source { file: "empty.cu", text: "", defines: &[] }).compile(arch) {
        Ok(cubin) => String::from_utf8(cubin).unwrap(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn nvrtc_11_is_skipped() {
    // No real release supports this architecture, so one that is installed on the machine is never selected.
    const ARCH: u32 = 990;
    match get_subprocess_role().as_deref() {
        Some("search") => return assert_eq!(compile_for(ARCH), "12 --gpu-architecture=sm_990"),
        Some(_) => return assert!(compile_for(ARCH).contains("is NVRTC 11.8, and the minimum is 12.0")),
        None => {}
    }
    let (old_toolkit, new_toolkit) = (tempdir().unwrap(), tempdir().unwrap());
    let old_library = old_toolkit.path().join("lib/libnvrtc.so");
    build_stub_nvrtc(&old_library, 11, 8, "990");
    build_stub_nvrtc(&new_toolkit.path().join("lib/libnvrtc.so.12"), 12, 0, "990");
    assert_commands_pass([
        (build_rerun_command("search")
            .env_remove("CDFSORT_NVRTC")
            .env("CDFSORT_CACHE_DIR", new_toolkit.path()))
        .env("CUDA_HOME", old_toolkit.path())
        .env("CUDA_PATH", new_toolkit.path()),
        build_rerun_command("override")
            .env("CDFSORT_NVRTC", old_library)
            .env("CDFSORT_CACHE_DIR", old_toolkit.path()),
    ]);
}

#[test]
fn unknown_minor_architecture_compiles_for_its_major_version() {
    if get_subprocess_role().is_some() {
        for (device_arch, target_arch) in [(89, 89), (103, 100), (121, 120)] {
            assert_eq!(compile_for(device_arch), format!("12 --gpu-architecture=sm_{target_arch}"));
        }
        return assert!(compile_for(110).contains("NVRTC 12.8, which cannot compile for sm_110"));
    }
    let directory = tempdir().unwrap();
    build_stub_nvrtc(
        &directory.path().join("libnvrtc.so.12"),
        12,
        8,
        "75, 80, 86, 87, 89, 90, 100, 101, 120",
    );
    assert_commands_pass([build_rerun_command("child")
        .env("CDFSORT_NVRTC", directory.path())
        .env("CDFSORT_CACHE_DIR", directory.path())]);
}
