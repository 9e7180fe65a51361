#!/bin/sh
# Builds this folder, NAME, into NAME.wasm beside it. Needs Node 22 or later.
set -eu
cd "$(dirname "$0")"

PATH=$PWD/node_modules/.bin:$PATH
command -v jco >/dev/null || npm install --no-audit --no-fund
jco componentize component.js --bundle --bundle-config bundle.config.js \
    --wit wit --world-name full-oracle --disable http fetch-event --out "$PWD.wasm"
