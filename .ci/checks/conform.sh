#!/usr/bin/env bash
# Our output against that of the kernel, trace-cmd and perf, on real captures.
set -euo pipefail

python3 ../shared/tools/conform.py --bin "$TRACEMILL" --checks events,fields \
    '*-events*' '*-markers*' '*-perf' '*-perf-tracepoints' 'gpuvis/*' 'lisa/*' 'trappy/*' --skip '*-pipe*'
