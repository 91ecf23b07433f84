#!/usr/bin/env bash
# Bundles the GPU tests and the runner for a Linux machine that has a GPU and no Rust.
#
#   scripts/gpu-bundle.sh [DIRECTORY [ARCH]]
#
# DIRECTORY (default target/gpu-bundle) gets the programs and `run`, which says how to use them. With ARCH, such as
# 90, the kernels are compiled here for that GPU, so that the other machine spends no time on them.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
bundle=$(realpath -m -- "${1:-$root/target/gpu-bundle}")
cd "$root"

# Runs a cargo command, and copies each program that it builds to the directory $1, without cargo's hash.
build_and_copy() {
    local directory=$1
    shift
    mkdir -p "$directory"
    cargo "$@" --message-format json-render-diagnostics |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' |
        while read -r program; do
            strip -o "$directory/$(basename "$program" | sed 's/-[0-9a-f]\{16\}$//')" "$program"
        done
}

build_and_copy "$bundle/tests" test --no-run -p cdfsort -p cdfsort-cuda --test '*'
build_and_copy "$bundle/tests" test --no-run -p experiments --lib --test cli
rm "$bundle/tests/cdfsort-lab" # built for those tests, and not one of them
build_and_copy "$bundle" build -p experiments
install scripts/gpu-run.sh "$bundle/run"
if [[ $# -ge 2 ]]; then
    CDFSORT_CACHE_DIR=$bundle/kernels cargo run --profile test -p cdfsort-cuda --example compile_kernels -- "$2" --min-shared-memory
fi
echo "$(du -sh "$bundle" | cut -f1) in $bundle; copy it to the machine with the GPU, and start $(basename "$bundle")/run"
