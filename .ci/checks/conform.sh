#!/usr/bin/env bash
# Our events, fields, record counts and text against those of the kernel, trace-cmd and perf, on every real capture.
set -euo pipefail

python3 ../shared/tools/conform.py --bin "$TRACEMILL"
