#!/usr/bin/env bash
# What we write, as trace-cmd, perf and we ourselves read it. Arguments are globs that choose cases of the corpus.
set -euo pipefail
. .ci/lib.sh

unpack_reference_tools
cargo build --quiet --package perf-data --example copy

python3 .ci/checks/writers.py --tracemill "$TRACEMILL" --copy target/debug/examples/copy --tools "$tools/bin" "$@"
