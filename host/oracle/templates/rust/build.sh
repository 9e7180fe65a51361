#!/bin/sh
# Builds this folder, NAME, into NAME.wasm beside it. Needs Rust 1.95 or later.
set -eu
cd "$(dirname "$0")"

target=wasm32-unknown-unknown
built=${CARGO_TARGET_DIR:-target}
[ -d "$(rustc --print target-libdir --target $target)" ] || rustup target add $target
cargo build --release --target $target --target-dir "$built"
cp "$built/$target/release/plugin.wasm" "$PWD.wasm"
