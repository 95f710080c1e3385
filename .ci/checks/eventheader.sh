#!/usr/bin/env bash
# Every value of user_events captures against Microsoft's decoders, and against what the test programs emitted.
set -euo pipefail
. .ci/lib.sh

install_packages python3 zstd
python3 .ci/checks/eventheader.py "$TRACEMILL" ../shared
