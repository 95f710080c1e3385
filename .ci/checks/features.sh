#!/usr/bin/env bash
# Each published crate builds alone without warnings: with no feature, and with each one. The no_std crates need no std.
set -euo pipefail
. .ci/lib.sh

python3 .ci/checks/published.py | while read -r package _ features; do
    for feature in '' $features; do
        step cargo clippy --quiet --package "$package" --no-default-features --features "$feature" -- -D warnings
    done
done

# A library with a panic handler of its own does not compile if anything that it links has std's.
probe=$(mktemp -d)
trap 'rm -rf "$probe"' EXIT
mkdir "$probe/src"

links_no_std() {
    local folder=$1 features=${2:+\"$2\"} package
    package=$(sed -n '0,/^name = /s///p' "crates/$folder/Cargo.toml")
    cat > "$probe/Cargo.toml" <<TOML
[package]
name = "probe"
edition = "2024"

[dependencies]
subject = { package = $package, path = "$PWD/crates/$folder", default-features = false, features = [$features] }
TOML
    cat > "$probe/src/lib.rs" <<RUST
#![no_std]
extern crate subject;

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
RUST
    cp Cargo.lock "$probe"
    cargo check --quiet --manifest-path "$probe/Cargo.toml" --target-dir target
}

for folder in session perf-abi ftrace-page tracefs-format eventheader decode print-fmt; do
    step links_no_std "$folder"
done
step links_no_std session alloc

# The probe must be able to fail.
refusal=$(! links_no_std session std 2>&1)
grep -q 'duplicate lang item' <<< "$refusal"
