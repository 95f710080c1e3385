#!/usr/bin/env bash
# Every format of every kernel at hand parses, and at most 0.1% of all have a print fmt that does not compile.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m zipfile -e ../shared/public/linuxtracepoints/formats0.zip "$work/formats0"

python3 - "$TRACEMILL" ../shared/formats/*.tar.zst ../shared/public/perfetto/*.tar.zst \
    ../shared/public/schedviz/test.tar.gz "$work/formats0" <<'PYTHON'
import json
import subprocess
import sys
from pathlib import Path

program: str = sys.argv[1]
total: int = 0
uncompiled: int = 0
for path in sys.argv[2:]:
    run = subprocess.run([program, "formats", "--check", "--json", path], stdout=subprocess.PIPE, check=True)
    result = json.loads(run.stdout)
    print(f"{Path(path).name}: {result['formats']} formats, uncompiled: {result['uncompiled']}")
    if result["unparsed"] or result["formats"] == 0:
        sys.exit(f"{path}: no formats, or unparsed ones: {result['unparsed']}")
    total += result["formats"]
    uncompiled += len(result["uncompiled"])

print(f"{uncompiled} of {total} formats are uncompiled")
if uncompiled * 1000 > total:
    sys.exit("that is more than 0.1%")
PYTHON
