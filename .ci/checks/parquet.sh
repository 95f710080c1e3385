#!/usr/bin/env bash
# Parquet output as DuckDB and Polars read it, and the recipes in docs/parquet.md.
set -euo pipefail
. .ci/lib.sh

install_packages python3-venv
venv=target/parquet-venv
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet duckdb polars
"$venv/bin/python" .ci/checks/parquet.py "$TRACEMILL" ../shared/corpus
