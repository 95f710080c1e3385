#!/usr/bin/env bash
# On real captures, a filtered run equals the full run filtered afterwards; and the ready-made structs fit every kernel.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 .ci/checks/query.py "$TRACEMILL" ../shared/corpus

for archive in ../shared/formats/*.tar.zst ../shared/public/perfetto/android_*.tar.zst; do
    folder=$scratch/$(basename "$archive" .tar.zst)
    mkdir "$folder"
    tar --zstd -xf "$archive" -C "$folder"
done
TRACEMILL_EVENT_FOLDERS=$(find "$scratch" -type d -name events) \
    cargo test --package tracemill-tests --test query_handlers -- --ignored
