#!/usr/bin/env bash
# The published crates package, and the binary installs and works outside the checkout: from the packages, and from git.
# Arguments go to `cargo package`.
set -euo pipefail
. .ci/lib.sh

checkout=$PWD
capture=tests/data/x86_64/trace.dat
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$capture" "$scratch"
"$TRACEMILL" report "$capture" > "$scratch/expected.txt"
[ -s "$scratch/expected.txt" ]
python3 .ci/checks/published.py > "$scratch/packages.txt"

# cargo keeps what it unpacked by the folder and the version, and would build against the packages of an earlier run.
export CARGO_TARGET_DIR=$scratch/target CARGO_PROFILE_DEV_DEBUG=false
step cargo package --workspace --exclude tracemill-tests --exclude xtask --allow-dirty "$@"

cd "$scratch"
echo '[patch.crates-io]' > patches.toml
while read -r package version _; do
    mkdir "$package"
    # The times in a package are fixed, and cargo would take its files for those that it built before.
    tar -xf "$CARGO_TARGET_DIR/package/$package-$version.crate" -C "$package" --strip-components 1 --touch
    for file in README.md LICENSE-APACHE LICENSE-MIT; do
        [ -s "$package/$file" ] || { echo "$package has no $file" >&2; exit 1; }
    done
    [ "$package" = tracemill-cli ] || echo "$package = { path = \"$scratch/$package\" }" >> patches.toml
done < packages.txt

installs_and_decodes() {
    cargo install --quiet --debug --force --root installed "$@"
    installed/bin/tracemill report trace.dat | cmp - expected.txt
}

step installs_and_decodes --path tracemill-cli --config "$scratch/patches.toml"
step installs_and_decodes --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" tracemill-cli
