#!/usr/bin/env bash
# Runs the benchmark with vqsort among the contenders. Arguments are passed to the runner; with none, it compares
# cdfsort, vqsort and std on one thread over the standard suite.
#
# vqsort needs Highway 1.4 and a C++ compiler. Where pkg-config finds no such Highway, this installs
# conda-forge's under target/, with micromamba, mamba or conda.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v pkg-config >/dev/null; then
  echo "error: pkg-config is missing; install it (Debian: apt-get install pkg-config)" >&2
  exit 1
fi

if ! pkg-config --atleast-version=1.4 libhwy-contrib; then
  highway_prefix=$PWD/target/highway
  if [[ ! -e $highway_prefix/lib/pkgconfig/libhwy-contrib.pc ]]; then
    if ! installer=$(type -P micromamba || type -P mamba || type -P conda); then
      echo "error: Highway 1.4 is missing; install it, or install micromamba and run this again" >&2
      exit 1
    fi
    "$installer" create --yes --quiet --prefix "$highway_prefix" --override-channels --channel conda-forge 'libhwy=1.4'
  fi
  export PKG_CONFIG_PATH=$highway_prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  export CPLUS_INCLUDE_PATH=$highway_prefix/include${CPLUS_INCLUDE_PATH:+:$CPLUS_INCLUDE_PATH}
  export LD_LIBRARY_PATH=$highway_prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi

if (($# == 0)); then
  set -- --suite standard --key u32,u64 --n 1e7 --backend cpu --threads 1 --reps 5 --contenders cdfsort,vqsort,std
fi
exec cargo run -p experiments --features vqsort -- "$@"
