#!/usr/bin/env bash
# The perf.data cases that have no listing to compare with, or one that says something else.
set -euo pipefail

python3 .ci/checks/perf_cases.py "$TRACEMILL" ../shared
