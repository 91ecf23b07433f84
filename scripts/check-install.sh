#!/usr/bin/env bash
# Installs the committed tree in every supported way, outside the checkout, and runs each install's main job.
# Usage: scripts/check-install.sh [package] [runner] [library] [wheel] [pip-git]    (default: all)
set -euo pipefail

work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
git clone --quiet "$(git -C "$(dirname "$0")" rev-parse --show-toplevel)" "$work_directory/clone"
url=file://$work_directory/clone
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work_directory/target}
cd "$work_directory"

# Runs the runner in prefix $1 on embedded data, and looks for what needs its fonts and templates.
run_runner() {
    "$1/bin/cdfsort-lab" --dist zipf --suite real --n 1e4 --reps 2 --out "$1/run"
    test -s "$1/run/runs.csv"
    test -s "$1/run/report.html"
    find "$1/run" -name '*.png' | grep --quiet .
}

# Installs $2 in a new environment $1, and sorts with it.
run_python() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet "$2"
    "$1/bin/python" - <<'PYTHON'
import importlib.resources, cdfsort, numpy
keys = numpy.random.default_rng(0).normal(size=100_000)
assert (cdfsort.sort(keys) == numpy.sort(keys)).all()
assert (importlib.resources.files("cdfsort") / "_native.pyi").is_file()
PYTHON
}

# Builds the runner from the unpacked crates alone.
check_package() {
    cargo package --manifest-path clone/Cargo.toml --workspace --locked
    mkdir crates
    local archive crate patches=()
    for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
        tar --extract --file "$archive" --directory crates
    done
    for crate in "$work_directory"/crates/cdfsort*; do
        patches+=(--config "patch.crates-io.$(basename "${crate%-*}").path='$crate'")
    done
    cargo install --path crates/experiments-* --root packaged "${patches[@]}"
    run_runner packaged
}

check_runner() {
    cargo install --git "$url" --root installed experiments
    run_runner installed
}

check_library() {
    cargo new --quiet user
    cargo add --manifest-path user/Cargo.toml --git "$url" cdfsort
    cat >user/src/main.rs <<'RUST'
fn main() -> cdfsort::Result<()> {
    let mut keys: Vec<u64> = (0..100_000).map(|i| i * 7919 % 100_000).collect();
    cdfsort::sort(&mut keys)?;
    assert!(keys.into_iter().eq(0..100_000));
    Ok(())
}
RUST
    cargo run --manifest-path user/Cargo.toml
    if grep -E '^name = "(clap|csv|indicatif|minijinja|ndarray|plotters|statrs)"' user/Cargo.lock; then
        echo "the library pulls in the runner's dependencies" >&2
        return 1
    fi
}

check_wheel() {
    python3 -m venv builder
    builder/bin/pip wheel --quiet --no-deps --wheel-dir wheels ./clone
    run_python from-wheel wheels/cdfsort-*-abi3-*.whl
}

check_pip_git() {
    run_python from-git "git+$url"
}

[ $# -gt 0 ] || set -- package runner library wheel pip-git
for way in "$@"; do
    echo "== $way"
    "check_${way//-/_}"
done
echo "Installed and ran: $*"
