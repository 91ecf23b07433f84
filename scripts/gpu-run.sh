#!/usr/bin/env bash
# The `run` of a bundle from gpu-bundle.sh. It does each step given, and fails if any of them did.
set -uo pipefail

print_usage() {
    cat <<'TEXT'
usage: run STEP...        or: run lab ARGUMENTS...

  tests       the GPU tests of the library and the runner; some need cc, and one nvcc
  soak        20,000 random cases against std, or CDFSORT_SOAK_CASES
  huge        more than 2^32 keys, and the time of bad cases; needs 64 GB on the GPU and on the host
  memcheck, racecheck, initcheck, synccheck
              the smallest tests that reach every kernel, under that compute-sanitizer tool
  sanitize    all four
  all         tests, soak, huge and sanitize
  lab         the runner, cdfsort-lab
TEXT
    exit 2
}

bundle=$(cd "$(dirname "$0")" && pwd)
export CDFSORT_CACHE_DIR=${CDFSORT_CACHE_DIR:-$bundle/kernels}
export CDFSORT_LAB=$bundle/cdfsort-lab
export PATH=$PATH:/usr/local/cuda/bin
suite=$bundle/tests/suite
failed_steps=()

run_timed() {
    local name=$1 start=$SECONDS
    shift
    "$@" || failed_steps+=("$name")
    echo "== $name: $((SECONDS - start)) s"
}

run_step() {
    case $1 in
    tests)
        for program in "$bundle"/tests/*; do
            run_timed "$(basename "$program")" "$program" --ignored --quiet --skip huge:: --skip soak::
        done
        ;;
    soak) CDFSORT_SOAK_CASES=${CDFSORT_SOAK_CASES:-20000} run_timed soak "$suite" --ignored --nocapture soak:: ;;
    huge) run_timed huge "$suite" --ignored --nocapture --test-threads 1 huge:: ;;
    memcheck | racecheck | initcheck | synccheck)
        run_timed "$1" compute-sanitizer --tool "$1" --error-exitcode 1 "$suite" --ignored --quiet --test-threads 1 sanitize::
        ;;
    sanitize) for tool in memcheck racecheck initcheck synccheck; do run_step $tool; done ;;
    all) for part in tests soak huge sanitize; do run_step $part; done ;;
    *) print_usage ;;
    esac
}

[[ $# -gt 0 ]] || print_usage
[[ $1 != lab ]] || exec "$bundle/cdfsort-lab" "${@:2}"
for name in "$@"; do run_step "$name"; done
[[ ${#failed_steps[@]} -eq 0 ]] || { echo "failed: ${failed_steps[*]}"; exit 1; }
