#!/usr/bin/env bash
# The perf.data cases that have no listing to compare with, or one that says something else, and the headers of all.
set -euo pipefail
. .ci/lib.sh

python3 .ci/checks/perf_cases.py "$TRACEMILL" ../shared
unpack_reference_tools
python3 .ci/checks/perf_header.py "$TRACEMILL" "$tools/bin/perf" ../shared
