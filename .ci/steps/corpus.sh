#!/usr/bin/env bash
# The full corpus of recordings is too large for the repository. Where it lies beside the checkout,
# the binary is held to all of it.
set -euo pipefail

scorer=../shared/acceptance
if [[ -f $scorer ]]; then
    python3 "$scorer" "$BUILD_DIR/vramsim"
else
    echo "skipped: the full corpus is not here"
fi
