# What .ci/run and its checks share.

step() { printf '\n== %s\n' "$*"; "$@"; }

install_packages() {
    local missing=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Leaves current versions of trace-cmd and perf in $tools/bin.
unpack_reference_tools() {
    tools=${TRACEMILL_TOOLS:-target/tools}
    if [ ! -x "$tools/bin/perf" ] || [ ! -x "$tools/bin/trace-cmd" ]; then
        install_packages mmdebstrap
        ../shared/tools/reference-tools.sh "$tools"
    fi
}
