#!/usr/bin/env bash
# Cross-compiles the CPU back end's tests for AArch64 and runs them under qemu-user, on the NEON and the portable
# kernels. Arguments go to `cargo test`, as in `scripts/cpu-neon.sh --test cpu models::`. Emulation checks results
# only, and says nothing about speed. On an AArch64 machine, run `cargo test -p cdfsort-cpu` instead.
#
# Needs the Rust target, a cross linker with its C library, and qemu-user. On Debian or Ubuntu:
#   rustup target add aarch64-unknown-linux-gnu
#   sudo apt-get install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
# The Cortex-A72 has only the Armv8.0 baseline, so any later instruction fails the tests.
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -cpu cortex-a72'
# The directory of the AArch64 dynamic loader and C library.
export QEMU_LD_PREFIX=${QEMU_LD_PREFIX:-/usr/aarch64-linux-gnu}

exec cargo test --locked -p cdfsort-cpu --target aarch64-unknown-linux-gnu "$@"
