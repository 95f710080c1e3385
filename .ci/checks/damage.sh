#!/usr/bin/env bash
# A thousand seeded cuts and corruptions of the real captures, and files that are made to exhaust a reader.
set -euo pipefail

python3 .ci/checks/damage.py "$TRACEMILL" ../shared/corpus
python3 -B .ci/checks/crafted.py "$TRACEMILL"
