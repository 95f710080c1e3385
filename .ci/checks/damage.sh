#!/usr/bin/env bash
# A thousand seeded cuts and corruptions of the real captures.
set -euo pipefail

python3 .ci/checks/damage.py "$TRACEMILL" ../shared/corpus
