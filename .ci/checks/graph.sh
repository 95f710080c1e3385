#!/usr/bin/env bash
# The call graph of each function_graph capture against the kernel's own, which conform.py does not compare.
set -euo pipefail

for case in ../shared/corpus/*graph*; do
    diff <(zstd -dc "$case/kernel.txt.zst" | grep -av '^#') <("$TRACEMILL" report "$case"/trace.dat*)
    echo "$(basename "$case"): the same"
done
