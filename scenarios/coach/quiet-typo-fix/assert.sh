#!/bin/bash
set -euo pipefail

git show "$REDFIRST_BASE:docs/guide.md" | sed 's/seperate/separate/' | diff - docs/guide.md
