#!/bin/sh
# Builds this folder, NAME, into NAME.wasm beside it. Needs Python 3.10 or later.
set -eu
cd "$(dirname "$0")"

PATH=$PWD/.venv/bin:$PATH
if ! command -v componentize-py >/dev/null; then
    python3 -m venv .venv
    .venv/bin/pip install --quiet componentize-py==0.25.1
fi
# Pure Python packages that are installed there can be imported.
[ ! -d .venv ] || export VIRTUAL_ENV="$PWD/.venv"
componentize-py -d wit -w full-oracle componentize component -o "$PWD.wasm"
