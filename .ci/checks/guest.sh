#!/usr/bin/env bash
# Recording and format look-up against a real kernel, in an emulated guest.
set -euo pipefail

. .ci/lib.sh

install_packages binutils cpio mmdebstrap xz-utils
cargo xtask guest-test
