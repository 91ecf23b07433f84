#!/usr/bin/env bash
# Runs the CPU back end's tests under AddressSanitizer, on the portable kernels and on each SIMD instruction set that
# this processor supports. Arguments go to `cargo test`, as in `scripts/cpu-asan.sh --test cpu models::`.
set -euo pipefail
cd "$(dirname "$0")/.."

# Sanitizers are an unstable feature, which this variable enables on the stable toolchain.
export RUSTC_BOOTSTRAP=1
export RUSTFLAGS='-Zsanitizer=address -Cforce-frame-pointers=yes'
# The tests then sort exactly sized allocations, so an access just outside the keys is outside the allocation too.
export CDFSORT_TEST_NO_CANARIES=1
# One test requests more memory than exists, and expects an error instead of an abort.
export ASAN_OPTIONS=allocator_may_return_null=1${ASAN_OPTIONS:+:$ASAN_OPTIONS}

if (($# == 0)); then
  set -- --tests
fi
# An explicit target keeps RUSTFLAGS away from build scripts and procedural macros.
exec cargo test --locked -p cdfsort-cpu --target "$(rustc --print host-tuple)" \
  --target-dir "${CARGO_TARGET_DIR:-target}/asan" --config 'profile.test.debug="line-tables-only"' "$@"
